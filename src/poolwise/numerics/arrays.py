"""Array types, and the few index manipulations that every layer needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]
Rows: TypeAlias = Ints | slice

EVERY = slice(None)

TINY = 1e-300
"""Stands in for 0 under a logarithm or in a divisor."""

NEGLIGIBLE_LOG = -230.0
"""Logs are raised to this before exp. The result, 1e-100, is as good as 0, and products of it do not underflow."""

# Up to this many numbers, `einsum` takes longer to start than `vecdot` to finish.
_SMALL_TABLE = 128


def runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For runs laid end to end: the run that each element is in, and its place there."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (lengths.cumsum() - lengths)[run]


def run_starts(groups: Ints) -> Ints:
    """Where each run of equal group numbers begins."""
    return np.flatnonzero(np.diff(groups, prepend=-1))


def renumber(keys: Ints, span: int) -> tuple[Ints, Ints]:
    """Number the distinct keys, all below `span`, in order. Returns the numbers and the distinct keys.

    Where the span is small enough for a lookup table, that takes the place of sorting.
    """
    if span > 4 * len(keys) + 4096:
        distinct, numbers = np.unique(keys, return_inverse=True)
        return numbers, distinct
    seen = np.zeros(span, dtype=bool)
    seen[keys] = True
    distinct = seen.nonzero()[0]
    # Half the width is half the cache misses, which are most of the cost for millions of rows.
    lookup = np.empty(span, dtype=np.int32 if span < 2**31 else np.intp)
    lookup[distinct] = np.arange(len(distinct))
    return lookup[keys].astype(np.intp), distinct


def coded(values: Floats) -> tuple[Ints, int]:
    """A key for `group`: codes that rise with the values, and their span."""
    if not len(values) or values.min() == values.max():
        return np.zeros(len(values), dtype=np.intp), 1
    if values.min() >= 0 and values.max() <= len(values):
        # Small whole numbers are their own codes, which saves a sort.
        codes = values.astype(np.intp)
        if (codes == values).all():
            return codes, int(codes.max()) + 1
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)


def group(rows: int, *keys: tuple[Ints, int]) -> tuple[Ints, Ints]:
    """Group rows by several (codes, span) keys, sorted by the first key, then the second, and so on.

    Returns each row's group, and the first row of each group.
    """
    # The keys are the digits of one number, which is renumbered before it would overflow.
    numbers: Ints = np.zeros(rows, dtype=np.intp)
    span = 1
    for codes, width in keys:
        if span * width >= 2**62:
            numbers, distinct = renumber(numbers, span)
            span = len(distinct)
        if span > 1:
            numbers *= width
        numbers += codes
        span *= width
    numbers, distinct = renumber(numbers, span)
    index = np.arange(rows, dtype=np.int32 if rows < 2**31 else np.intp)
    first: Ints = np.full_like(index, rows, shape=len(distinct))
    np.minimum.at(first, numbers, index)
    return numbers, first


def sums(groups: Ints, values: NDArray[Any], count: int) -> Floats:
    """The sum of the values in each of `count` groups."""
    return np.bincount(groups, values, count).astype(float, copy=False)


def pick(table: NDArray[Any], rows: Ints) -> NDArray[Any]:
    """One entry from each column of a table."""
    return table[rows, np.arange(table.shape[1])]


def columns_of(table: Floats, columns: Rows) -> Floats:
    """table[:, columns], but laid out row by row. Sums down its columns are then several times quicker."""
    return table[:, columns] if isinstance(columns, slice) else table.take(columns, axis=1)


def weighted_sum(weight: Floats, terms: Floats) -> Floats:
    """The sum of weight times terms, down the first axis."""
    if terms.size <= _SMALL_TABLE:
        return np.vecdot(weight, terms, axis=0)  # type: ignore[call-overload]
    return np.einsum("k...,k...->...", weight, terms)


def relative_exp(logs: Floats, axis: int | None = None) -> tuple[Floats, Floats]:
    """exp(logs) over its greatest value along an axis, and the log of that greatest value."""
    top = logs.max(axis=axis, keepdims=True)
    shifted = logs - top
    np.maximum(shifted, NEGLIGIBLE_LOG, out=shifted)
    return np.exp(shifted, out=shifted), top.squeeze(axis)
