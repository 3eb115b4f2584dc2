"""A sensitivity or specificity that is known only as a distribution, and Gauss's rule for a mean over it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats, Rows


@dataclass(frozen=True)
class Uncertain:
    """Beta(alpha, beta), stretched from `low` to `high`. `text` is how it was asked for."""

    text: str
    alpha: float = 1.0
    beta: float = 1.0
    low: float = 0.0
    high: float = 1.0

    def __str__(self) -> str:
        return self.text

    def _stretched(self, share: float) -> float:
        return self.low + (self.high - self.low) * share

    @property
    def mean(self) -> float:
        return self._stretched(self.alpha / (self.alpha + self.beta))

    @property
    def sd(self) -> float:
        total = self.alpha + self.beta
        return (self.high - self.low) * float(np.sqrt(self.alpha * self.beta / (total + 1))) / total

    @property
    def likeliest(self) -> float:
        """45 / 50 for that validation study. The mean stands in where there is no one mode above 0."""
        if self.alpha > 1 and self.beta >= 1:
            return self._stretched((self.alpha - 1) / (self.alpha + self.beta - 2))
        return self.mean

    def draw(self, generator: "np.random.Generator", shape: tuple[int, ...]) -> Floats:
        return self.low + (self.high - self.low) * generator.beta(self.alpha, self.beta, shape)

    def rule(self, order: int) -> tuple[Floats, Floats]:
        """Nodes and weights, exact for any polynomial of a degree below twice the order."""
        nodes, weights = _gauss_jacobi(self.alpha, self.beta, order)
        return self.low + (self.high - self.low) * nodes, weights


# Nodes keep this far from 0 and 1, where a result would be impossible.
_INSIDE = 1e-15


@lru_cache(maxsize=256)
def _gauss_jacobi(a: float, b: float, order: int) -> tuple[Floats, Floats]:
    """From the recurrence of the polynomials that are orthogonal under Beta(a, b) (Golub and Welsch, 1969).

    scipy's `roots_jacobi` overflows for a validation study of some thousands.
    """
    s, n = a + b, np.arange(1.0, order)
    diagonal = np.append(a / s, 0.5 + (a - b) * (s - 2) / (2 * (2 * n + s) * (2 * n + s - 2)))
    # For n = 1 the last factor is (s - 1) / (s - 1).
    squares = n * (n + a - 1) * (n + b - 1) / ((2 * n + s - 2) ** 2 * (2 * n + s - 1))
    squares[1:] *= (n[1:] + s - 2) / (2 * n[1:] + s - 3)
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(np.sqrt(squares), -1))
    return nodes.clip(_INSIDE, 1 - _INSIDE), vectors[0] ** 2


class Nodes(NamedTuple):
    """Values of the accuracy, with their weights. One that is known is None."""

    weights: Floats
    sensitivity: Floats | None
    specificity: Floats | None

    def take(self, chosen: Rows) -> "Nodes":
        se, sp = (None if each is None else each[chosen] for each in self[1:])
        return Nodes(self.weights[chosen], se, sp)


# The eigenvectors give no weight below this any digits.
_LEAST_WEIGHT = 1e-28


@dataclass(frozen=True)
class Doubt:
    """The distributions of the sensitivity and the specificity, which are independent. One may be known."""

    sensitivity: Uncertain | None = None
    specificity: Uncertain | None = None

    def nodes(self, order: int, least_weight: float = _LEAST_WEIGHT) -> Nodes:
        """Every pair of the two rules' nodes."""
        return _nodes(self, order, least_weight)


@lru_cache(maxsize=32)
def _nodes(doubt: Doubt, order: int, least_weight: float) -> Nodes:
    both = doubt.sensitivity, doubt.specificity
    (se, se_weights), (sp, sp_weights) = (each.rule(order) if each else (np.ones(1), np.ones(1)) for each in both)
    weights = np.outer(se_weights, sp_weights)
    i, j = np.nonzero(weights > least_weight)
    return Nodes(weights[i, j], se[i] if doubt.sensitivity else None, sp[j] if doubt.specificity else None)
