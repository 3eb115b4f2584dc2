"""A latent Gaussian model. Each row's predictor is

    eta = offset + A'u + e

where u is standard normal, and e is the row's own noise, if it has any. The loadings A are the terms' bases times their
factors. A design holds the bases: on the rows of a table (`rows.py`), or on a grid of times and series (`grid.py`).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from poolwise.inference.latent.spreads import Spreads
from poolwise.model.observation import Coupling, LogLikelihood
from poolwise.numerics.arrays import Floats, Ints
from poolwise.numerics.arrowhead import Arrowhead


class Loadings(Protocol):
    """The matrix A, which is never written out."""

    @property
    def size(self) -> int:
        """Of u."""

    def predictor(self, u: Floats) -> Floats:
        """A'u."""

    def projected(self, by_row: Floats) -> Floats:
        """A r."""

    def information(self, weight: Floats, coupling: Coupling | None) -> Arrowhead:
        """A W A', where W is diag(weight), less the coupling's part of the Hessian."""

    def variance(self, covariance: Arrowhead) -> Floats:
        """The diagonal of A'VA."""


class Design(Protocol):
    @property
    def places(self) -> Sequence[Ints]:
        """Where each term's part of u lies, as (levels, d)."""

    def loadings(self, factors: Sequence[Floats]) -> Loadings: ...


@dataclass(frozen=True)
class Given:
    """What is held fixed while u is sought."""

    factors: Sequence[Floats]
    loadings: Loadings
    noise_sd: float
    offset: Floats | float


@dataclass(frozen=True)
class LatentModel:
    """`likelihood` takes each row's predictor. `averaged` takes its variance too, and averages over it.

    That leads to the posterior's mean rather than its mode, and where there is one the fitter uses it instead.
    """

    design: Design
    spreads: Spreads
    likelihood: Callable[[Floats], LogLikelihood]
    averaged: Callable[[Floats, Floats], LogLikelihood] | None = None

    def given(self, theta: Floats, offset: Floats | float = 0.0) -> Given:
        factors = self.spreads.factors(theta)
        return Given(factors, self.design.loadings(factors), self.spreads.noise_sd(theta), offset)
