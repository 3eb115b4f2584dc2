"""Each stratum's profile likelihood: at each of its prevalences, the joint likelihood with the others at their best.

It is the wider the more that the others could stand in for it, and level where they wholly can.
"""

from dataclasses import dataclass

import numpy as np

from poolwise.inference.mixed_pools.joint import JointLikelihood, Points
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
# Up to this many strata, every point of every profile is sought afresh. With more, each starts from its neighbours.
_FEW_STRATA = 4
# Then every so many points, of those that lie within the second of the top, are sought afresh too. A profile that
# this raises by the third was on a lesser maximum, and is sought afresh at every point.
_CHECKED_EVERY, _MATTERS, _HIGHER = 12, 15.0, 1e-4


@dataclass(frozen=True)
class Profiles:
    """For each stratum of a set that shares pools. `is_level` marks those that cannot be told from the others."""

    likelihoods: list[Tabulated]
    is_level: Flags


def _start(p: Floats, individuals: Floats) -> Floats:
    least = _FEWEST_AT_THE_START / (individuals + 1)
    return np.arcsin(np.sqrt(np.clip(p, least, 1 - least)))


def _afresh(joint: JointLikelihood, origins: list[Floats], held: Ints, u: Floats) -> Floats:
    """The value and the slope at each point, at the best of the maxima that the origins lead to."""
    found = [joint.maxima(Points(np.tile(origin, (len(u), 1)), held, np.exp(u))) for origin in origins]
    both = np.array([[each.value, each.slope] for each in found])
    return both[both[:, 0].argmax(axis=0), :, np.arange(len(u))].T


def _followed(joint: JointLikelihood, origin: Floats, u: Floats, centre: Floats) -> Floats:
    """The values and slopes, outward from each centre. A search starts on the line through the last two maxima."""
    found, strata = np.empty((2, *u.shape)), np.arange(joint.strata)
    above = (u < centre[:, None]).sum(axis=1)
    held, place, onward = np.tile(strata, 2), np.append(above, above - 1), np.repeat([1, -1], joint.strata)
    last, change = np.tile(origin, (len(held), 1)), np.zeros((len(held), joint.strata))
    for distance in range(POINTS):
        places = place + distance * onward
        paths = np.flatnonzero((places >= 0) & (places < POINTS))
        if not len(paths):
            break
        points = held[paths], places[paths]
        maxima = joint.maxima(Points(last[paths] + change[paths], held[paths], np.exp(u[points])))
        found[0][points], found[1][points] = maxima.value, maxima.slope
        # Many angles give one prevalence, and a line must be drawn through the same kind.
        angle = np.arcsin(np.abs(np.sin(maxima.angle)))
        if distance:
            change[paths] = angle - last[paths]
        last[paths] = angle
    return found


def _on_grids(joint: JointLikelihood, origins: list[Floats], u: Floats, centre: Floats) -> Floats:
    """The profiles' values and slopes, as (2, strata, points). Several origins say that there may be several maxima."""
    held = np.repeat(np.arange(joint.strata)[:, None], POINTS, axis=1)
    if joint.strata <= _FEW_STRATA:
        return _afresh(joint, origins, held.ravel(), u.ravel()).reshape(2, *u.shape)
    found = _followed(joint, origins[0], u, centre)
    if len(origins) == 1:
        return found
    values = found[0]
    matters = values > values.max() - _MATTERS
    is_checked = matters & (np.arange(POINTS) % _CHECKED_EVERY == 0)
    # Rival maxima are common where a stratum could be wholly infected.
    is_doubtful = matters[:, -1].copy()
    if is_checked.any():
        checked = _afresh(joint, origins, held[is_checked], u[is_checked])[0]
        is_doubtful[held[is_checked][checked > values[is_checked] + _HIGHER]] = True
    for stratum in np.flatnonzero(is_doubtful):
        again = _afresh(joint, origins, held[stratum], u[stratum])
        found[:, stratum] = np.where(again[0] > values[stratum], again, found[:, stratum])
    return found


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
    lowest, width = np.log(_UNSEEN / individuals), (1 + individuals * best) ** -0.5
    spans = [(lowest[each], U_ONE, centre[each], width[each]) for each in range(joint.strata)]
    u = np.array([Tabulated.points(*span) for span in spans])
    origins = [_start(best, individuals)] if is_perfect else [_start(best, individuals), starts[0]]
    values, slopes = _on_grids(joint, origins, u, centre)
    tables = [Tabulated.of(values[[each]], *span, slopes=slopes[[each]]) for each, span in enumerate(spans)]
    return Profiles(tables, np.array([_is_level(*each) for each in zip(u, values, strict=True)]))
