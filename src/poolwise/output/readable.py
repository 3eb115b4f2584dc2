"""A result's table for someone who does not code: plain headings, the answer first, and rows that sort and search."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.numerics.arrays import Flags, Floats, Ints
from poolwise.output.cell_text import cell_text, is_blank, share_text
from poolwise.output.glossary import IN_TABLES_WITH, TERMS, Form, Term, cluster_term, series_term
from poolwise.output.latest import period_ranks
from poolwise.output.narrative.codes import code_words
from poolwise.output.narrative.methods import axis_name
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable
from poolwise.tables.parsing.cells import natural_order
from poolwise.tables.parsing.periods import PERIOD

# The first of these that a table has is its answer.
_ANSWERS = ("vector_index", "odds_ratio", "estimate", "difference", "rate", "smoothed", "forecast", "prob_infected")
_BESIDE_THE_ANSWER = ("verdict", "prob_over", "estimator")
_EXPLAINED_BY_THE_METHOD = ("estimator", "interval", "prior")
_ICC = "icc_"


@dataclass(frozen=True, eq=False)
class ReadableColumn:
    """`name` is the one that downloads have. The values and any limits are shown multiplied by `scale`."""

    name: str
    heading: str
    meaning: str
    form: Form
    values: NDArray[Any]
    limits: tuple[NDArray[Any], NDArray[Any]] | None = None
    scale: float = 1
    threshold: float | None = None

    @cached_property
    def is_numeric(self) -> bool:
        if self.form in (Form.TEXT, Form.CODE):
            return False
        return self.values.dtype != object or not any(isinstance(value, str) for value in self.values)

    def text(self, value: Any) -> str:
        if is_blank(value):
            return ""
        if self.form is Form.CODE:
            return code_words(self.name, value)
        return cell_text(value if self.scale == 1 else value * self.scale, self.form, self.threshold)

    def cell(self, row: int) -> tuple[str, str]:
        value, small_print = self.values.item(row), ""
        if self.limits:
            lower, upper = (self.text(limit.item(row)) for limit in self.limits)
            if lower or upper:
                small_print = f"{lower or 'no limit'} to {upper or 'no limit'}"
        elif self.form is Form.SQUARED_SHARE and not is_blank(value):
            small_print = f"typical error {share_text(math.sqrt(value))}"
        return self.text(value), small_print

    @cached_property
    def _distinct(self) -> tuple[list[str], Ints]:
        """The text of each distinct value, and which of them each row has."""
        codes: dict[Any, int] = {}
        of_row = np.array([codes.setdefault(value, len(codes)) for value in self.values.tolist()], dtype=np.intp)
        return [self.text(value) for value in codes], of_row

    @cached_property
    def sort_key(self) -> Floats:
        """NaN for a blank. Text is in natural order, with T2 before T10."""
        if self.is_numeric or np.issubdtype(self.values.dtype, np.number):
            return self.values.astype(float)
        texts, of_row = self._distinct
        rank = np.argsort(natural_order(texts)).astype(float)
        rank[np.array([not text for text in texts], dtype=bool)] = np.nan
        return rank[of_row]

    def holds(self, word: str) -> Flags:
        texts, of_row = self._distinct
        return np.array([word in text.casefold() for text in texts], dtype=bool)[of_row]


@dataclass(frozen=True, eq=False)
class Readable:
    """`settings` are the headings and texts of what is the same in every row.

    >>> import poolwise
    >>> table = Readable.of(poolwise.estimate(positives=3, pools=24, size=7, per=100).table)
    >>> table.columns[0].heading, table.cells(table.rows())[0][0]
    ('Prevalence (%)', ('1.85', '0.45 to 4.83'))
    """

    table: ResultTable
    columns: list[ReadableColumn]
    settings: list[tuple[str, str]]

    @classmethod
    def of(cls, table: ResultTable) -> "Readable":
        columns, settings = [], []
        for name in _in_reading_order(table):
            role, values = table.meaning(name).role, table[name]
            if role is Role.SCALE or (role is Role.NOTE and not any(values)):
                continue
            column = _column(table, name)
            if role is not Role.SETTING or not _is_constant(values):
                columns.append(column)
            elif name not in _EXPLAINED_BY_THE_METHOD and (text := column.cell(0)[0]):
                settings.append((column.heading, text))
        return cls(table, columns, settings)

    def __len__(self) -> int:
        return len(self.table)

    def rows(self, sort: int | None = None, falling: bool = False, search: str = "") -> Ints:
        """The numbers of the rows that hold every word of `search`, in the order of the column numbered `sort`."""
        if sort is None:
            order = self._usual_order
        else:
            key = self.columns[sort].sort_key
            # numpy puts NaN last, whichever its sign.
            order = np.argsort(-key if falling else key, kind="stable")
        searched = [column for column in self.columns if not column.is_numeric or column.name in self.table.labels]
        for word in set(search.casefold().split()):
            found = np.zeros(len(self), dtype=bool)
            for column in searched:
                found |= column.holds(word)
            order = order[found[order]]
            if not len(order):
                break
        return order

    def cells(self, rows: Iterable[int]) -> list[list[tuple[str, str]]]:
        """Each cell as its text and its small print."""
        return [[column.cell(int(row)) for column in self.columns] for row in rows]

    @cached_property
    def _usual_order(self) -> Ints:
        """Rows with an estimate first, and among them the latest first."""
        by_name = {column.name: column for column in self.columns}
        keys: list[NDArray[Any]] = [np.arange(len(self))]
        if (ranks := period_ranks(self.table)) is not None:
            keys.append(-ranks)
        elif PERIOD in self.table.named(Role.TIME):
            keys.append(-by_name[PERIOD].sort_key)
        if answer := _answer(self.table):
            keys.append(np.isnan(by_name[answer].sort_key))
        return np.lexsort(keys)


def _is_constant(values: NDArray[Any]) -> bool:
    if values.dtype.kind == "f" and np.isnan(values).all():
        return bool(len(values))
    return bool(len(values) and (values == values[0]).all())


def _own_columns(table: ResultTable) -> list[str]:
    """Those whose names are certainly ours, and not a user's."""
    named_by_users = table.named(Role.STRATUM, Role.TIME, Role.SERIES)
    return [name for name in table.columns if name not in named_by_users]


def _answer(table: ResultTable) -> str | None:
    own = _own_columns(table)
    return next((name for name in _ANSWERS if name in own), None)


def _limit_names(table: ResultTable, name: str) -> list[str]:
    declared = table.named(Role.LOWER, of=name) + table.named(Role.UPPER, of=name)
    own = _own_columns(table)
    return declared or [limit for limit in (f"{name}_lower", f"{name}_upper") if name in own and limit in own]


def _in_reading_order(table: ResultTable) -> list[str]:
    """Limits are left out, since they go with their estimates."""
    own = _own_columns(table)
    first = [name for name in ("rank", _answer(table), *_BESIDE_THE_ANSWER) if name in own]
    if "alpha" in own:
        first = ["prior"]
    limits = {limit for name in own for limit in _limit_names(table, name)}
    ordered = dict.fromkeys([*table.labels, *first, *table.columns])
    return [name for name in ordered if name and name not in limits]


def _term(table: ResultTable, name: str) -> Term:
    users_own, own = Term(name, "", Form.TEXT), _own_columns(table)
    if table.strata and name in table.strata.columns:
        time = table.strata.columns[name].time
        return TERMS[PERIOD]._replace(heading=time.unit.capitalize()) if time and name == PERIOD else users_own
    if table.meaning(name).role is Role.SERIES:
        return series_term(name)
    for sign, terms in IN_TABLES_WITH.items():
        if sign in own and name in terms:
            return terms[name]
    if name not in own:
        return users_own
    if name.startswith(_ICC):
        return cluster_term(name.removeprefix(_ICC))
    return TERMS.get(name, Term(name, "", Form.NUMBER))


def _unit_words(unit: str, name: str) -> str:
    if unit in (axis_name(1), axis_name(100)):
        return "percentage points" if name == "difference" else "%"
    return unit.removeprefix(f"{axis_name(1)} ")


def _column(table: ResultTable, name: str) -> ReadableColumn:
    term, answer, own = _term(table, name), _answer(table), _own_columns(table)
    is_threshold = name == "threshold" and name in own
    unit = table.meaning(answer if is_threshold and answer else name).unit
    heading = f"{term.heading} ({_unit_words(unit, name)})" if unit else term.heading
    scale = 100 if unit == axis_name(1) else 1
    threshold = table["threshold"].item(0) * scale if name == answer and "threshold" in own else None
    meaning, limits = term.meaning, None
    if limit_names := _limit_names(table, name):
        lower, upper = limit_names
        limits = table[lower], table[upper]
        meaning = f"{meaning.removesuffix('.')}, with its interval in small print."
    return ReadableColumn(name, heading, meaning, term.form, table[name], limits, scale, threshold)
