"""The sentences with which a summary opens: an estimate, or the highest of many, and the verdicts."""

from collections.abc import Callable, Sequence

import numpy as np

from poolwise.inference.verdicts import ABOVE, BELOW, INCONCLUSIVE
from poolwise.numerics.arrays import Ints, Texts
from poolwise.output.latest import in_latest_period, period_name, row_name
from poolwise.output.table import ResultTable

SMALLER_POOLS = "test smaller pools, so that some are negative"


def is_saturated(table: ResultTable, row: int) -> bool:
    """Every pool was positive, and they were not single individuals."""
    return bool(0 < table["pools"][row] == table["positives"][row] < table["individuals"][row])


def verdict_clause(verdict: str | None, threshold: str) -> str:
    """To end the sentence that gives an estimate and its interval."""
    if verdict == INCONCLUSIVE:
        return f", which is inconclusive against the threshold of {threshold}"
    return f", which is {verdict} the threshold of {threshold}" if verdict else ""


def tally(verdicts: Texts) -> str:
    return ", ".join(f"{int((verdicts == word).sum()):,} {word}" for word in (ABOVE, BELOW, INCONCLUSIVE))


def highest_words(
    table: ResultTable, rows: Ints, value: str, quantity: str, labels: Sequence[str], figures: Callable[[int], str]
) -> str:
    """The latest period's highest among those rows. `figures` gives a row's estimate and interval in words."""
    rows = rows[~np.isnan(table[value][rows])]
    if not len(rows):
        return ""
    latest, time_columns = in_latest_period(table, rows)
    # Of equal estimates, as where none was positive, the one that could be highest.
    top = int(latest[np.lexsort((np.nan_to_num(table["upper"][latest]), table[value][latest]))[-1]])
    place = row_name(table, [name for name in labels if name not in time_columns], top)
    if len(latest) > 1 and table[value][top] == 0:
        text = f"every {quantity} is 0; the widest interval is in {place}, at {figures(top)}."
    elif len(latest) > 1:
        text = f"the highest {quantity}, in {place}, is {figures(top)}."
    else:
        text = f"the {quantity}{f' in {place}' if place else ''} is {figures(top)}."
    text = f"In {period_name(table, time_columns, top)} {text}" if time_columns else text[0].upper() + text[1:]
    if is_saturated(table, top):
        text += f" Every pool there was positive, so the data give only a lower limit: {SMALLER_POOLS}."
    return text


def verdicts_words(table: ResultTable, rows: Ints, threshold: str) -> str:
    """Those of the latest period, and then of all."""
    verdicts = table["verdict"]
    latest, time_columns = in_latest_period(table, rows[verdicts[rows].astype(bool)])
    if not len(latest):
        return ""
    found = verdicts[latest[0]] if len(latest) == 1 else tally(verdicts[latest])
    if not time_columns:
        return f"Against the threshold of {threshold}: {found}."
    period = period_name(table, time_columns, latest[0])
    return f"Against the threshold of {threshold} in {period}: {found}. In all periods: {tally(verdicts[rows])}."
