"""Halving: a positive pool is split in two, some number of times, and then its members are tested alone."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.screening.chains import Tester, binomial_counts, chance, chance_if_infected, passed_down
from poolwise.planning.screening.protocols import halved, halves
from poolwise.planning.screening.setting import Candidates, Setting


class _Halver:
    def __init__(self, setting: Setting, largest: int) -> None:
        self.setting = setting
        most_stages = (largest - 1).bit_length() + 1
        self.tester = Tester.of(setting.assay, most_stages, largest, setting.prevalences[-1])
        sizes = np.arange(largest + 1)
        self.counts = binomial_counts(setting.prevalences, sizes, self.tester.cap)
        self.positive = self.tester.positives(np.maximum(sizes, 1))

    def _halve(self, level: dict[int, Floats]) -> dict[int, Floats]:
        """A level holds its pools' reaches by size, stacked."""
        below = defaultdict(list)
        for size, reach in level.items():
            for half in halves(size):
                below[half].append(passed_down(reach, self.counts[size - half]) * self.positive[half])
        return {size: np.concatenate(reaches) for size, reaches in below.items()}

    def _positive_pools(self, size: int, reach: Floats) -> float:
        return float(self.tester.average(chance(reach, self.counts[size])).sum(axis=0).mean())

    def _sensitivity(self, size: int, reach: Floats) -> Floats:
        """Of a member of each pool, if the pool is not halved again."""
        own_test = self.tester.sensitivity if size > 1 else 1.0
        return self.tester.average(chance_if_infected(reach, self.counts[size - 1]) * own_test)

    def designs(self, first: int) -> Iterator[tuple[int, int, float, float]]:
        """Those that are sensitive enough: the size, the halvings, and the tests and finds for each individual."""
        setting = self.setting
        level = {first: self.positive[first] * np.ones_like(self.counts[:1])}
        pooled_tests, halvings = 1.0, 0
        # To halve a pool of 2 is to test its members alone. A level's sizes differ by 1 at most, so only the last
        # can hold single specimens.
        while max(level) > 2:
            pooled_tests += sum(2 * self._positive_pools(size, reach) for size, reach in level.items())
            level, halvings = self._halve(level), halvings + 1
            retests = sum(size * self._positive_pools(size, reach) for size, reach in level.items() if size > 1)
            last_pools = [(size, self._sensitivity(size, reach)) for size, reach in level.items()]
            if all(setting.is_sensitive(sensitivity).all() for _, sensitivity in last_pools):
                found = sum(size * setting.found(sensitivity).sum() for size, sensitivity in last_pools)
                yield first, halvings, (pooled_tests + retests) / first, found / first


def halving_candidates(setting: Setting, sizes: Ints) -> Candidates:
    halver = _Halver(setting, int(sizes[-1]))
    designs = [design for size in sizes.tolist() for design in halver.designs(size)]
    size, halvings, tests, found = np.reshape(designs, (-1, 4)).T
    return Candidates(size.astype(np.int64), tests, found, lambda row: halved(int(size[row]), int(halvings[row])))
