"""`poolwise estimate --mixed-pools`: strata whose individuals were pooled together."""

import numpy as np

from poolwise.api.options.estimate import EstimateOptions
from poolwise.api.steps.estimates import Estimation
from poolwise.api.steps.reading import Survey, grouping_of, survey_layout
from poolwise.api.steps.targets import totalled_columns
from poolwise.errors import InputError, mention
from poolwise.inference.mixed_pools.strata import parts_of
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.strata.notes import Note
from poolwise.model.counts import Counts
from poolwise.model.protocols.tally import tests_by_stratum, tests_counted_once
from poolwise.output.narrative import protocols as words
from poolwise.tables.pools.reading import read_table
from poolwise.tables.strata.rollups import roll_up


def _check_options(options: EstimateOptions) -> None:
    mixed = mention("mixed_pools")
    options.need_known_accuracy(mixed)
    others = (EstimateOptions.cluster, EstimateOptions.weight, EstimateOptions.prior_absent, EstimateOptions.like)
    options.refuse(*others, reason=f"cannot go with {mixed}", remedy="Leave out one of them.")
    options.refuse(EstimateOptions.as_of, reason=f"could cut up a pool, and cannot go with {mixed}")
    remedy = f"Use a regression with {mention('show', 'individuals')}, and the strata as its terms."
    options.refuse(EstimateOptions.show, reason=f"cannot go with {mixed}", remedy=remedy)
    if options.prior and options.prior.from_the_strata:
        cause = f"{mention('prior', options.prior)} takes the strata as independent, and cannot go with {mixed}."
        raise InputError(cause, "prior", "Leave it out, or give beta:A,B.")


def estimate_mixed(options: EstimateOptions, methods: list[Method]) -> tuple[Survey, Estimation]:
    """The survey's counts are only for the headline. Each roll-up is a model of its own, with its strata as one."""
    _check_options(options)
    layout = survey_layout(options, totals=options.totals)
    sheet, strata, pools = read_table(options.data, layout, grouping_of(options))
    if not pools.members:
        raise InputError(f"{sheet.name} has no tested pool.", "data", "Check the result column.")
    protocol, stratum = pools.members.protocol, pools.stratum[pools.members.row]
    totalled = totalled_columns(options, list(strata.columns), options.totals)
    rollup = roll_up(strata, totalled)

    places, tallies, parts = [], [], []
    for into in rollup.into.reshape(-1, strata.count):
        rows, row_of_stratum = np.unique(into, return_inverse=True)
        with pools.members.refusing_tangles():
            own = parts_of(protocol, row_of_stratum[stratum], len(rows))
        tally = tests_by_stratum(protocol, row_of_stratum[stratum], len(rows))
        for part in own:
            places.append(rows[part.strata])
            tallies.append(tally.take(part.strata))
            parts.append(part)
    order = np.argsort(np.concatenate(places))
    estimates = [Estimates.joined([part.estimates(method) for part in parts], order) for method in methods]

    notes, is_total = estimates[0].notes, rollup.is_total if totalled else None
    is_mixed, is_level = notes & (Note.MIXED | Note.NOT_TOLD_APART) > 0, notes & Note.NOT_TOLD_APART > 0
    summary = words.mixed_summary(int((is_mixed & ~rollup.is_total).sum()), int((is_level & ~rollup.is_total).sum()))
    survey = Survey(strata, tests_counted_once(protocol, stratum, strata.count), (sheet,))
    counts, model = Counts.joined(tallies).take(order), words.MIXED_METHOD if is_mixed.any() else ""
    return survey, Estimation(rollup.strata, counts, estimates, is_total, (), summary=summary, model=model)
