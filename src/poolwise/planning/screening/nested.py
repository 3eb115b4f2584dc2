"""The exact figures of nested pools, by following each chain down from the first pool."""

from collections.abc import Sequence

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.screening.chains import (
    Tally,
    Tester,
    binomial_counts,
    chance,
    chance_if_infected,
    counts_among,
    infected_reached,
    passed_down,
)
from poolwise.planning.screening.protocols import Pool


def nested_tally(pool: Pool, risks: Floats, assays: Sequence[Assay]) -> Tally:
    """`risks` has the axes (case, member), in the order of the pool's parts. There is an assay for each stage."""
    by_assay = {id(assay): Tester.of(assay, pool.stages, pool.size, risks.max()) for assay in assays}
    testers = [by_assay[id(assay)] for assay in assays]
    always = np.ones((len(testers[0].weights), len(risks), testers[0].cap + 1))
    return Tally(*testers[0].average(_below(pool, risks, always, testers)))


def least_nested_sensitivity(first: Pool, prevalences: Floats, assay: Assay) -> float:
    """For the specimen that is worst placed, at the worst of the prevalences."""
    tester = Tester.of(assay, first.stages, first.size, prevalences.max())

    def least(pool: Pool, tested: Floats) -> float:
        reach = tested * tester.positive(pool.size)
        if pool.parts:
            beside = {part: binomial_counts(prevalences, pool.size - part.size, tester.cap) for part in pool.parts}
            return min(least(part, passed_down(reach, counts)) for part, counts in beside.items())
        others = binomial_counts(prevalences, pool.size - 1, tester.cap)
        own_test = tester.sensitivity if pool.size > 1 else 1.0
        return float(tester.average(chance_if_infected(reach, others) * own_test).min())

    return least(first, np.ones(1))


def _below(pool: Pool, risks: Floats, tested: Floats, testers: Sequence[Tester]) -> Floats:
    """The tally of a pool and all its parts, at each node. `tested` is the chance that it is tested, by its count."""
    tester, *later = testers
    counts = counts_among(risks, tester.cap)
    reach = tested * tester.positive(pool.size)
    own_test, nothing = chance(tested, counts), np.zeros(tested.shape[:-1])

    if pool.parts:
        tally, start = np.stack([own_test, nothing, nothing]), 0
        for part in pool.parts:
            members = slice(start, start + part.size)
            beside = counts_among(np.delete(risks, members, axis=1), tester.cap)
            tally += _below(part, risks[:, members], passed_down(reach, beside), later)
            start += part.size
        return tally

    reached = pool.size * chance(reach, counts)
    infected = infected_reached(reach, counts, risks.sum(axis=1))
    clean = reached - infected
    if pool.size == 1:
        return np.stack([own_test, infected, clean])
    return np.stack([own_test + reached, infected * later[0].sensitivity, clean * later[0].false_positive])
