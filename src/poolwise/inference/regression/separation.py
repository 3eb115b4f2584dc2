"""What is to blame when the likelihood rises without end along some direction of the parameters."""

from dataclasses import dataclass

import numpy as np

from poolwise.numerics.arrays import Flags, Floats, Ints

# Each is the share of the largest movement above which something counts as moving too.
_SD_MOVES, _TERM_MOVES, _ROW_MOVES = 0.02, 0.05, 0.2


@dataclass(frozen=True)
class Runaway:
    """`x` is the model matrix. `direction` has an entry for each of its columns, and then any for the SD."""

    x: Floats
    direction: Floats

    @property
    def _shift(self) -> Floats:
        """Of each row's linear predictor."""
        return self.x @ self.direction[: self.x.shape[1]]

    @property
    def sd_moves(self) -> bool:
        return bool(np.abs(self.direction[self.x.shape[1] :]).sum() > _SD_MOVES * np.abs(self._shift).max())

    @property
    def moving_terms(self) -> Flags:
        """All of them, if none stands out."""
        effects = np.abs(self.direction[: self.x.shape[1]]) * self.x.std(axis=0)
        moving = effects > _TERM_MOVES * effects.max()
        return moving if moving.any() else ~moving

    def moving_levels(self, codes: Ints, sign: int) -> Ints:
        """The levels of a factor whose rows all move up (sign 1) or down (-1), unless every level's do."""
        rows = sign * self._shift > _ROW_MOVES * np.abs(self._shift).max()
        moved = np.bincount(codes, rows) == np.bincount(codes)
        return np.flatnonzero(moved & ~moved.all())
