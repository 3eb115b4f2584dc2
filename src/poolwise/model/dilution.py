"""A test that loses sensitivity as an infected specimen is diluted by clean ones.

With j of a pool's k members infected, the sensitivity is Se R(k / j), where R is the share that is retained at that
dilution. At the prevalence p, the mean of anything over j ~ Binomial(k, p) has this slope in the pool's exposure:

    d E[f(j)] / dx = E[(1 - j / k) (f(j + 1) - f(j))]

since each of the k - j clean members turns at the same rate. Applied again, that gives the higher derivatives.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.numerics.arrays import Floats, run_starts
from poolwise.numerics.binomial import likely_counts, log_choose
from poolwise.numerics.normal import normal_cdf

LARGEST_DILUTED = 10_000
_LEAST_HAZARD, _LARGEST_HAZARD, _LEAST_LOG = 1e-150, 100.0, -600.0
_TERMS_AT_ONCE = 2**16
# In smaller pools, too few numbers of infected members are unlikely for it to pay to leave them out.
_LARGEST_SUMMED_WHOLE = 50


class Dilution(ABC):
    """`str(dilution)` is the text that asks for it."""

    @property
    @abstractmethod
    def largest(self) -> int:
        """The largest pool that the curve covers."""

    @abstractmethod
    def retained(self, dilution: Floats) -> Floats:
        """R, which never rises."""


@dataclass(frozen=True)
class DilutionTable(Dilution):
    """Sensitivities at rising dilutions, joined by straight lines in the log of the dilution."""

    dilutions: tuple[float, ...]
    sensitivities: tuple[float, ...]
    undiluted: float = 1.0

    @property
    def largest(self) -> int:
        return min(math.floor(self.dilutions[-1]), LARGEST_DILUTED)

    def retained(self, dilution: Floats) -> Floats:
        found = np.interp(np.log(dilution), np.log([1, *self.dilutions]), [self.undiluted, *self.sensitivities])
        return np.minimum(found / self.undiluted, 1)

    def __str__(self) -> str:
        return ",".join(f"{d:.12g}={s:.12g}" for d, s in zip(self.dilutions, self.sensitivities, strict=True))


@dataclass(frozen=True)
class CtDilution(Dilution):
    """Single specimens have normal Cts, and each halving adds a cycle: R = Phi((limit - log2 d - mean) / sd)."""

    mean: float
    sd: float
    limit: float

    @property
    def largest(self) -> int:
        return LARGEST_DILUTED

    def retained(self, dilution: Floats) -> Floats:
        deviates = (self.limit - np.log2(dilution) - self.mean) / self.sd
        return np.vectorize(normal_cdf, otypes=[float])(deviates)

    def __str__(self) -> str:
        return f"ct:{self.mean:.12g},{self.sd:.12g},{self.limit:.12g}"


def check_covered(dilution: Dilution, size: float) -> None:
    if size > dilution.largest:
        reach = "goes" if dilution.largest < LARGEST_DILUTED else "may be used"
        raise InputError(
            f"There are pools of {size:,.0f}, but {mention('dilution')} {reach} only up to {dilution.largest:,}.",
            "dilution",
            "Give the sensitivity at a dilution that large, or leave such pools out.",
        )


def retained_by_infected(dilution: Dilution, size: int) -> Floats:
    """For 0 to `size` infected members. With none there is nothing to find, and it is 0."""
    check_covered(dilution, size)
    return np.append(0, dilution.retained(size / np.arange(1.0, size + 1)))


@lru_cache(maxsize=1024)
def _terms(dilution: Dilution, size: int) -> tuple[Floats, Floats]:
    """By j: what multiplies 1, log p and log(1 - p) in its log chance, and its part in each row of `retention`."""
    infected, retained = np.arange(size + 1.0), retained_by_infected(dilution, size)
    parts = [retained]
    for _ in range(3):
        parts.append((1 - infected / size) * np.diff(parts[-1], append=0))
    parts.insert(1, np.where(infected > 0, 1 - retained, 0))
    ways = log_choose(np.full(size + 1, float(size)), infected)
    return np.column_stack([ways, infected, size - infected]), np.array(parts)


def _of_one_size(dilution: Dilution, size: int, logs_of_p: Floats, fields: int) -> Floats:
    """`logs_of_p` has the rows 1, log p and log(1 - p)."""
    exponents, parts = _terms(dilution, size)
    if size > _LARGEST_SUMMED_WHOLE:
        likely = int(likely_counts(size, np.exp(logs_of_p[1].max()))[1]) + 1
        exponents, parts = exponents[:likely], parts[:, :likely]
    logs = exponents @ logs_of_p
    return parts[:fields] @ np.exp(np.maximum(logs, _LEAST_LOG, out=logs), out=logs)


def _by_size(dilution: Dilution, sizes: Floats, t: Floats, fields: int) -> Floats:
    """`t` has a row for each of the sizes. The answer has the rows of `retention` along a new first axis."""
    if (sizes != np.floor(sizes)).any():
        cause = f"{mention('dilution')} needs each pool's own size."
        raise InputError(cause, "dilution", f"Give {mention('size')} in place of {mention('individuals')}.")
    # NumPy sorts the short integers by radix, many times sooner.
    order = np.argsort(sizes.astype(np.min_scalar_type(int(sizes.max()))), kind="stable")
    size, hazards, width = sizes[order], t.take(order, axis=0).ravel(), t.shape[1]
    logs_of_p = np.stack([np.ones(t.size), np.log(-np.expm1(-hazards)), -hazards])
    found, starts = np.empty((fields, t.size)), run_starts(size.astype(np.intp)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(t)], strict=False):
        k = int(size[start])
        step = _TERMS_AT_ONCE // (k + 1)
        for first in range(start * width, stop * width, step):
            some = slice(first, min(first + step, stop * width))
            found[:, some] = _of_one_size(dilution, k, logs_of_p[:, some], fields)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return found.reshape(fields, *t.shape).take(place, axis=1)


def retention(dilution: Dilution, size: Any, exposure: Any, derivatives: int = 0) -> list[Floats]:
    """The chances that a pool is infected and still found, or has lost it; then up to three derivatives of the first.

    The arguments broadcast.
    """
    t = np.clip(np.divide(exposure, size), _LEAST_HAZARD, _LARGEST_HAZARD)
    if not t.size:
        return list(np.empty((2 + derivatives, *t.shape)))
    # The axes along which the size is constant go last, so that each size is sorted once for all of its hazards.
    size = np.array(size, ndmin=t.ndim)
    axes = np.argsort(np.equal(size.shape, 1), kind="stable")
    t = t.transpose(axes)
    found = _by_size(dilution, size.ravel(), t.reshape(size.size, -1), 2 + derivatives)
    return [field.reshape(t.shape).transpose(np.argsort(axes)) for field in found]
