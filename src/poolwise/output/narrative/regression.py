"""What a regression says."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from poolwise.errors import InputError, listed, mention
from poolwise.inference.regression.plain import RegressionFit
from poolwise.inference.regression.priors import COEFFICIENT_SD, SPREAD_SD
from poolwise.inference.regression.separation import Runaway
from poolwise.inference.regression.significance import LikelihoodRatio
from poolwise.numerics.arrays import Floats, Texts
from poolwise.output.cell_text import number_text, p_words
from poolwise.output.display import counted, first_few, level_text, percent, sentences, shown
from poolwise.output.narrative.methods import assay_words, in_units, signed
from poolwise.output.narrative.protocols import RETESTS_METHOD
from poolwise.output.narrative.tested import positive_words, totals_words
from poolwise.output.table import ResultTable
from poolwise.tables.formula.covariates import INTERCEPT, Coding
from poolwise.tables.formula.parser import Formula
from poolwise.tables.formula.reading import CovariateTable

TITLE, PREDICTION_TITLE, TEST_TITLE = "Regression of prevalence", "Predicted prevalence", "Likelihood-ratio test"
FITTED_TITLE, EFFECTS_TITLE, COVARIANCE_TITLE = "Fitted values", "Effects of the clusters", "Covariance of the terms"
PREDICTED_FOR = {
    "known": "Each prevalence is that of the row's own clusters.",
    "new": "Each prevalence is that of a typical new cluster, and its interval holds the spread between clusters.",
}
_MOST_TERMS, _MOST_CAUSES, _AT_AN_END = 8, 5, 1e-6


def _some(names: Texts) -> str:
    return first_few(names.tolist(), _MOST_TERMS)


def findings(model: Formula, terms: ResultTable, coefficients: int) -> str:
    """Which terms clearly matter. The first so many `coefficients` are judged, and not the spreads after them."""
    names, lower, upper = (terms[column][:coefficients] for column in ("term", "lower", "upper"))
    is_judged, level = names != INTERCEPT, level_text(terms["level"][0])
    curves = "The intervals of the terms do not show the shape of a smooth one: see its curve." if model.smooths else ""
    if not is_judged.any():
        return curves or "The model has no covariate to judge."
    sides = {"higher": is_judged & (lower > 0), "lower": is_judged & (upper < 0)}
    clear = [f"clearly {side} with {_some(names[rows])}" for side, rows in sides.items() if rows.any()]
    unclear = names[is_judged & ~sides["higher"] & ~sides["lower"]]
    if not clear:
        return sentences(f"No term clearly matters: the {level} interval of each includes no effect.", curves)
    found = f"By the {level} intervals, the prevalence is {', and '.join(clear)}."
    return sentences(found, f"No clear effect is seen of {_some(unclear)}." if len(unclear) else "", curves)


def baseline_words(coding: Coding, names: Sequence[str]) -> str:
    """The level of each categorical variable that has no coefficient, and that the others are measured from."""
    firsts = [f"{variable}[{labels[0]}]" for variable, labels in coding.levels.items()]
    baselines = [first for first in firsts if not any(first in name for name in names)]
    if not baselines:
        return ""
    return f"Each level is compared with its baseline: {first_few(baselines, _MOST_TERMS)}."


def predictions_words(table: ResultTable, per: float) -> str:
    estimates = table["estimate"][~np.isnan(table["estimate"])]
    if not len(estimates):
        return ""
    lowest, highest = in_units(estimates.min(), per), in_units(estimates.max(), per)
    if lowest == highest:
        return f"The predicted prevalence is {lowest}."
    return f"The predicted prevalence runs from {lowest} to {highest}."


def fitted_words(table: ResultTable) -> str:
    lowest, highest = percent(table["prevalence"].min()), percent(table["prevalence"].max())
    text = f"The fitted prevalence runs from {lowest} to {highest}."
    if lowest == highest:
        text = f"The fitted prevalence is {lowest}."
    worst = int(np.nan_to_num(np.abs(table["residual"])).argmax())
    file = f" of {table['file'][worst]}" if "file" in table.labels else ""
    residual = number_text(table["residual"][worst])
    return f"{text} The result furthest from its fit is in row {table['row'][worst]}{file}, with residual {residual}."


def effects_words(table: ResultTable, link: str) -> str:
    """A sentence for each coefficient of each random term."""
    found = []
    for factor, term in dict.fromkeys(zip(table["factor"], table["term"], strict=True)):
        rows = (table["factor"] == factor) & (table["term"] == term)
        effects, clusters = table["estimate"][rows], table["cluster"][rows]
        subject = f"The effects of {factor}" if term == INTERCEPT else f"The effects of {factor} on the slope of {term}"
        if np.ptp(effects) < _AT_AN_END:
            found.append(f"{subject} are all about 0.")
            continue
        lowest, highest = (
            f"{number_text(effects[end])} ({clusters[end]})" for end in (effects.argmin(), effects.argmax())
        )
        found.append(f"{subject} run from {lowest} to {highest}, on the {link} scale.")
    return sentences(*found)


def covariance_words(terms: Texts, covariance: Floats) -> str:
    # A spread at the end of its range has no error.
    known = np.flatnonzero(np.diag(covariance) > 0)
    if len(known) < 2:
        return "There are no two estimates whose errors could go together."
    errors = np.sqrt(np.diag(covariance)[known])
    correlations = covariance[np.ix_(known, known)] / np.outer(errors, errors)
    ones, others = np.triu_indices(len(known), 1)
    closest = np.abs(correlations[ones, others]).argmax()
    one, other = ones[closest], others[closest]
    return (
        f"The errors of {terms[known[one]]} and {terms[known[other]]} go together most closely, with correlation "
        f"{correlations[one, other]:.2f}."
    )


def summary(model: Formula, table: CovariateTable, test: LikelihoodRatio | None) -> str:
    fitted = f"The model {model.text} was fitted to"
    thing = "test" if table.members and table.members.layout.individual_id else "pool"
    text = f"{fitted} {counted(table.pools.pools.sum(), thing)}, {table.pools.positives.sum():,.0f} positive"
    if table.targets:
        text = f"{fitted} all targets: {positive_words(table.tally, table.targets)}"
    sizes = {term.name: table.clusters[term.columns].max() + 1 for term in model.random}
    if len(sizes) == 1:
        text += f", in {counted(max(sizes.values()), 'cluster')}"
    elif sizes:
        text += ", in " + " and ".join(f"{counted(size, 'cluster')} by {name}" for name, size in sizes.items())
    return f"{text}. {likelihood_ratio_words(test)}" if test else f"{text}."


def likelihood_ratio_words(test: LikelihoodRatio) -> str:
    return f"The likelihood-ratio statistic is {shown(float(test.statistic))} on {test.df} df, {p_words(test.p_value)}."


def held_words(covariate: str, rows: Mapping[str, Sequence[Any]]) -> str:
    held = [f"{name} at {shown(values[0])}" for name, values in rows.items() if name != covariate]
    return f"That is with {', '.join(held)}." if held else ""


def boundary_notices(names: Sequence[str], fit: RegressionFit) -> tuple[str, ...]:
    spreads = zip(names[::-1], fit.parameters[::-1], fit.is_correlation[::-1], strict=False)
    at_an_end = [name for name, value, is_cor in spreads if abs(abs(value) - int(is_cor)) < _AT_AN_END][::-1]
    if not at_an_end or fit.samples:
        return ()
    return (
        f"The likelihood is highest with {listed(at_an_end)} at the end of its range, and the other limits take that "
        f"as known. {mention('prior', 'weak')} allows for the doubt.",
    )


def model_words(formula: Formula, fit: RegressionFit, table: CovariateTable) -> str:
    text = f"The {fit.link} of an individual's prevalence was modelled as {formula.text}, "
    if fit.samples:
        text += (
            f"with normal priors: of SD {COEFFICIENT_SD:g} for a level or a rise of two SDs in a covariate, and "
            f"{SPREAD_SD:g} for the SD of a random or smooth term. Estimates are posterior medians with equal-tailed "
            "limits, by nested Laplace approximations."
        )
    elif fit.profile:
        text += "by maximum likelihood, with profile limits and tests for the terms, and Wald's for predictions."
    else:
        text += "by maximum likelihood from the pooled results, with Wald limits from the observed information."
    if fit.unclustered is not None:
        text += " Each cluster had a normal random intercept, integrated out numerically."
    elif formula.random:
        text += " The clusters had normal random effects, integrated out by the Laplace approximation."
    if formula.random:
        text += " Unless said otherwise, predictions are means over clusters."
    if formula.smooths:
        text += " Smooth terms were penalised splines, whose smoothness was fitted as a variance."
    if table.tally.strata > 1:
        text += " A pool's results for different targets were taken as independent, given the terms."
    if table.observations.has_retests:
        text += f" {RETESTS_METHOD}"
    return signed(text, totals_words(table.from_totals), assay_words(table.pools))


def separation_error(runaway: Runaway, names: list[str], table: CovariateTable, coding: Coding) -> InputError:
    if runaway.sd_moves:
        return InputError(
            "The spread between clusters has no finite estimate: within clusters, results are too few or too alike.",
            "cluster",
            f"Give {mention('prior', 'weak')}, leave out {mention('cluster')}, or estimate the prevalence "
            f"without a regression, with {mention('cluster')}.",
        )
    causes = []
    for variable, labels in coding.levels.items():
        codes = coding.codes(table.selection, variable)[table.order]
        for sign, lack in ((-1, "too few positive pools"), (1, "too few negative pools")):
            causes += [f"{variable} = {labels[code]} has {lack}" for code in runaway.moving_levels(codes, sign)]
    terms = listed((names[term] for term in np.flatnonzero(runaway.moving_terms)), _MOST_TERMS)
    with_a_prior = mention("prior", "weak") + (", with the accuracy as numbers," if table.pools.doubt else "")
    why = f" ({'; '.join(causes[:_MOST_CAUSES])})" if causes else ""
    return InputError(
        f"Separation: {terms} would have to be infinite{why}.",
        "formula",
        f"{with_a_prior} gives it a finite estimate. Or drop the term, or leave those rows out with "
        f"{mention('where')}.",
    )
