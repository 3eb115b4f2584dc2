"""The test applied to a pool."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.model.scale import hazard
from poolwise.numerics.arrays import Floats


@dataclass(frozen=True)
class Assay:
    """Sensitivity and specificity, as numbers or as arrays that broadcast against the pools."""

    sensitivity: Any = 1.0
    specificity: Any = 1.0

    @property
    def perfect(self) -> bool:
        return bool(np.all(self.sensitivity == 1) and np.all(self.specificity == 1))

    @property
    def youden(self) -> Any:
        """How much likelier an infected pool is to test positive than a clean one."""
        return self.sensitivity - (1 - self.specificity)

    def chances(self, exposure: Any) -> tuple[Floats, Floats]:
        """The chances of a positive and of a negative result, each to full relative precision.

        `exposure` is the sum of the members' hazards: size times hazard where they are alike.
        """
        return (
            (1 - self.specificity) - self.youden * np.expm1(-exposure),
            (1 - self.sensitivity) + self.youden * np.exp(-exposure),
        )

    def positive_chance(self, prevalence: Any, size: Any) -> Floats:
        return self.chances(size * hazard(prevalence))[0]

    def prevalence(self, positive_chance: Any, size: Any) -> Floats:
        """The inverse of `positive_chance`, cut to [0, 1]."""
        infected = np.clip((positive_chance - (1 - self.specificity)) / self.youden, 0, 1)
        infected = np.where(positive_chance >= self.sensitivity, 1.0, infected)
        return -np.expm1(-hazard(infected) / size)
