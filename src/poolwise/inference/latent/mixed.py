"""A mixed model's likelihood by the Laplace approximation, and its maximum.

The parameters are the fixed coefficients beta, and the entries theta of each effect's triangular factor F. These may
take either sign, which keeps the likelihood smooth through an SD of 0. With v the variance of each row's predictor,
s the shift from the mode of u to its mean, and w the rows' information, let

    r = score + l''' v / 2 - w A's

The gradient is then X r in beta. In an effect's F it is the sum over rows of z (r u + score s - w cov(u, eta))'.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from poolwise.inference.latent.effects import Effect, Loadings, Mode, find_mode
from poolwise.inference.latent.laplace import NotConverged
from poolwise.inference.latent.linear_model import LinearModel
from poolwise.numerics.arrays import Floats
from poolwise.numerics.ascent import Summit, ascend_by_gradient

FIRST_SD, LARGEST_SD = 0.5, 15.0
# The error that the search for a mode leaves in the log likelihood, and the step of a numerical gradient.
ERROR, _STEP = 1e-5, 1e-3


@dataclass(frozen=True)
class Spreads:
    """How theta makes the factors. `entries` marks, by effect, the entries of F that each of its parameters fills."""

    entries: list[Floats]

    @classmethod
    def of(cls, effects: Sequence[Effect]) -> "Spreads":
        entries = []
        for effect in effects:
            unit = np.eye(len(effect.z))
            pairs = zip(*np.tril_indices(len(unit)), strict=True)
            entries.append(unit[None] if effect.one_sd else np.array([np.outer(unit[i], unit[j]) for i, j in pairs]))
        return cls(entries)

    @property
    def is_diagonal(self) -> Floats:
        return np.array([entry.trace() > 0 for entries in self.entries for entry in entries], dtype=bool)

    def factors(self, theta: Floats) -> list[Floats]:
        parts = np.split(theta, np.cumsum(list(map(len, self.entries))))
        return [np.einsum("p,pij->ij", part, entries) for part, entries in zip(parts, self.entries, strict=False)]

    def gradient(self, in_factors: Sequence[Floats]) -> Floats:
        pairs = zip(self.entries, in_factors, strict=False)
        return np.concatenate([np.zeros(0), *(np.einsum("pij,ij->p", entries, each) for entries, each in pairs)])


class MixedLikelihood:
    """The last effects may have `known` factors, as coefficients with a prior do. Each mode starts the next search."""

    def __init__(self, model: LinearModel, effects: Sequence[Effect], known: Sequence[Floats] = ()) -> None:
        self.model, self.effects, self._known = model, effects, known
        self.spreads = Spreads.of(effects[: len(effects) - len(known)])
        self._u: Floats = np.zeros(sum(effect.size for effect in effects))

    def factors(self, parameters: Floats) -> list[Floats]:
        return [*self.spreads.factors(parameters[len(self.model.x) :]), *self._known]

    def mode(self, parameters: Floats, start: Floats | None = None) -> Mode:
        loadings = Loadings.of(self.effects, self.factors(parameters))
        offset = parameters[: len(self.model.x)] @ self.model.x
        found = find_mode(self.model, offset, loadings, self._u if start is None else start)
        self._u = found.u
        return found

    def value_and_gradient(self, parameters: Floats) -> tuple[float, Floats]:
        try:
            mode = self.mode(parameters)
            return mode.laplace, self._numerical_gradient(parameters) if mode.found.coupling else self._gradient(mode)
        except NotConverged:
            return -np.inf, np.zeros(len(parameters))

    def _gradient(self, mode: Mode) -> Floats:
        loadings, score, weight = mode.loadings, mode.found.score, -mode.found.curvature
        r = score + mode.third * mode.variance / 2 - weight * loadings.predictor(mode.shift)
        parts = zip(self.effects, loadings.by_row(mode.u), loadings.by_row(mode.shift), mode.covariances, strict=True)
        in_factors = [effect.z @ (r * u + score * shift - weight * with_u).T for effect, u, shift, with_u in parts]
        return np.append(self.model.x @ r, self.spreads.gradient(in_factors))

    def _numerical_gradient(self, parameters: Floats) -> Floats:
        steps = _STEP * np.eye(len(parameters))
        rises = [self.mode(parameters + step).laplace - self.mode(parameters - step).laplace for step in steps]
        return np.array(rises) / (2 * _STEP)

    def rough_information(self, parameters: Floats) -> Floats:
        """D'PD, where D is what each parameter does to the predictor, and P the precision of the data.

        For theta it is doubled, which makes it the average information of Gilmour, Thompson and Cullis (1995).
        """
        mode, columns = self.mode(parameters), list(self.model.x)
        for effect, u, entries in zip(self.effects, mode.loadings.by_row(mode.u), self.spreads.entries, strict=False):
            columns += [np.sqrt(2) * (effect.z * (entry @ u)).sum(axis=0) for entry in entries]
        weight = np.abs(mode.found.curvature) if not mode.found.coupling else mode.found.score**2
        weighted = np.array(columns) * weight
        through_u = np.array([mode.loadings.projected(each) for each in weighted]).T
        information = weighted @ np.array(columns).T - through_u.T @ mode.inverse.times(through_u)
        sizes, axes = np.linalg.eigh(information)
        return (axes * (np.abs(sizes) + 1)) @ axes.T


def climb(function: Callable[[Floats], tuple[float, Floats]], start: Floats, information: Floats) -> Summit:
    """The maximum, or NotConverged."""
    summit = ascend_by_gradient(function, start, information, ERROR, LARGEST_SD * 10)
    if summit.ridge is not None or not np.isfinite(summit.value):
        raise NotConverged
    return summit


def maximum_likelihood(likelihood: MixedLikelihood, beta: Floats) -> Summit:
    start = np.append(beta, FIRST_SD * likelihood.spreads.is_diagonal)
    summit = climb(likelihood.value_and_gradient, start, likelihood.rough_information(start))
    if np.abs(summit.parameters[len(beta) :]).max() > LARGEST_SD:
        raise NotConverged
    return summit


def with_coefficients(model: LinearModel, effects: Sequence[Effect], factor: Floats) -> MixedLikelihood:
    """The model with its coefficients as one more effect, beta = factor u. Its parameters are theta alone."""
    coefficients = Effect(np.zeros(model.x.shape[1], dtype=np.intp), 1, model.x)
    return MixedLikelihood(replace(model, x=model.x[:0]), [*effects, coefficients], [factor])
