"""Each stratum's profile likelihood: at each of its prevalences, the joint likelihood with the others at their best.

It is the wider the more that the others could stand in for it, and level where they wholly can.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.mixed_pools.joint import JointLikelihood, Maxima, Points
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.scale import U_ONE, prevalence
from poolwise.model.tabulated import POINTS, Tabulated
from poolwise.numerics.arrays import Flags, Floats, Ints

# A grid starts where this many of the stratum's individuals are infected.
_UNSEEN = 1e-6
# A search starts with at least this many infected, and as many clean.
_FEWEST_AT_THE_START = 0.5
# A test that errs can give several maxima, so the joint one is also sought from these multiples of the first start.
_FURTHER_STARTS = (0.1, 10.0)
# A profile is level where it is within the first of its top, and likely within the second. If the level part is this
# share of the likely one, there is no one best prevalence. A peak's share is 0.007.
_LEVEL, _LIKELY, _LEVEL_SHARE = 1e-4, 2.0, 0.05


@dataclass(frozen=True)
class Profiles:
    """For each stratum of a set that shares pools. `is_level` marks those that cannot be told from the others."""

    likelihoods: list[Tabulated]
    is_level: Flags


def _start(p: Floats, individuals: Floats) -> Floats:
    least = _FEWEST_AT_THE_START / (individuals + 1)
    return np.arcsin(np.sqrt(np.clip(p, least, 1 - least)))


def _best(found: list[Maxima]) -> Maxima:
    winner, points = np.argmax([each.value for each in found], axis=0), np.arange(len(found[0].value))
    return Maxima(*(np.array(part)[winner, points] for part in zip(*found, strict=True)))


def _is_level(u: Floats, values: Floats) -> bool:
    """But for a level that only runs on to a prevalence of 1, as it does in any sample of positive pools."""
    level, likely = (prevalence(u[values >= values.max() - drop]) for drop in (_LEVEL, _LIKELY))
    if values[-1] >= values.max() - _LEVEL > values[0]:
        return False
    return bool(np.ptp(level) > _LEVEL_SHARE * np.ptp(likely))


def profiles(protocol: Protocol, stratum: Ints) -> Profiles:
    """`stratum` is each individual's, from 0."""
    joint, individuals = JointLikelihood(protocol, stratum), np.bincount(stratum).astype(float)
    is_perfect, rough = protocol.assay.perfect, protocol.positive.sum() / len(protocol.member)
    starts = np.array([_start(rough * each, individuals) for each in (1, *(() if is_perfect else _FURTHER_STARTS))])
    found = joint.maxima(Points(starts, np.full(len(starts), -1), np.zeros(len(starts))))
    best = np.sin(found.angle[found.value.argmax()]) ** 2

    # No peak is narrower than it would be if every individual had been tested alone.
    centre = np.log(-np.log(np.cos(_start(best, individuals)) ** 2))
    spans = list(
        zip(
            np.log(_UNSEEN / individuals),
            np.full(len(best), U_ONE),
            centre,
            (1 + individuals * best) ** -0.5,
            strict=True,
        )
    )
    u = np.array([Tabulated.points(*span) for span in spans])
    held = np.repeat(np.arange(joint.strata), POINTS)
    origins = [_start(best, individuals)] if is_perfect else [_start(best, individuals), starts[0]]
    found = _best([joint.maxima(Points(np.tile(each, (u.size, 1)), held, np.exp(u.ravel()))) for each in origins])

    values, slopes = found.value.reshape(u.shape), found.slope.reshape(u.shape)
    tables = [Tabulated.of(values[[each]], *span, slopes=slopes[[each]]) for each, span in enumerate(spans)]
    return Profiles(tables, np.array([_is_level(*each) for each in zip(u, values, strict=True)]))
