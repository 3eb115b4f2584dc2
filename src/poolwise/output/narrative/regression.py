"""What a regression says."""

import numpy as np

from poolwise.errors import InputError, listed, mention
from poolwise.inference.latent.separation import Runaway
from poolwise.inference.latent.significance import LikelihoodRatio
from poolwise.output.display import counted, shown
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.narrative.tested import positive_words, totals_words
from poolwise.tables.formula.covariates import Coding
from poolwise.tables.formula.reading import CovariateTable

TITLE, PREDICTION_TITLE, TEST_TITLE = "Regression of prevalence", "Predicted prevalence", "Likelihood-ratio test"
_MOST_TERMS, _MOST_CAUSES = 8, 5


def summary(formula: str, table: CovariateTable, test: LikelihoodRatio | None) -> str:
    text = f"{formula}: {counted(table.pools.pools.sum(), 'pool')}, {table.pools.positives.sum():,.0f} positive"
    if table.targets:
        text = f"{formula}: {positive_words(table.tally, table.targets)}"
    if table.cluster is not None:
        text += f", in {counted(table.cluster[-1] + 1, 'cluster')}"
    return f"{text}. {likelihood_ratio_words(test)}" if test else f"{text}."


def likelihood_ratio_words(test: LikelihoodRatio) -> str:
    statistic, p_value = shown(float(test.statistic)), shown(test.p_value, 2)
    return f"The likelihood-ratio statistic is {statistic} on {test.df} df, p = {p_value}."


def model_words(formula: str, link: str, table: CovariateTable) -> str:
    text = (
        f"The {link} of an individual's prevalence was modelled as {formula}, by maximum likelihood from the pooled "
        "results, with Wald limits from the observed information."
    )
    if table.cluster is not None:
        text += (
            " Each cluster had a normal random intercept, integrated out numerically; predictions are means over "
            "clusters."
        )
    if table.tally.strata > 1:
        text += " A pool's results for different targets were taken as independent, given the terms."
    return signed(text, totals_words(table.from_totals), assay_words(table.pools))


def separation_error(runaway: Runaway, names: list[str], table: CovariateTable, coding: Coding) -> InputError:
    if runaway.sd_moves:
        return InputError(
            "The spread between clusters has no finite estimate: within clusters, results are too few or too alike.",
            "cluster",
            f"Leave out {mention('cluster')}, or use poolwise estimate with {mention('cluster')}.",
        )
    causes = []
    for variable, labels in coding.levels.items():
        codes = coding.codes(table.selection, variable)[table.order]
        for sign, lack in ((-1, "too few positive pools"), (1, "too few negative pools")):
            causes += [f"{variable} = {labels[code]} has {lack}" for code in runaway.moving_levels(codes, sign)]
    terms = listed((names[term] for term in np.flatnonzero(runaway.moving_terms)), _MOST_TERMS)
    why = f" ({'; '.join(causes[:_MOST_CAUSES])})" if causes else ""
    return InputError(
        f"Separation: {terms} would have to be infinite{why}.",
        "formula",
        f"Drop the term, or leave those rows out with {mention('where')}; poolwise estimate with {mention('by')} gives "
        "them a bound.",
    )
