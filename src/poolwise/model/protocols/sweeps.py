"""The likelihood of linked units and its derivatives in their exposures, by a sweep each way through the trellis.

Going forward, `before` is the chance of each state with the results so far. Going back, `ahead` is the chance of the
results still to come, if the unit is clean and if it is infected. A unit is clean with chance c = exp(-x), so

    L = sum of before * (c * ahead[0] + (1 - c) * ahead[1])
    s = d log L / dx = c * sum of before * gain / L,        where gain = ahead[1] - ahead[0]

L is linear in each c, so d s / dx = -s (1 + s). How s moves with the other units' exposures takes the same two sweeps,
applied to the changes. Each step is rescaled, as for a hidden Markov model.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from poolwise.model.protocols.structure import Batch
from poolwise.model.protocols.trellis import Step, Trellis
from poolwise.numerics.arrays import TINY, Floats, Ints
from poolwise.numerics.derivatives import Derivatives

# States times columns, in one sweep, and in all the sweeps that are kept for the Hessian and not made again.
_ELEMENTS_AT_ONCE, _ELEMENTS_KEPT = 2**21, 2**23


def _arrived(step: Step, flow: Floats) -> Floats:
    """`flow` is (2, states, ...)."""
    return (step.arrivals @ flow.reshape(step.to.size, -1)).reshape(-1, *flow.shape[2:])


class _Sweep:
    """A column is one group at one set of exposures. `exposure` is (steps, columns)."""

    def __init__(self, trellis: Trellis, chances: Sequence[Floats], exposure: Floats) -> None:
        self._steps = trellis.steps
        self._results = [step.chance_of_results(chances) for step in self._steps]
        self._clean = np.exp(-exposure)
        self._status = np.stack([self._clean, -np.expm1(-exposure)], axis=1)[:, :, None]
        self._forward_scale, self._backward_scale, self._total, rise = np.empty((4, *exposure.shape))

        self._before = [np.ones((1, exposure.shape[1]))]
        for k, step in enumerate(self._steps):
            after = _arrived(step, self._with_results(k, self._before[k] * self._status[k]))
            self._forward_scale[k] = after.sum(axis=0) + TINY
            self._before.append(after / self._forward_scale[k])
        self.value: Floats = np.log(self._forward_scale).sum(axis=0)

        self._gain: dict[int, Floats] = {}
        onward = np.ones((1, exposure.shape[1]))
        for k in reversed(range(len(self._steps))):
            ahead = self._with_results(k, onward.take(self._steps[k].to, axis=0))
            self._gain[k] = ahead[1] - ahead[0]
            onward = self._status[k, 0] * ahead[0] + self._status[k, 1] * ahead[1]
            self._total[k] = np.einsum("sc,sc->c", self._before[k], onward) + TINY
            rise[k] = np.einsum("sc,sc->c", self._before[k], self._gain[k])
            self._backward_scale[k] = onward.sum(axis=0) + TINY
            onward /= self._backward_scale[k]
        self.score: Floats = self._clean * rise / self._total

    def _with_results(self, k: int, table: Floats) -> Floats:
        results = self._results[k]
        if results is not None:
            table *= results if table.ndim == results.ndim else results[:, :, None]
        return table

    def between(self, moves: Floats) -> Floats:
        """How far each unit's score moves as the other units' exposures do. The axes are (step, move, column)."""
        turning, status, rise = self._clean[:, None] * moves, self._status[:, :, None], np.empty(moves.shape)
        change = np.zeros((1, *moves.shape[1:]))
        for k, step in enumerate(self._steps):
            rise[k] = np.einsum("smc,sc->mc", change, self._gain[k])
            flow, turned = change * status[k], self._before[k][:, None] * turning[k]
            flow[0] -= turned
            flow[1] += turned
            change = _arrived(step, self._with_results(k, flow)) / self._forward_scale[k]
        change = np.zeros((1, *moves.shape[1:]))
        for k in reversed(range(len(self._steps))):
            ahead = self._with_results(k, change.take(self._steps[k].to, axis=0))
            rise[k] += np.einsum("smc,sc->mc", ahead[1] - ahead[0], self._before[k])
            change = status[k, 0] * ahead[0] + status[k, 1] * ahead[1]
            change += self._gain[k][:, None] * turning[k]
            change /= self._backward_scale[k]
        score = self.score[:, None]
        of_the_others = (score * moves).sum(axis=0) - score * moves
        return (self._clean / self._total)[:, None] * rise - score * of_the_others


class LinkedUnits:
    """The tests that span several units. `exposure` has the units on its last axis, and `chances` are by batch.

    In `found`, a group's log likelihood stands at its first unit, and the derivatives are each unit's own.
    """

    def __init__(self, batches: Sequence[Batch], chances: Sequence[Sequence[Floats]], exposure: Floats) -> None:
        self._batches, self._chances, self._exposure = batches, chances, exposure.ravel()
        self._units, self._sets = exposure.shape[-1], exposure.size // exposure.shape[-1]
        elements = self._sets * sum(batch.trellis.states * batch.units.shape[1] for batch in batches)
        self._kept = list(self._sweeps()) if elements <= _ELEMENTS_KEPT else None
        value, score = np.zeros((2, exposure.size))
        for places, sweep in self._kept or self._sweeps():
            value[places[0]], score[places] = sweep.value, sweep.score
        self.found = Derivatives(*(part.reshape(exposure.shape) for part in (value, score, -score * (1 + score))))

    def _sweeps(self) -> Iterator[tuple[Ints, _Sweep]]:
        """Each with the places of its units among all the exposures."""
        for batch, chances in zip(self._batches, self._chances, strict=True):
            groups = batch.units.shape[1]
            columns, at_once = self._sets * groups, max(_ELEMENTS_AT_ONCE // batch.trellis.states, 1)
            for start in range(0, columns, at_once):
                which_set, group = np.divmod(np.arange(start, min(start + at_once, columns)), groups)
                places = which_set * self._units + batch.units.take(group, axis=1)
                tables = [table.take(group, axis=1) for table in chances]
                yield places, _Sweep(batch.trellis, tables, self._exposure[places])

    def between(self, moves: Floats) -> Floats:
        """The Hessian without its diagonal, times moves of the exposures. They may have further leading axes."""
        flat = moves.reshape(-1, len(self._exposure))
        product = np.zeros(flat.shape)
        for places, sweep in self._kept or self._sweeps():
            product[:, places] = sweep.between(flat[:, places].swapaxes(0, 1).copy()).swapaxes(0, 1)
        return product.reshape(moves.shape)
