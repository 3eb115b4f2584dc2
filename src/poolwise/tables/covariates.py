"""A formula's columns as a design matrix, coded the same way for new rows as for those that were fitted."""

from dataclasses import dataclass

import numpy as np

from poolwise.core.arrays import Flags, Floats, Ints
from poolwise.core.errors import InputError, listed, quoted
from poolwise.tables import cells
from poolwise.tables.formula import ELEMENTWISE, Formula, Variable
from poolwise.tables.sheet import Sheet
from poolwise.tables.strata import tidy_labels

INTERCEPT = "(Intercept)"
MAX_COEFFICIENTS = 300


def _is_categorical(sheet: Sheet, variable: Variable) -> bool:
    """A column that is mostly words is; in one that is mostly numbers, the words will be named as errors."""
    column = sheet[variable.column]
    if variable.transform or column.numeric or column.categorical:
        return variable.transform == "C" or (column.categorical and not variable.transform)
    values, problems = sheet.parsed_numbers(variable.column)
    return bool(np.isin(column.codes, list(problems)).sum() >= max(np.isfinite(values)[column.codes].sum(), 1))


def _check_present(sheet: Sheet, name: str, missing: Flags) -> None:
    sheet.check(name, missing, f"is a missing covariate. Fill it in, or leave such rows out with --where {name}!=,NA")


def _numbers(sheet: Sheet, variable: Variable) -> Floats:
    values = sheet.numbers(variable.column)
    _check_present(sheet, variable.column, np.isnan(values))
    with np.errstate(all="ignore"):
        if variable.transform in ELEMENTWISE:
            values = ELEMENTWISE[variable.transform](values)
        elif variable.transform == "I":
            values = values ** int(variable.argument or 1)
    sheet.check(
        variable.column,
        ~(np.abs(values) < 1e100),
        f"gives no usable {variable}. Change the formula, or leave the row out",
    )
    return values


@dataclass(frozen=True)
class Coding:
    """`levels` lists each categorical variable's levels, the baseline first; `shifts` each (centre, scale)."""

    formula: Formula
    levels: dict[Variable, list[str]]
    shifts: dict[Variable, tuple[float, float]]

    @classmethod
    def learned(cls, formula: Formula, sheet: Sheet) -> "Coding":
        levels, shifts = {}, {}
        for variable in formula.variables:
            if _is_categorical(sheet, variable):
                labels = [text for text in map(cells.text, tidy_labels(sheet[variable.column], True).items) if text]
                if variable.argument and variable.argument not in labels:
                    raise InputError(
                        f"{quoted(variable.argument)} is not a level of {variable}: {listed(labels)}.", "formula"
                    )
                levels[variable] = sorted(labels, key=lambda label: label != variable.argument)
            elif variable.transform in ("center", "scale"):
                values = _numbers(sheet, variable)
                spread = float(values.std(ddof=1)) if variable.transform == "scale" and np.ptp(values) else 1.0
                shifts[variable] = float(values.mean()), spread
        return cls(formula, levels, shifts)

    def codes(self, sheet: Sheet, variable: Variable) -> Ints:
        """Each row's level."""
        column, known = (sheet[variable.column], {label: code for code, label in enumerate(self.levels[variable])})
        texts = list(map(cells.text, column.items))
        _check_present(sheet, variable.column, column.missing())
        codes = np.array([known.get(text, -1) for text in texts])[column.codes]
        sheet.check(variable.column, codes < 0, f"is a level that the fit never saw. Its levels are {listed(known)}")
        return codes

    def _columns(self, sheet: Sheet, variable: Variable, drop_baseline: bool) -> dict[str, Floats]:
        if variable not in self.levels:
            centre, scale = self.shifts.get(variable, (0.0, 1.0))
            return {str(variable): (_numbers(sheet, variable) - centre) / scale}
        codes, labels = self.codes(sheet, variable), self.levels[variable]
        if len(labels) < 2 or len(labels) > MAX_COEFFICIENTS:
            advice = "Leave it out of the formula" if len(labels) < 2 else "Use it as --cluster instead"
            raise InputError(
                f"{quoted(variable)} has {len(labels):,} level{'s' * (len(labels) != 1)}. {advice}.", "formula"
            )
        return {
            f"{variable}{label}": (codes == code) * 1.0
            for code, label in enumerate(labels)
            if code or not drop_baseline
        }

    def matrix(self, sheet: Sheet) -> tuple[list[str], Floats]:
        """The coefficients' names, and one row of covariates for each of the sheet's."""
        names: list[str] = []
        columns: list[Floats] = []
        spanned: set[frozenset[Variable]] = set()
        for term in self.formula.terms:
            product: list[tuple[str, Floats]] = [("", np.ones(len(sheet)))]
            for variable in term:
                # A variable keeps its baseline only where no earlier term stands for it.
                margin = frozenset(term) - {variable}
                parts = self._columns(sheet, variable, margin in spanned)
                if variable in self.levels:
                    spanned.add(margin)
                if len(names) + len(product) * len(parts) > MAX_COEFFICIENTS:
                    raise InputError(
                        f"The formula has over {MAX_COEFFICIENTS} coefficients, the limit. Use fewer terms.", "formula"
                    )
                product = [(f"{a}:{b}" if a else b, x * y) for b, y in parts.items() for a, x in product]
            spanned.add(frozenset(term))
            names += [name or INTERCEPT for name, _ in product]
            columns += [values for _, values in product]
        return names, np.array(columns).T
