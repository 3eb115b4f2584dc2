"""Dorfman's pools for specimens whose risks are known.

The specimens are sorted by risk and cut into runs, each a pool. The best cuts come by dynamic programming from the
riskiest specimen back:

    best[i] = the least, over sizes k, of score(the pool of k that starts at i) + best[i + k]

The score, the guard and the rounds that dilution needs are those of `stages`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.costs import ROUNDING_SLACK, Costs
from poolwise.planning.ranking import Table
from poolwise.planning.screening.chains import (
    Tally,
    Tester,
    chance,
    chance_if_infected,
    infected_reached,
    no_members,
    with_member,
)
from poolwise.planning.screening.choice import LARGEST_DILUTED, too_insensitive
from poolwise.planning.screening.nested import nested_tally
from poolwise.planning.screening.performance import characteristics
from poolwise.planning.screening.protocols import Pool
from poolwise.planning.screening.setting import individual_in_tests, sensitivity_alone

# Specimens times sizes. The time, and with dilution the memory, is in proportion to it.
MOST_POOLS_TO_TRY = 10**8
_POOLS_AT_ONCE = 400_000


class _Block(NamedTuple):
    """Pools with the axes (first specimen - `start`, size - 1). One that is not allowed has infinite tests."""

    start: int
    tests: Floats
    found: Floats


@dataclass(frozen=True)
class RiskPlan:
    """`order` lists the specimens by rising risk, and `sizes` the pools that they fill in turn.

    It is `held_by_floor` if, but for the least sensitivity, its largest pool would be larger.
    """

    order: Ints
    sizes: Ints
    figures: Table
    held_by_floor: bool


@dataclass(frozen=True)
class _Pooler:
    risks: Floats
    assay: Assay
    largest: int
    least_sensitivity: float

    def blocks(self) -> Iterator[_Block]:
        """From the riskiest specimens back."""
        step = max(_POOLS_AT_ONCE // self.largest, 1)
        for start in reversed(range(0, len(self.risks), step)):
            yield self._block(start, min(step, len(self.risks) - start))

    def _block(self, start: int, pools: int) -> _Block:
        # A pool that runs past the last specimen takes in some that are sure to be infected, and so cannot pay.
        risks = np.ones(pools + self.largest - 1)
        real = self.risks[start : start + len(risks)]
        risks[: len(real)] = real
        # A pool that pays expects under log(size) infected members, which bounds the counts that matter.
        tester = Tester.of(self.assay, 2, self.largest, min(real[-1], np.log(self.largest) / self.largest))

        counts, infected = with_member(no_members(pools, tester.cap), risks[:pools]), risks[:pools]
        tests: list[Floats] = [np.ones(pools)]
        found: list[Floats] = [infected * tester.average(tester.sensitivity)]
        for size in range(2, self.largest + 1):
            joining = risks[size - 1 : size - 1 + pools]
            others, counts, infected = counts, with_member(counts, joining), infected + joining
            allowed = size * counts[0, :, 0] >= 1
            # Pools of 3 pay up to the highest risk, 30.7%. From there on, a pool that does not pay has no larger
            # one that does, since risks only rise.
            if size >= 3 and not allowed.any():
                break
            positive = tester.positive(size)
            retested = np.tensordot(tester.weights, positive, 1)
            confirmed = np.tensordot(tester.weights, positive * tester.sensitivity[..., None], 1)
            if self.least_sensitivity:
                # The riskiest member has the least help from the others.
                allowed &= chance_if_infected(confirmed, others[0]) >= self.least_sensitivity - ROUNDING_SLACK
            tests.append(np.where(allowed, 1 + size * chance(retested, counts[0]), np.inf))
            found.append(infected_reached(confirmed, counts[0], infected))
        return _Block(start, np.stack(tests, axis=1), np.stack(found, axis=1))

    def best_sizes(self, blocks: Iterable[_Block], worth: float) -> Ints:
        """`worth` is the price of a find, in tests."""
        specimens = len(self.risks)
        best, first_size = np.zeros(specimens + self.largest), [1] * specimens
        for block in blocks:
            scores = block.tests - worth * block.found
            pools, largest = scores.shape
            for first in reversed(range(block.start, block.start + pools)):
                ways = scores[first - block.start] + best[first + 1 : first + 1 + largest]
                choice = ways.argmin()
                best[first], first_size[first] = ways[choice], int(choice) + 1
        sizes, placed = [], 0
        while placed < specimens:
            sizes.append(first_size[placed])
            placed += sizes[-1]
        return np.array(sizes)


def pooled_tally(risks: Floats, sizes: Ints, assay: Assay) -> Tally:
    """For one individual, on average, when the specimens fill pools of these sizes in turn."""
    starts, total = np.cumsum(sizes) - sizes, np.zeros(len(Tally._fields))
    for size in np.unique(sizes).tolist():
        members = starts[sizes == size, None] + np.arange(size)
        pool = Pool(size)
        total += np.sum(nested_tally(pool, risks[members], [assay] * pool.stages), axis=1)
    return Tally(*total[:, None] / len(risks))


def _check_size(specimens: int, largest: int, assay: Assay) -> None:
    most = MOST_POOLS_TO_TRY // specimens
    if assay.dilution is not None:
        most = min(most, LARGEST_DILUTED)
    if largest > most:
        cause = f"For {specimens:,} specimens, the search stops at pools of {most:,}."
        raise InputError(cause, "max_size", f"Give {mention('max_size', most)} or less, or split the file.")


def pools_by_risk(risks: Floats, assay: Assay, costs: Costs, largest: int, least_sensitivity: float) -> RiskPlan:
    largest = min(largest, len(risks))
    _check_size(len(risks), largest, assay)
    alone = sensitivity_alone(assay)
    if alone < least_sensitivity - ROUNDING_SLACK:
        raise too_insensitive(alone)

    order = np.argsort(risks, kind="stable")
    risks = risks[order]
    pooler = _Pooler(risks, assay, largest, least_sensitivity)
    by_finds = assay.dilution is not None and risks.any()
    blocks = list(pooler.blocks()) if by_finds else pooler.blocks()
    sizes = pooler.best_sizes(blocks, worth=0)
    tally, worth = pooled_tally(risks, sizes, assay), np.inf
    while by_finds:
        ratio = (individual_in_tests(costs) + tally.tests[0]) / max(tally.found[0], ROUNDING_SLACK * risks.mean())
        if ratio >= worth * (1 - ROUNDING_SLACK):
            break
        sizes, worth = pooler.best_sizes(blocks, ratio), ratio
        tally = pooled_tally(risks, sizes, assay)
    del blocks

    held_by_floor = False
    if least_sensitivity and assay.dilution and sizes.max() < largest:
        held_by_floor = pools_by_risk(risks, assay, costs, largest, 0).sizes.max() > sizes.max()
    return RiskPlan(order, sizes, characteristics(tally, risks.mean(keepdims=True), costs), held_by_floor)
