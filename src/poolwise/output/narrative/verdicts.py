"""What a result's verdicts mean, and what would settle one that is inconclusive."""

import math
from typing import Protocol

import numpy as np

from poolwise.inference.verdicts import ABOVE, BELOW, INCONCLUSIVE
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Flags, Floats, Ints, Texts
from poolwise.output.display import counted, first_few, level_text
from poolwise.output.latest import in_latest_period, period_name, row_name
from poolwise.output.narrative.answers import SMALLER_POOLS, is_saturated
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable
from poolwise.planning.settling import MOST_TIMES, times_for_a_prevalence, times_for_an_index

_MOST_NAMED = 3
_MEANINGS = {
    ABOVE: "Above: the whole {interval} lies over the threshold, so the true {quantity} is very likely higher than it.",
    BELOW: (
        "Below: the whole {interval} lies under the threshold, so the true {quantity} is very likely lower than it. "
        "That does not show that there is no infection."
    ),
    INCONCLUSIVE: (
        "Inconclusive: the {interval} includes the threshold, so the true {quantity} could be on either side of it. "
        "Do not read this as below."
    ),
}
# Why no number of pools can be given, each as the end of a sentence about the estimate.
_TOO_NEAR = f"is too near the threshold: even {MOST_TIMES} times the sampling is unlikely to settle it"
_ACCURACY = (
    "is limited by doubt about the test's accuracy: more pools alone are unlikely to settle it, so validate the test "
    "on more known specimens"
)
_ALL_POSITIVE = f"rests on pools that were all positive: {SMALLER_POOLS}"
_BORROWED = "draws on more than its own pools, so the number needed cannot be told: more pools would narrow it"
_OTHER_SIDE = "lies on the side that a one-sided bound cannot show: ask for both limits"
_NO_ESTIMATE = "is missing: test pools that hold this group alone"


class _Judged(Protocol):
    """What is needed of a result, whose own module lies above this one."""

    @property
    def table(self) -> ResultTable: ...
    @property
    def _assay(self) -> Assay | None: ...


def verdict_explanation(result: _Judged) -> list[str]:
    """A paragraph for each verdict that occurs, and then advice. Empty unless the result has verdicts."""
    table = result.table
    if not table.named(Role.VERDICT):
        return []
    quantity = "vector index" if _is_index(table) else "prevalence"
    interval = f"{level_text(table['level'][0])} interval"
    occurring = set(table["verdict"].tolist())
    meanings = [text.format(interval=interval, quantity=quantity) for v, text in _MEANINGS.items() if v in occurring]
    return meanings + _advice(table, result._assay or Assay())


def _is_index(table: ResultTable) -> bool:
    return "vector_index" in table.named(Role.ESTIMATE)


def _advice(table: ResultTable, assay: Assay) -> list[str]:
    latest, time_columns = in_latest_period(table, np.flatnonzero(table["pools"] > 0))
    rows = latest[table["verdict"][latest] == INCONCLUSIVE]
    if not len(rows):
        return []
    times, obstacles = _needs(table, rows, assay)
    if len(table) == 1:
        if obstacles[0]:
            return [f"The estimate {obstacles[0]}."]
        return [f"If the share of positive pools stays as it is, {_more(table, 0, times[0])} should settle it."]

    estimator = ["estimator"] if len(set(table["estimator"][rows])) > 1 or not table.labels else []

    labels = [label for label in table.labels if label not in time_columns]

    def name(place: int) -> str:
        return row_name(table, (labels or table.labels) + estimator, rows[place])

    when = f" in {period_name(table, time_columns, rows[0])}" if time_columns else ""
    sentences = [f"Of the rows with pools{when}, {len(rows):,} {'is' if len(rows) == 1 else 'are'} inconclusive."]
    easiest_first = [place for place in np.argsort(times, kind="stable").tolist() if not obstacles[place]]
    if easiest_first:
        named = easiest_first[:_MOST_NAMED]
        needs = [f"{_more(table, rows[place], times[place])} for {name(place)}" for place in named]
        sentences.append(f"If the share of positive pools stays as it is, it should take {'; '.join(needs)}.")
    if rest := easiest_first[_MOST_NAMED:]:
        most = _rounded_up(times[rest[-1]])
        sentences.append(f"Another {len(rest):,} would need up to {most:,} times the sampling so far.")
    for obstacle in dict.fromkeys(filter(None, obstacles)):
        names = [name(place) for place in np.flatnonzero(obstacles == obstacle).tolist()]
        sentences.append(f"For {first_few(names, _MOST_NAMED)}, the estimate {obstacle}.")
    return [" ".join(sentences)]


def _needs(table: ResultTable, rows: Ints, assay: Assay) -> tuple[Floats, Texts]:
    """How many times its sampling so far each row needs, and what stands in the way, if anything."""
    name = "vector_index" if _is_index(table) else "estimate"
    estimate, threshold, pools = table[name][rows], table["threshold"][rows], table["pools"][rows]
    is_under = estimate < threshold
    limit = np.where(is_under, table["upper"][rows], table["lower"][rows])
    if _is_index(table):
        times = if_accuracy_were_known = times_for_an_index(estimate, limit, threshold)
    else:
        shares = (values / table["per"][rows] for values in (estimate, limit, threshold))
        size = np.maximum(table["individuals"][rows] / pools, 1)
        times, if_accuracy_were_known = times_for_a_prevalence(*shares, pools=pools, size=size, assay=assay)

    # Each of these takes the place of those before it.
    obstacles = np.full(len(rows), "", dtype=object)
    obstacles[times > MOST_TIMES] = _ACCURACY
    obstacles[if_accuracy_were_known > MOST_TIMES] = _TOO_NEAR
    obstacles[_has_borrowed(table, rows)] = _BORROWED
    if "bound" in table.named(Role.SETTING):
        obstacles[table["bound"][rows] == np.where(is_under, "lower", "upper")] = _OTHER_SIDE
    obstacles[np.isnan(estimate)] = _NO_ESTIMATE
    obstacles[[is_saturated(table, row) for row in rows]] = _ALL_POSITIVE
    return times, obstacles


def _has_borrowed(table: ResultTable, rows: Ints) -> Flags:
    """The part that an informative prior has in an interval, or other clusters in one's own, does not grow."""
    if "clusters" in table.named(Role.COUNT):
        # A row for a single cluster has no figure for the clustering.
        iccs = [name for name in table.named(Role.VALUE) if name.startswith("icc_")]
        return np.logical_and.reduce([np.isnan(table[name][rows]) for name in iccs])
    informative = ("smooth", "learn", "beta:", "pool-beta:")
    return np.array([str(prior).startswith(informative) for prior in table["prior"][rows]])


def _rounded_up(count: float) -> int:
    """To two digits, since it is rough."""
    step = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return math.ceil(count / step) * step


def _more(table: ResultTable, row: int, times: float) -> str:
    def more(column: str, noun: str) -> str:
        return counted(_rounded_up((times - 1) * table[column][row]), f"more {noun}")

    if "clusters" in table.named(Role.COUNT):
        return f"about {more('clusters', 'cluster')} sampled in the same way"
    if _is_index(table):
        return f"about {more('trap_nights', 'trap night')} and {more('pools', 'pool')}"
    return f"about {more('pools', 'pool')} of the same size"
