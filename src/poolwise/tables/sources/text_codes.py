"""A long polars series of text as codes and distinct texts, in order of their first appearance."""

from typing import Any

import numpy as np

from poolwise.numerics.arrays import Ints

# Where over half of so many rows differ, a lookup for each row would seldom be in the processor's cache.
_ROWS_SAMPLED = 20_000
_ROWS_AT_A_TIME = 2**18


def _by_lookup(texts: Any) -> tuple[Ints, Any]:
    import polars as pl

    # Categories of its own, so that the codes run from 0 whatever else the process has read.
    categories = pl.Categories.random()
    coded = texts.cast(pl.Categorical(categories))
    return coded.to_physical().cast(pl.Int32).to_numpy(), categories.to_series()


def _hashes(texts: Any, seed: int) -> Any:
    return texts.hash(seed).to_numpy()


def _by_hash(texts: Any, seed: int) -> tuple[Ints, Ints]:
    """A code for each row, and the first row with each code. Two texts may by chance get one."""
    # A key is most of a row's hash and then its number, so that one sort brings the rows of each hash together.
    row_bits = len(texts).bit_length()
    keys = _hashes(texts, seed) << row_bits
    keys |= np.arange(len(texts), dtype=np.uint32)
    keys.sort()
    rows = keys.astype(np.uint32)
    rows &= 2**row_bits - 1
    keys >>= row_bits
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    codes = np.empty(len(texts), dtype=np.int32)
    codes[rows] = np.repeat(np.arange(len(starts), dtype=np.int32), np.diff(starts, append=len(texts)))
    return codes, rows[starts]


def _by_sorting(texts: Any, seed: int = 0) -> tuple[Ints, Ints]:
    """As `_by_hash`, but a row that got another text's code is coded again."""
    codes, first = _by_hash(texts, seed)
    distinct, differs = texts.gather(first), []
    for start in range(0, len(texts), _ROWS_AT_A_TIME):
        rows = slice(start, start + _ROWS_AT_A_TIME)
        differs.append((distinct.gather(codes[rows]) != texts[rows]).to_numpy())
    clashing = np.flatnonzero(np.concatenate(differs))
    if not len(clashing):
        return codes, first
    more_codes, more_first = _by_sorting(texts.gather(clashing), seed + 1)
    codes[clashing] = len(first) + more_codes
    return codes, np.append(first, clashing[more_first])


def coded_texts(texts: Any) -> tuple[Ints, Any]:
    """A code for each row, and the series of distinct texts. No text may be null."""
    if texts.head(_ROWS_SAMPLED).n_unique() <= _ROWS_SAMPLED / 2:
        return _by_lookup(texts)
    codes, first = _by_sorting(texts)
    order = np.argsort(first)
    return np.argsort(order).astype(np.int32)[codes], texts.gather(first[order])
