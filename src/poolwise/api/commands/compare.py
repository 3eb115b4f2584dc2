"""`poolwise compare`: differences and ratios between groups."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.commands.former_clustered import cluster_model_words, clustered_groups
from poolwise.api.commands.former_estimate import Cluster, ClustersAcross
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import context, read_survey, with_labels
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import InputError, listed, quoted
from poolwise.inference.clusters.method import estimate_means
from poolwise.inference.clusters.priors import ClusterPrior
from poolwise.inference.compare.pairs import PAIR_INTERVALS, check_interval, compare_pairs
from poolwise.inference.compare.profile import homogeneity_test
from poolwise.inference.strata.intervals import INTERVALS
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.notes import outcome_notes
from poolwise.inference.strata.priors import DefaultPrior
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags, Ints, Texts, runs
from poolwise.report.display import counted, percent, shown
from poolwise.report.figures.pictures import Forest, Picture
from poolwise.report.figures.strata import row_names
from poolwise.report.narrative.notes import add_note, note_texts
from poolwise.report.narrative.priors import prior_description, prior_notices
from poolwise.report.result import Result
from poolwise.report.table import ResultTable
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.labels import label_array

MAX_PAIRS = 10**6
Between = Annotated[opt.Text, Option(parse.name, "COL", "The column whose groups are compared.")]
Reference = Annotated[Any, Option(cells.text, "LABEL", "Compare each group with this one, not all pairs.")]
PairInterval = Annotated[
    opt.Text,
    Option(
        parse.one_of(INTERVALS), "NAME", f"{', '.join(PAIR_INTERVALS)}. Default: guarded; equal-tailed with a prior."
    ),
]
_TEST = ("lr_statistic", "lr_df", "lr_p_value")


@command
def compare(
    data: opt.Data = None,
    *,
    between: Between = None,
    reference: Reference = None,
    cluster: Cluster = None,
    clusters_across: ClustersAcross = None,
    size: opt.Size = None,
    result: opt.ResultColumn = None,
    positives: opt.Positives = None,
    pools: opt.Pools = None,
    pool_id: opt.PoolId = None,
    label: opt.Label = None,
    where: opt.Where = None,
    allow_dependent: opt.AllowDependent = None,
    sheet: opt.SheetName = None,
    encoding: opt.Encoding = None,
    by: opt.By = None,
    date: opt.Date = None,
    period: opt.Period = None,
    day_first: opt.DayFirst = False,
    month_first: opt.MonthFirst = False,
    merge: opt.MergeLabels = None,
    estimator: opt.Estimator = None,
    interval: PairInterval = None,
    prior: opt.Prior = None,
    level: opt.Level = 0.95,
    bound: opt.Bound = "both",
    sensitivity: opt.Sensitivity = 1.0,
    specificity: opt.Specificity = 1.0,
    per: opt.Per = 1,
    like: opt.Like = None,
    config: opt.Config = None,
) -> Result:
    """Compare the prevalence of groups, pair by pair, within any strata.

    The difference is first - second and the ratio first / second. The default limits are those of the
    posterior, widened to the profile-likelihood limits where these are wider. The lr columns test
    whether all of a stratum's groups are alike. prob_greater is blank where the default prior alone would decide it.

    >>> counts = {"zone": ["east", "west"], "positive": [9, 2]}
    >>> compare(counts, between="zone", positives="positive", pools=30, size=20)["prob_greater"].round(3)
    array([0.989])
    """
    given = Given(**locals())
    require(given, "data", "between")
    if given.cluster:
        method, survey = clustered_groups(given)
    else:
        refuse(given, "clusters_across", "needs --cluster")
        method, survey = pair_method(given), read_survey(given, given.between)
    counts, groups = survey.counts, survey.strata.columns[given.between]
    method = method.fitted(counts)
    families, family = survey.strata.over([name for name in survey.strata.columns if name != given.between])
    first, second = _pairs(given, groups, family)
    notices = prior_notices(method.prior)
    if alone := families.count - len(np.unique(family[first])):
        notices += (f"Left out for lack of two groups to compare: {counted(alone, 'stratum')}.",)

    if given.cluster:
        estimate = estimate_means(counts, replace(method, interval=None))["estimate"]
    else:
        estimate = method.point_estimates(counts)
    found = compare_pairs(method, counts, first, second)
    by_prior = found["prior_decides"] == 1
    notes = _notes(method, counts, first, second, found["saturated"] == 1)
    add_note(notes, by_prior, "the prior alone decides which is greater")
    # A prior that the user chose is their own evidence. The default one is nobody's.
    if isinstance(method.prior, DefaultPrior):
        found["prob_greater"][by_prior] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = estimate[first] / estimate[second]
    names = label_array(groups)
    scaled = {"first_estimate": estimate[first], "second_estimate": estimate[second]}
    scaled |= {"difference": estimate[first] - estimate[second], "lower": found["lower"], "upper": found["upper"]}
    test = homogeneity_test(counts, family, families.count)
    table, labels = with_labels(
        families.take(family[first]).labels(),
        {"first": names[first], "second": names[second]}
        | {name: values * given.per for name, values in scaled.items()}
        | {"ratio": ratio}
        | {name: found[name] for name in ("ratio_lower", "ratio_upper", "prob_greater")}
        | {name: values[family[first]] for name, values in zip(_TEST, test, strict=True)}
        | {"note": notes}
        | words.settings_columns(method, given.per, len(first)),
    )
    return Result(
        f"Difference in prevalence by {given.between}",
        table,
        words.SETTINGS + _TEST,
        _summary(given, method, table, by_prior),
        words.signed(
            cluster_model_words(given, ClusterPrior()) if given.cluster else "",
            _method_words(method),
            words.assay_words(counts),
        ),
        _picture=partial(_picture, given.per, method, labels),
        **context(given, *survey.sheets, notices=notices),
    )


def pair_method(given: Given) -> Method:
    method = words.methods_of(given)[0]
    if method.interval == "hpd" and not given.interval:
        method = replace(method, interval="equal-tailed")
    check_interval(method)
    return method


def _pairs(given: Given, groups: Column, family: Ints) -> tuple[Ints, Ints]:
    """The groups to compare: within each family, all pairs or each against the reference."""
    order = np.argsort(family, kind="stable")
    if given.reference is None:
        later = np.bincount(family).cumsum()[family[order]] - 1 - np.arange(len(order))
        if later.sum() > MAX_PAIRS:
            raise InputError(
                f"That makes {later.sum():,} pairs; the limit is {MAX_PAIRS:,}. Give --reference.", "between"
            )
        place, step = runs(later)
        first, second = order[place], order[place + step + 1]
    else:
        labels = list(map(cells.text, groups.items))
        named = [i for i, text in enumerate(labels) if text == given.reference]
        named = named or [i for i, text in enumerate(labels) if cells.key(text) == cells.key(given.reference)]
        if not named:
            raise InputError(
                f"--reference {quoted(given.reference)} is not one of the groups: {listed(labels)}.", "reference"
            )
        base = np.full(family.max() + 1, -1)
        base[family[groups.codes == named[0]]] = (groups.codes == named[0]).nonzero()[0]
        first = order[(base[family[order]] >= 0) & (base[family[order]] != order)]
        second = base[family[first]]
    if not len(first):
        raise InputError(
            f"No stratum has two groups of {quoted(given.between)} to compare. Check --between and --by.", "between"
        )
    return first, second


def _notes(method: Method, counts: Counts, first: Ints, second: Ints, saturated: NDArray[np.bool_]) -> Texts:
    notes, outcome = np.full(len(first), None, dtype=object), note_texts(outcome_notes(counts), method)
    for side, groups in (("first", first), ("second", second)):
        for text in set(outcome[groups]) - {None}:
            add_note(notes, outcome[groups] == text, f"{side}: {text}")
    if method.interval not in ("guarded", "equal-tailed", "likelihood"):
        add_note(notes, saturated, "likelihood limits shown")
    return notes


def _summary(given: Given, method: Method, table: dict[str, NDArray[Any]], by_prior: Flags) -> str:
    excludes_zero = (table["lower"] > 0) | (table["upper"] < 0)
    if len(table["first"]) == 1 and not np.isnan(table["difference"][0]):
        difference, lower, upper = (
            words.in_units(table[name][0], given.per) for name in ("difference", "lower", "upper")
        )
        first, second = (shown(table[side][0]) or "(blank)" for side in ("first", "second"))
        text = (
            f"The prevalence of {first} less that of {second} is {difference} "
            f"({words.interval_words(method, lower, upper)})."
        )
    else:
        apart = int(excludes_zero.sum())
        text = (
            f"In {apart:,} of {counted(len(table['first']), 'pair')} the {percent(method.level, 8)} interval excludes "
            "0."
        )
    if unfounded := int((excludes_zero & by_prior).sum()):
        text += f" In {counted(unfounded, 'pair')} it is the prior, and not the data, that excludes 0."
    if not (given.by or given.date) and not np.isnan(table["lr_p_value"][0]):
        text += (
            f" The likelihood-ratio test that all groups are alike gives p = {shown(float(table['lr_p_value'][0]), 2)}."
        )
    return text


def _method_words(method: Method) -> str:
    limits = {
        "guarded": "are quantiles of their posteriors, widened to the profile-likelihood limits where those are wider",
        "equal-tailed": "are quantiles of their posteriors",
        "likelihood": "are profile-likelihood limits",
    }.get(method.interval or "", f"are {method.interval} limits and profile-likelihood limits respectively")
    return (
        f"Each group's prevalence was estimated by {words.ESTIMATOR_WORDS[method.estimator_name or '']}. The "
        f"{percent(method.level, 8)} limits of the difference and of the ratio {limits}, with no allowance for the "
        "number "
        f"of pairs. The probability that the first is greater uses {prior_description(method.prior)}."
    )


def _picture(per: float, method: Method, labels: list[str], result: ResultTable) -> Picture:
    every = np.ones(len(result), dtype=bool)
    sides = zip(row_names(result, [*labels, "first"], every), row_names(result, ["second"], every), strict=True)
    axis = f"difference in {words.axis_name(per)}, with {percent(method.level, 8)} interval"
    names = [f"{first} \N{MINUS SIGN} {second}" for first, second in sides]
    return Forest(names, result["difference"], result["lower"], result["upper"], axis, {"": 0.0})
