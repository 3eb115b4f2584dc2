"""The picture of estimates by stratum: a season where the strata tell time, and otherwise a forest."""

from collections.abc import Mapping, Sequence

import numpy as np

from poolwise.numerics.arrays import Flags
from poolwise.output.display import BLANK, counted, shown
from poolwise.output.figures.pictures import Forest, Picture, Season
from poolwise.output.narrative.methods import axis_name
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable
from poolwise.tables.strata.timing import Timing

_FEWEST_PERIODS = 3


def row_names(table: ResultTable, columns: Sequence[str], rows: Flags) -> list[str]:
    if not columns:
        return ["all pools"] * int(rows.sum())
    parts = [[shown(label) or BLANK for label in table[name][rows].tolist()] for name in columns]
    return [" / ".join(row) for row in zip(*parts, strict=True)]


def is_share(table: ResultTable, column: str) -> bool:
    """A prevalence that is not per some number is shown as a percentage."""
    return table.meaning(column).unit == axis_name(1)


def _left_out(reasons: Mapping[str, Flags]) -> str:
    parts = [f"{counted(int(rows.sum()), 'row')} {reason}" for reason, rows in reasons.items() if rows.any()]
    return f"In the table but not drawn: {'; '.join(parts)}." if parts else ""


def by_strata(
    table: ResultTable,
    labels: Sequence[str],
    value: str,
    axis: str,
    marks: Mapping[str, float],
    rows: Flags | None = None,
) -> Picture:
    """`labels` are the columns that name a row, and `value` is its estimate. `rows` picks totals to draw alone."""
    chosen = np.ones(len(table), dtype=bool) if rows is None else rows
    lower, upper = table.limits(value)
    (sample_size,) = table.named(Role.SAMPLE_SIZE)
    # Where nothing was caught, an index is 0 with no need of a test.
    is_predicted = (table[sample_size] == 0) & (table[value] > 0)

    def forest(drawn: Flags, columns: Sequence[str], reasons: Mapping[str, Flags]) -> Forest:
        names = row_names(table, columns, drawn)
        left_out = _left_out({"that the drawn totals sum": ~chosen, **reasons})
        estimates = table[value][drawn], lower[drawn], upper[drawn]
        return Forest(names, *estimates, axis, marks, left_out, is_share(table, value), is_predicted[drawn])

    timing = Timing.of(table.strata) if table.strata else None
    if timing is None:
        return forest(chosen, labels, {})

    dated = np.array([period is not None for period in timing.periods])
    blank = np.isnan(table[value])
    drawn = chosen & dated & ~blank
    periods = [period for period, is_drawn in zip(timing.periods, drawn, strict=True) if is_drawn and period]
    reasons = {f"of totals or with no {timing.unit}": chosen & ~dated, "with no estimate": chosen & dated & blank}
    curves = forest(drawn, [name for name in labels if name not in timing.columns], reasons)
    # Labels such as 1 and 01 would hide each other.
    each_has_its_place = len(set(zip(curves.names, periods, strict=True))) == len(periods)
    if len(set(periods)) < _FEWEST_PERIODS or not each_has_its_place:
        return forest(chosen, labels, {})

    history = table.named(Role.HISTORY, of=value)
    return Season(
        curves, periods, timing.unit, table[sample_size][drawn], table[history[0]][drawn] if history else None
    )
