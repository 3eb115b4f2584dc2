"""What a protocol needs and finds, as the columns of a plan."""

from collections.abc import Sequence

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.costs import Costs
from poolwise.planning.ranking import Table
from poolwise.planning.screening.arrays import array_tally
from poolwise.planning.screening.chains import Tally
from poolwise.planning.screening.nested import least_nested_sensitivity, nested_tally
from poolwise.planning.screening.protocols import Array, Protocol
from poolwise.planning.screening.setting import Setting

_ROUNDING = 1e-14


def per_individual(protocol: Protocol, prevalences: Floats, assay: Assay | Sequence[Assay]) -> Tally:
    """At each prevalence, with one assay or with one for each stage."""
    assays = [assay] * protocol.stages if isinstance(assay, Assay) else assay
    if isinstance(protocol, Array):
        tally = array_tally(protocol, prevalences, assays)
    else:
        risks = np.broadcast_to(prevalences[:, None], (len(prevalences), protocol.size))
        tally = nested_tally(protocol, risks, assays)
    return Tally(*(total / protocol.specimens for total in tally))


def least_sensitivity(protocol: Protocol, setting: Setting) -> float:
    """Among the specimens and the prevalences. In an array, all places are alike."""
    if isinstance(protocol, Array):
        return float((per_individual(protocol, setting.prevalences, setting.assay).found / setting.prevalences).min())
    return least_nested_sensitivity(protocol, setting.prevalences, setting.assay)


def _share(part: Floats, whole: Floats) -> Floats:
    """Blank where there is no whole. Rounding is not let past 0 or 1, nor left just short of 1."""
    share = np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
    return np.where(share > 1 - _ROUNDING, 1.0, np.maximum(share, 0))


def characteristics(tally: Tally, prevalences: Floats, costs: Costs) -> Table:
    """From a tally for one individual, a row for each prevalence."""
    cleared, missed = 1 - prevalences - tally.false_alarms, prevalences - tally.found
    return {
        "tests_per_individual": tally.tests,
        "cost_per_individual": costs.individual + costs.pool * tally.tests,
        "sensitivity": _share(tally.found, prevalences),
        "specificity": _share(cleared, 1 - prevalences),
        "positive_predictive_value": _share(tally.found, tally.found + tally.false_alarms),
        "negative_predictive_value": _share(cleared, cleared + missed),
    }


def over_the_range(by_prevalence: Table) -> Table:
    """One row: the mean of the tests and of the cost, and the least of each accuracy."""
    means = ("tests_per_individual", "cost_per_individual")
    return {
        name: values.mean(keepdims=True) if name in means else values.min(keepdims=True)
        for name, values in by_prevalence.items()
    }
