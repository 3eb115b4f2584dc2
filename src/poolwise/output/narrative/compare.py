"""What `compare` says."""

import numpy as np

from poolwise.inference.compare.groups import Comparison
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.notes import outcome_notes
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Texts
from poolwise.output.cell_text import p_words
from poolwise.output.display import counted, level_text
from poolwise.output.latest import row_name
from poolwise.output.narrative.methods import ESTIMATOR_WORDS, in_units, interval_words
from poolwise.output.narrative.notes import add_note, note_texts
from poolwise.output.narrative.priors import prior_description
from poolwise.output.table import ResultTable

_LIMITS = {
    "guarded": "are quantiles of their posteriors, widened to the profile-likelihood limits where those are wider",
    "equal-tailed": "are quantiles of their posteriors",
    "likelihood": "are profile-likelihood limits",
}
PAIRING = (
    "The groups were sampled in the same clusters, so their posteriors were joined by a Gaussian copula, with a "
    "cautious estimate of the correlation between the clusters' residuals."
)


def title(between: str) -> str:
    return f"Difference in prevalence by {between}"


def _pair_words(table: ResultTable, row: int, is_clear: bool, method: Method, per: float) -> str:
    """Without its first word, "the"."""
    first, second = (row_name(table, [side], row) for side in ("first", "second"))
    strata = [name for name in table.labels if name not in ("first", "second")]
    within = f" ({row_name(table, strata, row)})" if strata else ""
    difference, lower, upper = (in_units(table[name][row], per) for name in ("difference", "lower", "upper"))
    finding = f"data show no clear difference between {first} and {second}"
    if is_clear:
        side = "higher" if table["lower"][row] > 0 else "lower"
        finding = f"prevalence is clearly {side} in {first} than in {second}"
    return f"{finding}{within}: the first less the second is {difference} ({interval_words(method, lower, upper)})"


def summary(found: Comparison, table: ResultTable, method: Method, per: float, stratified: bool) -> str:
    is_clear = found.excludes_zero & ~found.prior_decides
    if len(table) == 1 and not np.isnan(found.difference[0]):
        text = f"The {_pair_words(table, 0, is_clear[0], method, per)}."
    else:
        apart = f"{int(is_clear.sum()):,} of {counted(len(table), 'pair')}"
        text = f"There is a clear difference in {apart} (the {level_text(method.level)} interval excludes 0)."
        if len(clear := np.flatnonzero(is_clear & ~np.isnan(found.difference))):
            largest = clear[np.abs(found.difference[clear]).argmax()]
            text += f" Where the gap is largest, the {_pair_words(table, largest, True, method, per)}."
    if unfounded := int((found.excludes_zero & found.prior_decides).sum()):
        text += f" In {counted(unfounded, 'pair')} it is the prior, and not the data, that excludes 0."
    p_value = float(table["lr_p_value"][0])
    if not stratified and not np.isnan(p_value):
        text += f" The likelihood-ratio test that all groups are alike gives {p_words(p_value)}."
    return text


def method_words(method: Method) -> str:
    classical = f"are {method.interval} limits and profile-likelihood limits respectively"
    return (
        f"Each group's prevalence was estimated by {ESTIMATOR_WORDS[method.estimator_name or '']}. "
        f"The {level_text(method.level)} limits of the difference and of the ratio "
        f"{_LIMITS.get(method.interval or '', classical)}, with no allowance for the number of pairs. "
        f"The probability that the first is greater uses {prior_description(method.prior)}."
    )


def pair_notes(found: Comparison, method: Method, counts: Counts) -> Texts:
    notes = np.full(len(found.first), None, dtype=object)
    outcomes = outcome_notes(counts)
    texts = note_texts(outcomes, method)
    for side, groups in (("first", found.first), ("second", found.second)):
        for outcome, group in zip(*np.unique(outcomes, return_index=True), strict=True):
            if outcome:
                add_note(notes, outcomes[groups] == outcome, f"{side}: {texts[group]}")
    add_note(notes, found.likelihood_stands_in, "likelihood limits shown")
    add_note(notes, found.prior_decides, "the prior alone decides which is greater")
    return notes


def unpaired_notices(strata: int) -> tuple[str, ...]:
    return (f"Left out for lack of two groups to compare: {counted(strata, 'stratum')}.",) if strata else ()


def lone_cluster_notices(groups: int) -> tuple[str, ...]:
    if not groups:
        return ()
    return (f"Where a group has one cluster ({groups:,} do), the spread between clusters is the prior's.",)
