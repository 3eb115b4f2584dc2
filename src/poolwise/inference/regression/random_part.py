"""A regression's random effects, between the formula's order and units and those of the fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poolwise.errors import InputError
from poolwise.inference.latent.rows import Effect
from poolwise.inference.latent.spreads import Spreads
from poolwise.inference.regression.plain import whitening
from poolwise.numerics.arrays import Floats

_MOST_SHARED, _MOST_CROSSINGS = 2000, 2 * 10**7


@dataclass(frozen=True)
class RandomPart:
    """The effects in the formula's order. Inside, each has whitened covariates, and that with most levels is first."""

    effects: Sequence[Effect]
    to_original: list[Floats]
    order: list[int]

    @classmethod
    def of(cls, effects: Sequence[Effect], names: Sequence[list[str]]) -> "RandomPart":
        order = sorted(range(len(effects)), key=lambda place: (effects[place].levels == 1, -effects[place].size))
        shared = sum(effects[place].size for place in order[1:])
        if shared > _MOST_SHARED or (order and shared * effects[order[0]].size > _MOST_CROSSINGS):
            raise InputError(
                f"Beside its largest random term, a formula may have {_MOST_SHARED:,} effects, and their number times "
                f"that term's may be {_MOST_CROSSINGS:,}. Here are {shared:,} beside {effects[order[0]].size:,}.",
                "formula",
                "Leave a random term out.",
            )
        pairs = zip(effects, names, strict=True)
        return cls(effects, [np.eye(len(e.z)) if e.one_sd else whitening(e.z.T, each) for e, each in pairs], order)

    def inside(self, effects: Sequence[Effect]) -> list[Effect]:
        return [replace(effects[place], z=self.to_original[place].T @ effects[place].z) for place in self.order]

    @cached_property
    def spreads(self) -> Spreads:
        return Spreads([self.effects[place].spread for place in self.order])

    def factors(self, theta: Floats) -> list[Floats]:
        """In the formula's order and units."""
        inside = dict(zip(self.order, self.spreads.factors(theta), strict=True))
        return [each @ inside[place] for place, each in enumerate(self.to_original)]

    def reported(self, theta: Floats) -> Floats:
        """For each effect its SDs, and then their correlations, which are NaN beside an SD of 0."""
        values = [np.zeros(0)]
        for effect, factor in zip(self.effects, self.factors(theta), strict=True):
            sds = np.linalg.norm(factor, axis=1)
            i, j = np.triu_indices(len(sds), 1)
            with np.errstate(invalid="ignore"):
                values += [sds[:1]] if effect.one_sd else [sds, (factor @ factor.T)[i, j] / (sds[i] * sds[j])]
        return np.concatenate(values)

    @property
    def is_correlation(self) -> tuple[bool, ...]:
        sizes = [1 if effect.one_sd else len(effect.z) for effect in self.effects]
        return tuple(place >= d for d in sizes for place in range(d * (d + 1) // 2))
