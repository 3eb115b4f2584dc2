"""The priors of the cluster model."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats


class Student(NamedTuple):
    df: float
    mean: float
    scale: float

    def log_density(self, x: Floats) -> Floats:
        """Up to a constant."""
        return -(self.df + 1) / 2 * np.log1p(((x - self.mean) / self.scale) ** 2 / self.df)

    def __str__(self) -> str:
        return f"t({self.df:g},{self.mean:g},{self.scale:g})"


_POOLTESTR_SD = Student(3, 0, 2.5)
_SHOULDER, _TAIL_HEIGHT = 2.4, 0.005


def _log_default_density(sd: Floats) -> Floats:
    """exp(-(sd / 2.4)^4), and 0.005 times a half-t for the tail.

    A survey with few positives says nothing of the SD, so its upper limit rests on this prior. It is nearly flat
    up to 2, to keep wrong verdicts of `below` under 6% there (benchmarks/coverage.py). It then falls fast, since
    any weight on larger SDs costs such surveys their power. The tail lets data that show a larger SD have it.
    """
    return np.logaddexp(-((sd / _SHOULDER) ** 4), np.log(_TAIL_HEIGHT) + _POOLTESTR_SD.log_density(sd))


@dataclass(frozen=True)
class ClusterPrior:
    """`sd`, folded at 0, replaces the default prior on the total SD. The levels' shares of the variance are uniform.

    By default the mean prevalence has the prior of an unclustered sample, so the two agree as the SD goes to 0.
    With `intercept`, that prior on mu takes its place.
    """

    intercept: Student | None = None
    sd: Student | None = None

    def __str__(self) -> str:
        on_mean = f"intercept {self.intercept}" if self.intercept else "default"
        return f"{on_mean}, sd half-{self.sd}" if self.sd else on_mean

    def log_sd_density(self, sds: list[Floats]) -> Floats:
        """In the log SDs, with axes (innermost SD, ..., outermost SD).

        For L levels the Jacobian from the total SD and the shares is prod(sd^2) / total^(2L - 1).
        """
        axes, total = np.meshgrid(*sds[::-1], indexing="ij", sparse=True), total_sd(sds)
        jacobian = sum(2 * np.log(axis) for axis in axes) - (2 * len(sds) - 1) * np.log(total)
        return (self.sd.log_density(total) if self.sd else _log_default_density(total)) + jacobian


POOLTESTR_PRIOR = ClusterPrior(Student(3, 0, 4), _POOLTESTR_SD)


def total_sd(sds: list[Floats]) -> Floats:
    """For every combination of the levels' SDs, with axes (innermost, ..., outermost)."""
    return np.sqrt(sum(axis**2 for axis in np.meshgrid(*sds[::-1], indexing="ij", sparse=True)))
