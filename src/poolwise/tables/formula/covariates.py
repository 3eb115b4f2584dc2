"""A formula's columns as a design matrix, coded the same way for new rows as for those that were fitted."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.tables.formula.parser import ELEMENTWISE, Formula, Term, Variable
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import written_days
from poolwise.tables.rows.selection import Selection
from poolwise.tables.strata.labels import case_notices, tidy_labels

INTERCEPT = "(Intercept)"
MAX_COEFFICIENTS = 300
# Products and squares of covariates must still be finite.
_LARGEST_COVARIATE = 1e100


def _is_categorical(selection: Selection, variable: Variable) -> bool:
    """A column that is mostly words is; in one that is mostly numbers, the words will be named as errors."""
    column = selection[variable.column]
    if variable.transform:
        return variable.transform == "C"
    if column.numeric or column.categorical:
        return column.categorical
    values, problems = selection.parsed_numbers(variable.column)
    is_date = column.where(lambda value: bool(written_days(cells.text(value))))
    if is_date.sum() > len(selection) / 2:
        selection.fail(
            variable.column,
            is_date,
            "is a date, which may mean a trend or a level for each day",
            f"Give a column of numbers, such as the day of the year, or write C(`{variable.column}`) in the formula.",
        )
    words = np.isin(column.codes, list(problems)).sum()
    numbers = np.isfinite(values)[column.codes].sum()
    return bool(words >= max(numbers, 1))


def _check_present(selection: Selection, name: str, missing: Flags) -> None:
    if missing.any():
        rule = f"{name}!={','.join(selection[name].take(missing).used_texts())}"
        selection.fail(name, missing, "is a missing covariate", selection.or_leave_out("Fill it in", rule))


def _levels(selection: Selection, name: str) -> list[str]:
    """In the order that a frame gave them, or else in natural order."""
    column = selection[name]
    tidy = tidy_labels(column, True)
    selection.notices += case_notices({name: tidy}, things="levels", how="spell them alike")
    labels = [text for text in map(cells.text, tidy.items) if text]
    rank = {cells.text(level): place for place, level in enumerate(column.order)}
    return sorted(labels, key=lambda label: rank.get(label, 0))


def _too_many_coefficients() -> InputError:
    return InputError(
        f"The formula has over {MAX_COEFFICIENTS} coefficients, the limit.", "formula", "Use fewer terms."
    )


def numbers_of(selection: Selection, variable: Variable) -> Floats:
    values = selection.numbers(variable.column)
    _check_present(selection, variable.column, np.isnan(values))
    with np.errstate(all="ignore"):
        if variable.transform in ELEMENTWISE:
            values = ELEMENTWISE[variable.transform](values)
        elif variable.transform == "I":
            values = values ** int(variable.argument or 1)
    selection.check(
        variable.column,
        ~(np.abs(values) < _LARGEST_COVARIATE),
        f"gives no usable {variable}",
        selection.or_leave_out("Change the formula"),
    )
    return values


@dataclass(frozen=True)
class Coding:
    """`levels` lists each categorical variable's levels, the baseline first; `shifts` each (centre, scale)."""

    formula: Formula
    levels: dict[Variable, list[str]]
    shifts: dict[Variable, tuple[float, float]]

    @classmethod
    def learned(cls, formula: Formula, selection: Selection) -> "Coding":
        levels, shifts = {}, {}
        smoothed = {variable for smooth in formula.smooths for variable in smooth.variables}
        for variable in formula.variables:
            if variable not in smoothed and _is_categorical(selection, variable):
                labels = _levels(selection, variable.column)
                if variable.argument and variable.argument not in labels:
                    raise InputError(
                        f"{quoted(variable.argument)} is not a level of {variable}: {listed(labels)}.", "formula"
                    )
                levels[variable] = sorted(labels, key=lambda label: label != variable.argument)
            elif variable.transform in ("center", "scale"):
                values = numbers_of(selection, variable)
                spread = float(values.std(ddof=1)) if variable.transform == "scale" and np.ptp(values) else 1.0
                shifts[variable] = float(values.mean()), spread
        return cls(formula, levels, shifts)

    def codes(self, selection: Selection, variable: Variable) -> Ints:
        """Each row's level."""
        column = selection[variable.column]
        known = {label: code for code, label in enumerate(self.levels[variable])}
        texts = [cells.text(value) for value in column.items]
        texts = [text if text in known else cells.without_needless_decimals(text) for text in texts]
        _check_present(selection, variable.column, column.missing())
        codes = np.array([known.get(text, -1) for text in texts])[column.codes]
        selection.check(
            variable.column, codes < 0, "is a level that the fit never saw", f"Its levels are {listed(known)}."
        )
        return codes

    def _columns(self, selection: Selection, variable: Variable, drop_baseline: bool) -> dict[str, Floats]:
        if variable not in self.levels:
            centre, scale = self.shifts.get(variable, (0.0, 1.0))
            return {str(variable): (numbers_of(selection, variable) - centre) / scale}
        codes, labels = self.codes(selection, variable), self.levels[variable]
        if len(labels) < 2 or len(labels) > MAX_COEFFICIENTS:
            advice = "Leave it out of the formula" if len(labels) < 2 else f"Use it as {mention('cluster')} instead"
            raise InputError(
                f"{quoted(variable)} has {len(labels):,} {'level' if len(labels) == 1 else 'levels'}.",
                "formula",
                f"{advice}.",
            )
        return {
            f"{variable}[{label}]": (codes == code).astype(float)
            for code, label in enumerate(labels)
            if code or not drop_baseline
        }

    def _blocks(self, term: Term, spanned: set[frozenset[Variable]]) -> list[dict[Variable, bool]]:
        """A term as products that repeat no earlier term. Each says of its variables whether the baseline is dropped.

        A term spans each subset of its factors, taken without their baselines. Those not yet `spanned` are needed,
        and two that differ by one factor join into one in which that factor keeps its baseline. This is patsy's rule.
        """
        factors = [variable for variable in term if variable in self.levels]
        numeric = [variable for variable in term if variable not in self.levels]
        if 2 ** len(factors) > MAX_COEFFICIENTS:
            raise _too_many_coefficients()
        blocks: list[dict[Variable, bool]] = []
        for size in range(len(factors) + 1):
            for subset in combinations(factors, size):
                if (variables := frozenset([*numeric, *subset])) not in spanned:
                    spanned.add(variables)
                    blocks.append(dict.fromkeys(variables, True))
        for factor in factors:
            for block in [block for block in blocks if block.get(factor)]:
                without = {variable: dropped for variable, dropped in block.items() if variable != factor}
                if without in blocks:
                    blocks.remove(without)
                    block[factor] = False
        return [{variable: block[variable] for variable in term if variable in block} for block in blocks]

    def matrix(self, selection: Selection) -> tuple[list[str], Floats]:
        """The coefficients' names, and one row of covariates for each of the selection's."""
        names: list[str] = []
        columns: list[Floats] = []
        spanned: set[frozenset[Variable]] = set()
        for block in [block for term in self.formula.terms for block in self._blocks(term, spanned)]:
            product: list[tuple[str, Floats]] = [("", np.ones(len(selection)))]
            for variable, drop_baseline in block.items():
                parts = self._columns(selection, variable, drop_baseline)
                if len(names) + len(product) * len(parts) > MAX_COEFFICIENTS:
                    raise _too_many_coefficients()
                product = [(f"{a}:{b}" if a else b, x * y) for b, y in parts.items() for a, x in product]
            names += [name or INTERCEPT for name, _ in product]
            columns += [values for _, values in product]
        return names, np.array(columns).T
