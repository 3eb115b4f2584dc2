"""The test applied to a pool.

A pool's exposure x is the sum of its members' hazards, so it is clean with chance exp(-x). With Youden's index
J = Se + Sp - 1, it tests positive with chance

    pi = (1 - Sp) + J (1 - exp(-x))        and so        1 - pi = (1 - Se) + J exp(-x)
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats

LARGEST_EXPOSURE = 300.0
"""Exposures are cut to this where a chance divides. exp(-300) is as good as 0, and its square does not underflow."""


class Response(NamedTuple):
    """The chances of each result, both to full relative precision, and the slope d pi / dx = J exp(-x)."""

    positive: Floats
    negative: Floats
    slope: Floats

    @property
    def score_weight(self) -> Floats:
        """The score in x of y positives among m pools is this times y - m pi."""
        return self.slope / (self.positive * self.negative)

    @property
    def information(self) -> Floats:
        """Fisher's information about x in one pool: slope^2 / (pi (1 - pi))."""
        return self.slope * self.score_weight


@dataclass(frozen=True)
class Assay:
    """Sensitivity and specificity, as numbers or as arrays that broadcast against the pools."""

    sensitivity: Any = 1.0
    specificity: Any = 1.0

    @cached_property
    def perfect(self) -> bool:
        return bool(np.all(self.sensitivity * self.specificity == 1))

    @cached_property
    def youden(self) -> Any:
        """How much likelier an infected pool is to test positive than a clean one."""
        return self.sensitivity - (1 - self.specificity)

    def response(self, exposure: Any) -> Response:
        log_clean = -exposure
        infected, clean = -np.expm1(log_clean), np.exp(log_clean)
        if np.ndim(self.youden) == 0 and self.youden == 1:
            return Response(infected, clean, clean)
        slope = self.youden * clean
        return Response((1 - self.specificity) + self.youden * infected, (1 - self.sensitivity) + slope, slope)

    def chances(self, exposure: Any) -> tuple[Floats, Floats]:
        """The chances of a positive and of a negative result."""
        return self.response(exposure)[:2]

    def positive_chance(self, prevalence: Any, size: Any) -> Floats:
        return self.response(size * hazard(prevalence)).positive

    def prevalence(self, positive_chance: Any, size: Any) -> Floats:
        """The inverse of `positive_chance`, cut to [0, 1]."""
        infected = np.clip((positive_chance - (1 - self.specificity)) / self.youden, 0, 1)
        infected = np.where(positive_chance >= self.sensitivity, 1.0, infected)
        return -np.expm1(-hazard(infected) / size)
