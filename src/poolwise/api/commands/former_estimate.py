"""`poolwise estimate`: prevalence by stratum."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.methods import count_columns, served_by_columns, verdicts
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.registry import Given, Option, refuse
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags
from poolwise.report.display import counted, percent
from poolwise.report.figures.pictures import Picture
from poolwise.report.figures.strata import by_strata
from poolwise.report.narrative.notes import note_texts
from poolwise.report.table import ResultTable, constant
from poolwise.tables.strata.history import history
from poolwise.tables.strata.rollups import roll_up
from poolwise.tables.strata.strata import Strata

Cluster = Annotated[
    opt.Names, Option(parse.name, "COL", "A column of clusters, outermost first; up to three levels.", True)
]
PerCluster = Annotated[bool, Option(parse.switch, None, "With --cluster, add each cluster's own shrunken estimate.")]


def _sameness(value: Any) -> tuple[str, bool]:
    column, _, meaning = "=".join(value).rpartition("=") if isinstance(value, tuple) else str(value).rpartition("=")
    if not column.strip() or meaning.strip().lower() not in ("same", "different"):
        raise ValueError("must be COLUMN=same or COLUMN=different")
    return column.strip(), meaning.strip().lower() == "same"


ClustersAcross = Annotated[
    opt.Pairs,
    Option(
        _sameness,
        "COL=same|different",
        "For totals or comparisons: whether clusters of one name are the same across this column's strata.",
        True,
    ),
]
_STUDENT = parse.listed(parse.within(-100, 1000))
InterceptPrior = Annotated[
    opt.Numbers,
    Option(
        _STUDENT,
        "DF,MEAN,SCALE",
        "With --cluster, a t prior on the typical cluster's logit, in place of the usual prior on the mean prevalence.",
    ),
]
SdPrior = Annotated[
    opt.Numbers,
    Option(
        _STUDENT,
        "DF,MEAN,SCALE",
        "With --cluster, a half-t prior on the total SD of the logit (default: nearly flat up to 2).",
    ),
]


def with_totals(given: Given, strata: Strata, counts: Counts, names: list[str]) -> tuple[Strata, Counts, Flags | None]:
    if not names:
        refuse(given, "totals", "needs strata: give --by or --date")
    if not given.totals:
        return strata, counts, None
    rollup = roll_up(strata, names)
    return rollup.strata, counts.take(rollup.member).merged(rollup.into, rollup.strata.count), rollup.is_total


def apply_with_totals(method: Method, counts: Counts, is_total: Flags | None) -> Estimates:
    """A prior learned for single strata says nothing of their sums, which get the default one."""
    if is_total is None or not method.prior.learned:
        return (method if is_total is None else method.fitted(counts)).apply(counts)
    parts = [(method, (~is_total).nonzero()[0]), (replace(method, prior=DefaultPrior()), is_total.nonzero()[0])]
    found = [part.apply(counts.take(rows)) for part, rows in parts]
    return Estimates.joined(found, np.argsort(np.concatenate([rows for _, rows in parts])))


def estimate_columns(given: Given, strata: Strata, counts: Counts, found: Estimates) -> dict[str, NDArray[Any]]:
    """The columns of an estimate, in their order."""
    method = found.methods[0]
    scaled = {name: found[name] * given.per for name in ("estimate", "lower", "upper")}
    table = count_columns(counts) | scaled | {name: v for name, v in found.columns.items() if name not in scaled}
    if given.history:
        table |= history(strata, scaled["estimate"], given.history)
    if method.threshold is not None:
        table["verdict"] = verdicts(found["lower"], found["upper"], method.threshold)
    table |= {"note": note_texts(found.notes, method)} | served_by_columns(found, given.per)
    if method.threshold is not None:
        value, is_percentage = given.threshold
        table["threshold"] = constant(value * given.per if is_percentage else value, counts.strata)
    return table


def _interleaved(tables: list[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    """One row for each estimator within each stratum. A column that a method lacks is blank there."""
    rows = len(tables[0]["pools"])
    names = dict.fromkeys(name for table in sorted(tables, key=len, reverse=True) for name in table)
    fillers = {name: constant("both" if name == "bound" else np.nan, rows) for name in names}
    return {name: np.stack([(fillers | table)[name] for table in tables], 1).ravel() for name in names}


def title(given: Given, subject: str) -> str:
    names = [*given.by, *[given.period or "epiweek"] * bool(given.date)]
    return f"{subject} by {', '.join(names)}" if names else subject


def rollup_words(given: Given) -> str:
    totals = "Totals were estimated from all the pools that they cover, as one sample." * given.totals
    earlier = (
        f"History is the mean of the same period's estimates in the previous {counted(given.history, 'year')}."
        if given.history
        else ""
    )
    return f"{totals} {earlier}".strip()


def verdict_words(verdict: NDArray[Any], threshold: str) -> str:
    tally = {word: int((verdict == word).sum()) for word in ("above", "below", "inconclusive")}
    if len(verdict) == 1:
        return f" Against the threshold of {threshold}: {verdict[0]}." if verdict[0] else ""
    return f" Against the threshold of {threshold}: " + ", ".join(f"{n:,} {word}" for word, n in tally.items()) + "."


def summary(
    given: Given, method: Method, table: dict[str, NDArray[Any]], counts: Counts, is_total: Flags | None
) -> str:
    """`table` has one row a stratum or total, by one method."""
    pools, positives, individuals = counts.pools.sum(), counts.positives.sum(), counts.individuals.sum()
    text = f"{positives:,.0f} of {counted(pools, 'pool')} tested positive ({counted(individuals, 'individual')}"
    text += f" in {counted(counts.strata, 'stratum')})." if given.by or given.date else ")."
    if not (given.by or given.date) and not np.isnan(table["upper"][0]):
        value, lower, upper = (words.in_units(table[name][0], given.per) for name in ("estimate", "lower", "upper"))
        text += (
            f" The estimated prevalence is {value} "
            f"({words.interval_words(method, lower.split(' per')[0] if method.bound == 'both' else lower, upper)})."
        )
    if method.threshold is not None:
        verdict = table["verdict"] if is_total is None else table["verdict"][~is_total]
        text += verdict_words(verdict, words.in_units(method.threshold * given.per, given.per))
    return text


def picture(per: float, method: Method, counts: Counts | None, names: list[str], result: ResultTable) -> Picture:
    marks = {} if method.threshold is None else {"threshold": method.threshold}
    level = f"{percent(method.level, 8)} {'interval' if method.bound == 'both' else 'bound'}"
    if counts and len(result) == 1 and result["pools"][0] and method.rule and method.rule.bayesian:
        from poolwise.api.commands.single_posterior import posterior_chart

        span = result["lower"][0] / per, result["upper"][0] / per
        return [
            posterior_chart(method.fit(counts), per, span, level, {"estimate": result["estimate"][0] / per} | marks)
        ]
    scaled = {name: mark * per for name, mark in marks.items()}
    return by_strata(result, names, "estimate", f"{words.axis_name(per)}, with {level}", scaled)
