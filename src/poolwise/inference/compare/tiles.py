"""The nodes of a rule for the accuracy, in tiles of neighbours, so that only some of them need be worked out."""

from typing import NamedTuple

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.numerics.arrays import Floats, Ints

# A tile's arrays then stay in the processor's cache.
_NODES_IN_A_TILE = 16


class Box(NamedTuple):
    """The least and the most of each uncertain quantity: the sensitivity, the specificity or both."""

    least: Floats
    most: Floats


EVERY_ACCURACY = Box(np.zeros(1), np.ones(1))


class Tiles:
    """`members` has the nodes of each tile."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        uncertain = [values for values in (nodes.sensitivity, nodes.specificity) if values is not None]
        # These tables have a row for each node, and a column for each uncertain quantity.
        self._values = np.column_stack(uncertain)
        rank = np.empty(self._values.shape, dtype=np.intp)
        self._next_below, self._next_above = np.empty((2, *self._values.shape))
        for column, values in enumerate(uncertain):
            distinct, rank[:, column] = np.unique(values, return_inverse=True)
            self._next_below[:, column] = np.append(0, distinct)[rank[:, column]]
            self._next_above[:, column] = np.append(distinct, 1)[rank[:, column] + 1]
        side = round(_NODES_IN_A_TILE ** (1 / len(uncertain)))
        self._tile = np.unique(rank // side, axis=0, return_inverse=True)[1].ravel()
        self.members = np.split(np.argsort(self._tile, kind="stable"), np.bincount(self._tile).cumsum()[:-1])

    def around(self, nodes: Ints) -> Box:
        """The box that holds those nodes and their neighbours."""
        return Box(self._next_below[nodes].min(axis=0), self._next_above[nodes].max(axis=0))

    def touching(self, box: Box) -> Ints:
        """The tiles with a node in the box, or else all. Nodes of no weight are left out, so a box may have none."""
        inside = ((self._values >= box.least) & (self._values <= box.most)).all(axis=1)
        return np.unique(self._tile[inside] if inside.any() else self._tile)
