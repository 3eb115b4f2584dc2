"""A formula's random and smooth terms, coded the same way for new rows as for those that were fitted."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.arrays import Floats, Ints, group
from poolwise.tables.formula.covariates import Coding, numbers_of
from poolwise.tables.formula.parser import RandomTerm
from poolwise.tables.formula.smooths import Basis
from poolwise.tables.parsing import cells
from poolwise.tables.rows.identities import identities
from poolwise.tables.rows.selection import Selection

_MOST_COEFFICIENTS = 4


class Coded(NamedTuple):
    """A term on some rows: its coefficients' names, each row's level, and a row of `z` for each coefficient."""

    names: list[str]
    level: Ints
    levels: int
    z: Floats
    is_smooth: bool = False


def _labels(selection: Selection, columns: tuple[str, ...], rows: Ints) -> list[tuple[str, ...]]:
    texts = []
    for name in columns:
        items = selection[name].items
        texts.append([cells.without_needless_decimals(cells.text(items[code])) for code in selection[name].codes[rows]])
    return list(zip(*texts, strict=True))


@dataclass(frozen=True)
class RandomCoding:
    """`clusters` numbers the fitted rows, and `labels` lists the clusters, for each set of columns that names any."""

    coding: Coding
    clusters: dict[tuple[str, ...], Ints]
    labels: dict[tuple[str, ...], list[tuple[str, ...]]]
    bases: list[Basis]

    @classmethod
    def learned(cls, coding: Coding, selection: Selection, clusters: dict[tuple[str, ...], Ints]) -> "RandomCoding":
        own = {term.columns: clusters[term.columns] for term in coding.formula.random}
        firsts = {columns: np.unique(cluster, return_index=True)[1] for columns, cluster in own.items()}
        labels = {columns: _labels(selection, columns, rows) for columns, rows in firsts.items()}
        bases = []
        for smooth in coding.formula.smooths:
            points = np.column_stack([numbers_of(selection, variable) for variable in smooth.variables])
            bases.append(Basis.learned(smooth, points))
        return cls(coding, own, labels, bases)

    def known_clusters(self, selection: Selection) -> dict[tuple[str, ...], Ints]:
        """The fitted cluster of each new row."""
        found = {}
        for columns, labels in self.labels.items():
            number = {label: place for place, label in enumerate(labels)}
            same, first = group(len(selection), *(identities(selection[name]) for name in columns))
            found[columns] = np.array([number.get(label, -1) for label in _labels(selection, columns, first)])[same]
            remedy = f"For such rows, use {mention('predict_for', 'new')}."
            selection.check(columns[-1], found[columns] < 0, "is a cluster that the fit never saw", remedy)
        return found

    def _covariates(self, term: RandomTerm, selection: Selection) -> tuple[list[str], Floats]:
        names, z = replace(self.coding, formula=replace(self.coding.formula, terms=term.terms)).matrix(selection)
        if len(names) > _MOST_COEFFICIENTS:
            cause = f"The random term of {quoted(term.name)} has over {_MOST_COEFFICIENTS} coefficients, the limit."
            raise InputError(cause, "formula", "For a factor, write (1 | cluster:factor) instead.")
        return names, np.ascontiguousarray(z.T)

    def terms(self, selection: Selection, clusters: dict[tuple[str, ...], Ints] | None) -> list[Coded]:
        """Without `clusters`, every row is given the first."""
        first, found = np.zeros(len(selection), dtype=np.intp), []
        for term in self.coding.formula.random:
            names, z = self._covariates(term, selection)
            found.append(Coded(names, clusters[term.columns] if clusters else first, len(self.labels[term.columns]), z))
        for basis in self.bases:
            points = np.column_stack([numbers_of(selection, variable) for variable in basis.smooth.variables])
            found.append(Coded([str(basis.smooth)], first, 1, basis.at(points), is_smooth=True))
        return found
