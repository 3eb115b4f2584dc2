"""Priors on the prevalence. Each multiplies a kernel by its density in the hazard t."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention
from poolwise.inference.strata.factors import RootInformation
from poolwise.model.counts import Counts
from poolwise.model.density import Density
from poolwise.model.kernel import Kernel
from poolwise.numerics.arrays import Floats, Ints

SHAPE_RANGE = (1e-6, 1e12)


class Prior(ABC):
    """`str(prior)` is the text that asks for it."""

    learned: ClassVar[bool] = False
    from_the_strata: ClassVar[bool] = False
    """Whether it only asks for a prior, which the strata together will supply."""
    per_stratum: ClassVar[bool] = False
    """Whether each stratum has a prior of its own, which also predicts for one that was not tested."""

    def take(self, strata: Ints) -> "Prior":
        return self

    def fitted(self, counts: Counts) -> "Prior":
        """This prior, checked against (or learned from) all the strata that it will serve."""
        return self

    @abstractmethod
    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        """The kernel times this prior's density in t, up to a constant."""

    def alone(self, counts: Counts) -> Kernel:
        return self.times(Kernel.flat(counts), counts)

    def log_integral(self, counts: Counts) -> Floats:
        """The constant that `times` leaves out."""
        return Density(self.alone(counts).tilted(power=1)).log_integral


class BetaFamily(Prior):
    """A Beta prior on the chance that a pool of some size is infected. Size 1 puts it on p.

    For pools of k its density in t is k (1 - exp(-k t))^(alpha - 1) exp(-beta k t) / B(alpha, beta).
    """

    @abstractmethod
    def parameters(self, counts: Counts) -> tuple[Any, Any, Any]:
        """Alpha, beta and the pool size, each a number or one a stratum."""

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        alpha, beta, size = self.parameters(counts)
        kernel = kernel.tilted(beta * size).with_positives(alpha - 1, size)
        # Only then can a spike at one end of the range stand beside another peak.
        if alpha < 1 and (np.any(beta < 1) or np.any(size > 1)):
            return replace(kernel, unimodal=False)
        return kernel

    def log_integral(self, counts: Counts) -> Floats:
        from scipy.special import betaln

        alpha, beta, size = self.parameters(counts)
        return betaln(alpha, beta) - np.log(size) + np.zeros(counts.strata)


def default_beta(typical_size: Any) -> Any:
    return (typical_size + 1) / 2


@dataclass(frozen=True)
class DefaultPrior(BetaFamily):
    """Beta(1, (k + 1) / 2), where k is the pool size of the stratum's average individual.

    With one pool size and a perfect test, its posterior mode is Firth's estimate.
    """

    def parameters(self, counts: Counts) -> tuple[Any, Any, Any]:
        return 1, default_beta(counts.typical_size), 1

    def __str__(self) -> str:
        return "default"


def _check_shapes(alpha: float, beta: float) -> None:
    low, high = SHAPE_RANGE
    for name, value in (("alpha", alpha), ("beta", beta)):
        if not low <= value <= high:
            raise InputError(
                f"The prior's {name} must be above 0 (from {low:g} to {high:g}), not {value:g}.",
                "prior",
                f"Try {mention('prior', 'beta:1,100')}, which expects a prevalence of about 1%.",
            )


@dataclass(frozen=True)
class Beta(BetaFamily):
    """A Beta prior on the prevalence, with mean alpha / (alpha + beta). Luo (2012), section 2.

    >>> print(Beta(1, 176))
    beta:1,176
    """

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        _check_shapes(self.alpha, self.beta)

    def parameters(self, counts: Counts) -> tuple[Any, Any, Any]:
        return self.alpha, self.beta, 1

    def __str__(self) -> str:
        return f"beta:{self.alpha:.12g},{self.beta:.12g}"


@dataclass(frozen=True)
class PoolBeta(BetaFamily):
    """A Beta prior on the chance that a pool of `size` is infected. Luo (2012), section 3.

    `size` may be left out where all of a stratum's pools have one size.

    >>> print(PoolBeta(1, 9, size=50))
    pool-beta:1,9,50
    """

    alpha: float
    beta: float
    size: int | None = None

    def __post_init__(self) -> None:
        _check_shapes(self.alpha, self.beta)
        if self.size is not None and not (1 <= self.size <= MAX_SIZE and self.size == math.floor(self.size)):
            raise InputError(
                f"The pool size of a pool-beta prior must be a whole number from 1 to {MAX_SIZE:,}.", "prior"
            )

    def fitted(self, counts: Counts) -> Prior:
        if self.size is None and (counts.size != counts.size[counts.first_cell[counts.stratum]]).any():
            remedy = f"So say which size the prior is about: {mention('prior', f'{self},SIZE')}."
            raise InputError("Pool sizes differ.", "prior", remedy)
        return self

    def parameters(self, counts: Counts) -> tuple[Any, Any, Any]:
        return self.alpha, self.beta, self.size or counts.size[counts.first_cell]

    def __str__(self) -> str:
        return f"pool-beta:{self.alpha:.12g},{self.beta:.12g}" + (f",{self.size:.0f}" if self.size else "")


@dataclass(frozen=True)
class Jeffreys(Prior):
    """The square root of the Fisher information in the stratum's own pools."""

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        return kernel.with_factor(RootInformation.of(counts.design))

    def __str__(self) -> str:
        return "jeffreys"


@dataclass(frozen=True)
class Smooth(Prior):
    """Asks for priors from the neighbouring strata, which `inference.smoothing` makes."""

    from_the_strata = True

    def times(self, kernel: Kernel, counts: Counts) -> Kernel:
        cause = f"{mention('prior', self)} is for the strata of a file, in estimate and vector-index only."
        raise InputError(cause, "prior", "Leave it out, or give beta:A,B.")

    def __str__(self) -> str:
        return "smooth"
