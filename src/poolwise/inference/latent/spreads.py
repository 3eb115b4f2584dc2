"""How the parameters theta give each term's spread, and their prior.

A term gives each of its levels d coefficients b = F u, where u is standard normal and the factor F is triangular.
A term with one SD has F = SD * I. The entries of theta are those of the factors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolwise.numerics.arrays import Flags, Floats


@dataclass(frozen=True)
class Spread:
    """F = known + the sum of theta[k] * entries[k]."""

    entries: Floats
    known: Floats | float = 0.0

    @classmethod
    def one_sd(cls, d: int = 1) -> "Spread":
        return cls(np.eye(d)[None])

    @classmethod
    def any_covariance(cls, d: int) -> "Spread":
        unit = np.eye(d)
        return cls(np.array([np.outer(unit[i], unit[j]) for i, j in zip(*np.tril_indices(d), strict=True)]))

    @classmethod
    def fixed(cls, factor: Floats) -> "Spread":
        return cls(np.zeros((0, *factor.shape)), factor)


@dataclass(frozen=True)
class Spreads:
    """One for each term. With `has_noise`, each row has independent noise too, whose SD is the last parameter."""

    terms: Sequence[Spread]
    has_noise: bool = False

    @cached_property
    def is_diagonal(self) -> Flags:
        """The parameters that are SDs, or would be without correlations."""
        marks = [entry.trace() > 0 for term in self.terms for entry in term.entries]
        return np.array([*marks, True] if self.has_noise else marks, dtype=bool)

    def factors(self, theta: Floats) -> list[Floats]:
        parts = np.split(theta, np.cumsum([len(term.entries) for term in self.terms], dtype=int))
        pairs = zip(parts, self.terms, strict=False)
        return [term.known + np.einsum("p,pij->ij", part, term.entries) for part, term in pairs]

    def noise_sd(self, theta: Floats) -> float:
        return float(theta[-1]) if self.has_noise else 0.0


@dataclass(frozen=True)
class SpreadPrior:
    """The log density of a `point`, which is theta with its diagonal entries logged:

        the sum of  shape * log theta - rate * theta - precision * theta^2 / 2

    With no precision that is a Gamma prior on an SD. With a shape of 1 and no rate it is a half-normal one, and with
    neither a normal one, for an entry off the diagonal.
    """

    is_diagonal: Flags
    shape: Floats
    rate: float = 0.0
    precision: float = 0.0

    def theta(self, point: Floats) -> Floats:
        return np.where(self.is_diagonal, np.exp(point), point)

    def point(self, theta: Floats) -> Floats:
        return np.log(theta, out=theta.astype(float), where=self.is_diagonal)

    def log_density(self, point: Floats) -> float:
        theta = self.theta(point)
        return float(self.shape @ point - self.rate * theta.sum() - self.precision * theta @ theta / 2)

    def _slope(self, theta: Floats) -> Floats:
        """d theta / d point."""
        return np.where(self.is_diagonal, theta, 1)

    def posterior_gradient(self, theta: Floats, of_likelihood: Floats) -> Floats:
        """In the point, from the likelihood's in theta."""
        return self.shape + (of_likelihood - self.rate - self.precision * theta) * self._slope(theta)

    def posterior_information(self, theta: Floats, of_likelihood: Floats) -> Floats:
        """Likewise. A prior's shape is added too, which keeps the steps of terms that the data barely see in check."""
        on_diagonal = self.shape + self.rate * theta + 2 * self.precision * theta**2
        slope = self._slope(theta)
        return of_likelihood * np.outer(slope, slope) + np.diag(np.where(self.is_diagonal, on_diagonal, 1))
