"""`poolwise estimate --prior smooth`."""

from dataclasses import replace

import numpy as np

from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.estimates import Estimation
from poolwise.api.steps.methods import as_prevalence, methods_of
from poolwise.api.steps.reading import Survey, grouping_of, with_totals
from poolwise.api.steps.smoothing import check_has_neighbours, completed, smoothed_rows
from poolwise.api.steps.targets import target_name, totalled_columns
from poolwise.inference.strata.method import Method
from poolwise.output.narrative.smoothing import BORROWING, smoothing_notices, smoothing_summary, smoothing_words


def estimate_smoothed(options: EstimateOptions, methods: list[Method], survey: Survey) -> Estimation:
    check_has_neighbours(survey.strata)
    threshold = as_prevalence(options.threshold, options.per)
    unsmoothed = methods_of(options, options.estimator, threshold, with_prior=False)
    strata, place = completed(survey.strata, survey.counts.cells > 0, grouping_of(options), options.ahead or 0)
    totalled = totalled_columns(options, list(strata.columns), options.totals)
    strata, counts, is_total = with_totals(strata, survey.counts.merged(place, strata.count), totalled)
    rows = smoothed_rows(strata, counts, totalled, target_name(options))
    estimates = [rows.estimates(*pair) for pair in zip(methods, unsmoothed, strict=True)]

    not_tallied = (counts.cells == 0) | (is_total if is_total is not None else False)
    found = Estimation(strata, counts, estimates, not_tallied, smoothing_notices(rows, survey.strata))
    if rows.main is None:
        return found
    singles = np.arange(strata.count) if is_total is None else np.flatnonzero(~is_total)
    found = replace(found, method=smoothing_words(options.totals))
    if "prob_rising" not in estimates[0].columns:
        return replace(found, summary=BORROWING)
    return replace(found, answer=smoothing_summary(strata, counts, estimates[0], singles, options.per))
