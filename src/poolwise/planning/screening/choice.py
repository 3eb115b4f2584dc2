"""The best protocols of a scheme, the best of each scheme, or the figures of a given protocol."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.ranking import OPTIONS_SHOWN, Table, stacked
from poolwise.planning.screening.dorfman import dorfman_candidates
from poolwise.planning.screening.halving import halving_candidates
from poolwise.planning.screening.performance import characteristics, over_the_range, per_individual
from poolwise.planning.screening.protocols import LONGEST_LINE, Array, Pool, Protocol, Scheme
from poolwise.planning.screening.setting import Candidates, Setting
from poolwise.planning.screening.squares import array_candidates
from poolwise.planning.screening.stages import staged_candidates

INDIVIDUAL = Pool(1)
LARGEST_DILUTED = 1000


class _Search(NamedTuple):
    """`largest` is the pool up to which it takes no more than seconds."""

    run: Callable[[Setting, Ints], Candidates]
    largest: int
    stages: int | None = None


SEARCHES: dict[Scheme, _Search] = {
    "dorfman": _Search(dorfman_candidates, MAX_SIZE),
    "three-stage": _Search(partial(staged_candidates, stages=3), 1000, stages=3),
    "four-stage": _Search(partial(staged_candidates, stages=4), 300, stages=4),
    "halving": _Search(halving_candidates, 1000),
    "array": _Search(partial(array_candidates, master=False), LONGEST_LINE),
    "array-master": _Search(partial(array_candidates, master=True), LONGEST_LINE**2),
}


class DilutionLimit(NamedTuple):
    """The size at which an infection costs least to find. Larger pools, if any were open, may need `fewer_tests`."""

    size: int
    is_largest: bool
    fewer_tests: bool


@dataclass(frozen=True)
class ScreeningPlan:
    """Protocols, best first, each with the name of its scheme.

    `asked` is the scheme that was searched, if any, and `searched` what each search found. They are ranked `by_finds`
    (the cost of each infection found) or else by tests. `assay` is the setting's, or one for each stage.
    """

    setting: Setting
    assay: Assay | Sequence[Assay]
    protocols: Sequence[Protocol]
    schemes: Sequence[str]
    by_finds: bool = False
    asked: str | None = None
    searched: Mapping[str, Candidates] = field(default_factory=dict)
    dilution_limit: DilutionLimit | None = None

    @property
    def best(self) -> Protocol:
        return self.protocols[0]

    def at(self, prevalences: Floats) -> Table:
        """The best protocol's figures."""
        return characteristics(per_individual(self.best, prevalences, self.assay), prevalences, self.setting.costs)

    def figures(self) -> Table:
        setting, rows = self.setting, []
        for protocol in self.protocols:
            tally = per_individual(protocol, setting.prevalences, self.assay)
            rows.append(over_the_range(characteristics(tally, setting.prevalences, setting.costs)))
            if self.by_finds:
                cost = setting.cost_per_infection(tally.tests.mean(), tally.found.mean())
                rows[-1]["cost_per_infection_found"] = np.array([cost])
        return stacked(rows)

    @property
    def can_miss(self) -> bool:
        if isinstance(self.assay, Assay):
            return self.setting.can_miss
        return any(assay.sensitivity < 1 for assay in self.assay)

    @property
    def would_pay_if_perfect(self) -> bool:
        return bool(per_individual(self.best, self.setting.prevalences, Assay()).tests.mean() < 1)

    @property
    def first_pool_is_idle(self) -> bool:
        return _first_pool_is_idle(self.setting, self.best)


def _first_pool_is_idle(setting: Setting, protocol: Protocol) -> bool:
    """Whether, with a perfect test, it would take fewer tests to start at the second stage."""
    if protocol.stages < 3:
        return False
    return bool(protocol.second_tests * setting.clean_when_tested(protocol.size) < 1)


def _individual(setting: Setting) -> Candidates:
    """Testing each alone, which is what every scheme must beat."""
    tally = per_individual(INDIVIDUAL, setting.prevalences, setting.assay)
    sensitivity = tally.found / setting.prevalences
    if not setting.is_sensitive(sensitivity):
        raise too_insensitive(sensitivity.min())
    return Candidates(np.array([1]), np.ones(1), tally.found.mean(keepdims=True), lambda _: INDIVIDUAL)


def too_insensitive(alone: float) -> InputError:
    cause = f"Nothing reaches {mention('min_sensitivity')}: testing each specimen alone finds {100 * alone:.4g}%."
    return InputError(cause, "min_sensitivity", "Ask for less, or use a more sensitive test.")


def _check_size(setting: Setting, scheme: Scheme, sizes: Ints) -> None:
    largest = min(SEARCHES[scheme].largest, LARGEST_DILUTED) if setting.is_diluted else SEARCHES[scheme].largest
    if sizes[-1] > largest:
        option = "size" if len(sizes) == 1 else "max_size"
        remedy = f"Give {mention(option, largest)} or less, or one design with {mention('protocol')}."
        raise InputError(f"The search of the {scheme} scheme stops at pools of {largest:,}.", option, remedy)


def _candidates(setting: Setting, scheme: Scheme, sizes: Ints) -> Candidates:
    return SEARCHES[scheme].run(setting, sizes[sizes > 1])


def _scores(setting: Setting, candidates: Candidates, by_finds: bool) -> Floats:
    return setting.cost_per_infection(candidates.tests, candidates.found) if by_finds else candidates.tests


def _ranks_by_finds(setting: Setting, scheme: Scheme) -> bool:
    return setting.is_diluted or (scheme == "halving" and setting.can_miss)


def _name(protocol: Protocol, scheme: Scheme) -> str:
    """A split in two is both halving and three stages. It is named for the search that found it."""
    is_staged = isinstance(protocol, Pool) and SEARCHES[scheme].stages is not None and protocol.stages > 2
    if is_staged:
        return "three-stage" if protocol.stages == 3 else "four-stage"
    return protocol.scheme


def _dilution_limit(setting: Setting, scheme: Scheme, sizes: Ints, found: Candidates) -> DilutionLimit | None:
    if not setting.is_diluted or len(sizes) == 1:
        return None
    if setting.least_sensitivity:
        found = _candidates(replace(setting, least_sensitivity=0), scheme, sizes)
    alone = _individual(setting)
    size, tests = np.append(alone.size, found.size), np.append(alone.tests, found.tests)
    best = setting.cost_per_infection(tests, np.append(alone.found, found.found)).argmin()
    larger = size > size[best]
    return DilutionLimit(int(size[best]), not larger.any(), bool((tests[larger] < tests[best]).any()))


def _no_design(setting: Setting, scheme: Scheme, size: int) -> InputError:
    unhindered = replace(setting, least_sensitivity=0, guarded=False)
    if len(_candidates(unhindered, scheme, np.array([size])).size):
        cause = f"No {scheme} design with pools of {size:,} reaches {mention('min_sensitivity')}."
        return InputError(cause, "min_sensitivity", f"Ask for less, or leave out {mention('size')}.")
    cause = f"No {scheme} design has {size:,} in its largest pool."
    return InputError(cause, "size", f"Leave out {mention('size')}, or give the design with {mention('protocol')}.")


def best_of_scheme(setting: Setting, scheme: Scheme, sizes: Ints) -> ScreeningPlan:
    if sizes[-1] == 1:
        _individual(setting)
        return given_protocol(setting, INDIVIDUAL, setting.assay)
    _check_size(setting, scheme, sizes)
    alone, found = _individual(setting), _candidates(setting, scheme, sizes)
    if sizes[0] > 1 and not len(found.size):
        # A size that the user fixed is shown even if it does not pay.
        found = _candidates(replace(setting, guarded=False), scheme, sizes)
        if not len(found.size):
            raise _no_design(setting, scheme, sizes[0])

    by_finds = _ranks_by_finds(setting, scheme)
    ranked = []
    for group in (alone, found) if sizes[0] == 1 else (found,):
        scores = _scores(setting, group, by_finds)
        ranked += [(scores[row], group.protocol(row)) for row in np.argsort(scores, kind="stable")[:OPTIONS_SHOWN]]
    protocols = [protocol for _, protocol in sorted(ranked, key=lambda pair: pair[0])[:OPTIONS_SHOWN]]
    names = [_name(protocol, scheme) for protocol in protocols]
    limit = _dilution_limit(setting, scheme, sizes, found)
    return ScreeningPlan(setting, setting.assay, protocols, names, by_finds, scheme, {scheme: found}, limit)


def best_of_each(setting: Setting, sizes: Ints) -> ScreeningPlan:
    """A scheme has no row if it has no sound design, or if its best is a simpler scheme's."""
    if sizes[-1] == 1:
        return best_of_scheme(setting, "dorfman", sizes)
    for scheme in sorted(SEARCHES, key=lambda scheme: SEARCHES[scheme].largest):
        _check_size(setting, scheme, sizes)
    alone = _individual(setting)
    searched = {scheme: _candidates(setting, scheme, sizes) for scheme in SEARCHES}
    ranked: list[tuple[float, Scheme, Protocol]] = []
    for scheme, found in searched.items():
        for row in np.argsort(_scores(setting, found, _ranks_by_finds(setting, scheme)), kind="stable"):
            protocol = found.protocol(row)
            if isinstance(protocol, Array) and setting.can_miss and _first_pool_is_idle(setting, protocol):
                continue
            if _name(protocol, scheme) == scheme:
                ranked.append((_scores(setting, found, setting.can_miss)[row], scheme, protocol))
            break
    ranked.sort(key=lambda entry: entry[0])

    protocols, names = [protocol for *_, protocol in ranked], [str(scheme) for _, scheme, _ in ranked]
    if not ranked or _scores(setting, alone, setting.can_miss)[0] <= ranked[0][0]:
        protocols, names = [INDIVIDUAL, *protocols], [INDIVIDUAL.scheme, *names]
    leader = ranked[0][1] if ranked else "dorfman"
    limit = _dilution_limit(setting, leader, sizes, searched[leader])
    by_name = {str(scheme): found for scheme, found in searched.items()}
    return ScreeningPlan(setting, setting.assay, protocols, names, setting.can_miss, "best", by_name, limit)


def given_protocol(setting: Setting, protocol: Protocol, assay: Assay | Sequence[Assay]) -> ScreeningPlan:
    if setting.is_diluted and protocol.size > LARGEST_DILUTED:
        cause = f"With {mention('dilution')}, screening is worked out for pools of up to {LARGEST_DILUTED:,}."
        raise InputError(cause, "protocol", "Use smaller pools.")
    return ScreeningPlan(setting, assay, [protocol], [protocol.scheme], by_finds=setting.is_diluted)
