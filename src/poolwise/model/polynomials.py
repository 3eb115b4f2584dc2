"""The likelihood of retested individuals that share one prevalence. For a group of n, it is

    L(p) = sum over j of c[j] p^j (1 - p)^(n - j)

where no c[j] is negative (`protocols/patterns.py` finds them). With the terms' shares as the chances of j, and
q = 1 - p, the derivatives of log L in u = log t are

    first = t (E[j] q / p - E[n - j])        second = first + (t / p)^2 (Var[j] - q E[j])
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolwise.model.accuracy import Nodes
from poolwise.numerics.arrays import NEGLIGIBLE_LOG, TINY, Floats, Ints, Rows, group, runs, sums
from poolwise.numerics.derivatives import Derivatives

IMPOSSIBLE = -1e30
"""The log of a chance of 0. Unlike -inf, it can be taken from itself."""

_ELEMENTS_AT_ONCE = 2**17


@dataclass(frozen=True)
class Coefficients:
    """Each pattern's n, and all their log c end to end.

    `at` gives those with a column for each node of an uncertain accuracy, and works through `work` numbers for each.
    """

    degree: Ints
    logs: Floats
    at: Callable[[Nodes], Floats]
    work: int

    @cached_property
    def start(self) -> Ints:
        return (self.degree + 1).cumsum() - (self.degree + 1)


class _Terms(NamedTuple):
    """The terms that are not 0, of all entries, end to end. `starts` has each entry's first."""

    entry: Ints
    stratum: Ints
    starts: Ints
    log_coefficient: Floats
    infected: Floats
    clean: Floats


@dataclass(frozen=True)
class Polynomials:
    """A factor of a kernel. Its entries are sorted by stratum, and each says how many `groups` have a `pattern`."""

    strata: int
    stratum: Ints
    pattern: Ints
    groups: Floats
    coefficients: Coefficients

    @classmethod
    def of(cls, strata: int, stratum: Ints, pattern: Ints, groups: Floats, coefficients: Coefficients) -> "Polynomials":
        """From entries in any order, which may repeat."""
        entry, first = group(len(stratum), (stratum, strata), (pattern, len(coefficients.degree)))
        return cls(strata, stratum[first], pattern[first], sums(entry, groups, len(first)), coefficients)

    @cached_property
    def _entries(self) -> Ints:
        return np.bincount(self.stratum, minlength=self.strata)

    @cached_property
    def _first_entry(self) -> Ints:
        return self._entries.cumsum() - self._entries

    @cached_property
    def cost(self) -> int:
        return int((self.coefficients.degree[self.pattern] + 1).sum()) // max(self.strata, 1) + 1

    def take(self, rows: Rows) -> "Polynomials":
        strata = np.arange(self.strata)[rows]
        stratum, place = runs(self._entries[strata])
        entry = self._first_entry[strata][stratum] + place
        return Polynomials(len(strata), stratum, self.pattern[entry], self.groups[entry], self.coefficients)

    def merged(self, into: Ints, strata: int) -> "Polynomials":
        return self.of(strata, into[self.stratum], self.pattern, self.groups, self.coefficients)

    def scaled(self, factor: Floats) -> "Polynomials":
        return replace(self, groups=self.groups * factor[self.stratum])

    @cached_property
    def _terms(self) -> _Terms:
        degree = self.coefficients.degree[self.pattern]
        entry, infected = runs(degree + 1)
        logs = self.coefficients.logs[self.coefficients.start[self.pattern][entry] + infected]
        kept = logs > IMPOSSIBLE / 2
        entry, infected = entry[kept], infected[kept].astype(float)
        starts = np.searchsorted(entry, np.arange(len(degree)))
        return _Terms(entry, self.stratum[entry], starts, logs[kept], infected, degree[entry] - infected)

    def _sum_terms(self, by_term: Floats) -> Floats:
        return np.add.reduceat(by_term, self._terms.starts, axis=-1)

    def _sum_groups(self, by_entry: Floats) -> Floats:
        total, has_any = np.zeros((*by_entry.shape[:-1], self.strata)), self._entries > 0
        total[..., has_any] = np.add.reduceat(by_entry * self.groups, self._first_entry[has_any], axis=-1)
        return total

    def _relative_terms(self, t: Floats) -> tuple[Floats, Floats]:
        """Each term over its polynomial's greatest, and the log of that."""
        terms, log_p = self._terms, np.log(-np.expm1(-t))
        logs = terms.infected * log_p.take(terms.stratum, axis=-1) - terms.clean * t.take(terms.stratum, axis=-1)
        logs += terms.log_coefficient
        top = np.maximum.reduceat(logs, terms.starts, axis=-1)
        logs -= top.take(terms.entry, axis=-1)
        # Terms that are raised from nothing would outweigh the slope of a likelihood that has levelled off.
        return np.exp(logs, out=np.zeros_like(logs), where=logs > NEGLIGIBLE_LOG), top

    def _points_at_once(self, t: Floats) -> list[Floats]:
        parts = min(t.size * self.cost // _ELEMENTS_AT_ONCE, len(t))
        return np.array_split(t, parts) if t.ndim > 1 and parts > 1 else [t]

    def value(self, t: Floats) -> Floats:
        values = []
        for part in self._points_at_once(t):
            terms, top = self._relative_terms(part)
            values.append(self._sum_groups(top + np.log(self._sum_terms(terms))))
        return np.concatenate(values)

    def derivatives(self, t: Floats) -> Derivatives:
        return Derivatives(*np.concatenate([self._derivatives(part) for part in self._points_at_once(t)], axis=1))

    def _derivatives(self, t: Floats) -> Floats:
        (relative, top), terms = self._relative_terms(t), self._terms
        total = self._sum_terms(relative)
        infected, clean = (self._sum_terms(relative * count) / total for count in (terms.infected, terms.clean))
        variance = self._sum_terms(relative * (terms.infected - infected.take(terms.entry, axis=-1)) ** 2) / total
        value, infected, clean, variance = self._sum_groups(np.stack([top + np.log(total), infected, clean, variance]))
        p, q = -np.expm1(-t), np.exp(-t)
        first = t * (infected * q / p - clean)
        return np.stack([value, first, first + (t / p) ** 2 * (variance - q * infected)])

    def at_nodes(self, rows: Ints, u: Floats, nodes: Nodes) -> tuple[Floats, Floats]:
        """The integrand for an uncertain accuracy: the log likelihood and its slope, by (stratum, u, node)."""
        some, table, t = self.take(rows), self.coefficients.at(nodes), np.exp(u)[:, None]
        p = -np.expm1(-t)
        logs, slopes = np.zeros((2, len(rows), len(u), len(nodes.weights)))
        order = np.argsort(some.pattern, kind="stable")
        patterns, starts = np.unique(some.pattern[order], return_index=True)
        for pattern, entries in zip(patterns, np.split(order, starts[1:]), strict=False):
            start, n = self.coefficients.start[pattern], self.coefficients.degree[pattern]
            own, j = table[start : start + n + 1], np.arange(n + 1)
            # Each term is a part for its u times a part for its node, so their sums are a product of matrices.
            highest = own.max(axis=1)
            by_point = highest + j * np.log(p) - (n - j) * t
            top = by_point.max(axis=1, keepdims=True)
            by_point, by_node = np.exp(by_point - top), np.exp(own - highest[:, None])
            total = by_point @ by_node + TINY
            slope = (by_point * t * (j * np.exp(-t) / p - (n - j))) @ by_node / total
            groups = some.groups[entries, None, None]
            logs[some.stratum[entries]] += groups * (top + np.log(total))
            slopes[some.stratum[entries]] += groups * slope
        return logs, slopes
