"""The best design of each scheme, ranked by one criterion.

The cost of each infection found can favour a design that misses half of them. So where the user sets no least
sensitivity, one is set from the best of Dorfman's designs, and the designs that fall below it are listed last.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Ints
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.screening import choice
from poolwise.planning.screening.choice import INDIVIDUAL, SEARCHES, Absence, ScreeningPlan
from poolwise.planning.screening.performance import least_sensitivity
from poolwise.planning.screening.protocols import Array, Pool, Protocol, Scheme
from poolwise.planning.screening.setting import SHARE_TO_KEEP, Candidates, Setting


class _Entry(NamedTuple):
    score: float
    scheme: str
    protocol: Protocol


def _reaches(setting: Setting, protocol: Protocol, floor: float) -> bool:
    return not floor or least_sensitivity(protocol, setting) >= floor - ROUNDING_SLACK


def _winner(setting: Setting, scheme: Scheme, found: Candidates, floor: float = 0.0) -> _Entry | None:
    """It is named for its own scheme, which may be a simpler one than was searched."""
    scores = choice.scores_of(setting, found)
    for row in np.argsort(scores, kind="stable"):
        protocol = found.protocol(row)
        if isinstance(protocol, Array) and setting.can_miss and choice.first_pool_is_idle(setting, protocol):
            continue
        if _reaches(setting, protocol, floor):
            return _Entry(scores[row], choice.name_of(protocol, scheme), protocol)
    return None


def _default_floor(setting: Setting, sizes: Ints, alone: _Entry, dorfman: _Entry | None) -> float:
    if setting.least_sensitivity or not setting.can_miss:
        return 0.0
    if len(sizes) == 1:
        standard: Protocol = Pool(int(sizes[0]))
    elif dorfman and dorfman.score < alone.score:
        standard = dorfman.protocol
    else:
        standard = INDIVIDUAL
    return SHARE_TO_KEEP * least_sensitivity(standard, setting)


def _near_floor(setting: Setting, scheme: Scheme, found: Candidates, floor: float) -> Candidates:
    """Designs that reach the floor on average, among which is the best that does so for every specimen."""
    if SEARCHES[scheme].stages is None:
        mean_sensitivity = found.found / setting.prevalences.mean()
        return found.among(np.flatnonzero(mean_sensitivity >= floor - ROUNDING_SLACK))
    # A search in stages keeps one split of each size, so it must run again. Further stages find no more than Dorfman's
    # two with the same first pool, which can rule out most sizes.
    floored = replace(setting, least_sensitivity=floor)
    sizes = choice.candidates_of(replace(floored, guarded=False), "dorfman", found.size).size
    return choice.candidates_of(floored, scheme, sizes)


def best_of_each(setting: Setting, sizes: Ints) -> ScreeningPlan:
    """A scheme has no row if it has no sound design, or if its best is a simpler scheme's."""
    if sizes[-1] == 1:
        return choice.best_of_scheme(setting, "dorfman", sizes)
    for scheme in sorted(SEARCHES, key=lambda scheme: SEARCHES[scheme].largest):
        choice.check_size(setting, scheme, sizes)
    setting = replace(setting, by_finds=setting.can_miss)
    alone = _Entry(choice.scores_of(setting, choice.individual(setting))[0], INDIVIDUAL.scheme, INDIVIDUAL)
    searched = {scheme: choice.candidates_of(setting, scheme, sizes) for scheme in SEARCHES}
    winners = {scheme: _winner(setting, scheme, found) for scheme, found in searched.items()}
    floor = _default_floor(setting, sizes, alone, winners["dorfman"])

    ranked, demoted, shown = [], [], dict(searched)
    for scheme, winner in winners.items():
        entry = winner
        if winner and not _reaches(setting, winner.protocol, floor):
            if winner.scheme == scheme:
                demoted.append(winner)
            shown[scheme] = _near_floor(setting, scheme, searched[scheme], floor)
            entry = _winner(setting, scheme, shown[scheme], floor)
        if entry and entry.scheme == scheme:
            ranked.append(entry)
    ranked.sort(key=lambda entry: entry.score)
    demoted.sort(key=lambda entry: entry.score)

    leader = next(scheme for scheme in SEARCHES if not ranked or scheme == ranked[0].scheme)
    if not ranked or alone.score <= ranked[0].score:
        ranked.insert(0, alone)
    names = [entry.scheme for entry in ranked + demoted]
    absent: dict[str, Absence] = {
        scheme: "simpler" if winner else choice.why_none(setting, scheme, sizes)
        for scheme, winner in winners.items()
        if scheme not in names
    }
    return ScreeningPlan(
        setting,
        setting.assay,
        [entry.protocol for entry in ranked + demoted],
        names,
        asked="best",
        searched={str(scheme): found for scheme, found in shown.items()},
        dilution_limit=choice.dilution_limit(setting, leader, sizes, searched[leader]),
        absent=absent,
        default_floor=floor,
        demoted=len(demoted),
    )
