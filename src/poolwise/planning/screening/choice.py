"""The best protocols of a scheme, or the figures of a given protocol."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from poolwise.errors import MAX_SIZE, InputError, mention
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.ranking import OPTIONS_SHOWN, Table, stacked
from poolwise.planning.screening.dorfman import dorfman_candidates
from poolwise.planning.screening.halving import halving_candidates
from poolwise.planning.screening.performance import characteristics, over_the_range, per_individual
from poolwise.planning.screening.protocols import LONGEST_LINE, Pool, Protocol, Scheme
from poolwise.planning.screening.setting import Candidates, Setting
from poolwise.planning.screening.squares import array_candidates
from poolwise.planning.screening.stages import staged_candidates

INDIVIDUAL = Pool(1)
LARGEST_DILUTED = 1000
# Enough to place a prevalence within any range to three digits.
_STEPS_OF_A_RANGE = 2**16
_SMALLEST_MASTER_POOL = 4

Absence: TypeAlias = Literal["size", "sensitivity", "waste", "simpler"]
"""Why a scheme has no design: none that is searched has the size, is sensitive enough, pays, or beats a simpler one."""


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

    `asked` is the scheme that was searched, if any, and `searched` what each search found. `assay` is the
    setting's, or one for each stage. The last `demoted` protocols fall below the `default_floor`, a least sensitivity
    that stands in for the user's.
    """

    setting: Setting
    assay: Assay | Sequence[Assay]
    protocols: Sequence[Protocol]
    schemes: Sequence[str]
    asked: str | None = None
    searched: Mapping[str, Candidates] = field(default_factory=dict)
    dilution_limit: DilutionLimit | None = None
    absent: Mapping[str, Absence] = field(default_factory=dict)
    default_floor: float = 0.0
    demoted: int = 0

    @property
    def by_finds(self) -> bool:
        return self.setting.by_finds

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

    def _pays_at(self, prevalences: Floats) -> bool:
        """On average. It must pay with a perfect test too, or what it saves is only the retests of what it misses."""
        return all(per_individual(self.best, prevalences, assay).tests.mean() < 1 for assay in (self.assay, Assay()))

    @property
    def pays(self) -> bool:
        return self._pays_at(self.setting.prevalences)

    @property
    def stops_paying_at(self) -> float | None:
        """The prevalence, if the range holds one."""
        prevalences = self.setting.prevalences
        if self._pays_at(prevalences[-1:]):
            return None
        steps = np.geomspace(prevalences[:1], prevalences[-1:], _STEPS_OF_A_RANGE)
        return float(steps[bisect_left(steps[:-1], True, key=lambda step: not self._pays_at(step)), 0])

    @property
    def first_pool_is_idle(self) -> bool:
        return first_pool_is_idle(self.setting, self.best)


def first_pool_is_idle(setting: Setting, protocol: Protocol) -> bool:
    """Whether, with a perfect test, it would take fewer tests to start at the second stage."""
    if protocol.stages < 3:
        return False
    return bool(protocol.second_tests * setting.clean_when_tested(protocol.size) < 1)


def individual(setting: Setting) -> Candidates:
    """Testing each alone, which is what every scheme must beat."""
    tally = per_individual(INDIVIDUAL, setting.prevalences, setting.assay)
    sensitivity = tally.found / setting.prevalences
    if not setting.is_sensitive(sensitivity):
        raise too_insensitive(sensitivity.min())
    return Candidates(np.array([1]), np.ones(1), tally.found.mean(keepdims=True), lambda _: INDIVIDUAL)


def too_insensitive(alone: float) -> InputError:
    cause = f"Nothing reaches {mention('min_sensitivity')}: testing each specimen alone finds {100 * alone:.4g}%."
    return InputError(cause, "min_sensitivity", "Ask for less, or use a more sensitive test.")


def check_size(setting: Setting, scheme: Scheme, sizes: Ints) -> None:
    largest = min(SEARCHES[scheme].largest, LARGEST_DILUTED) if setting.is_diluted else SEARCHES[scheme].largest
    if sizes[-1] > largest:
        option = "size" if len(sizes) == 1 else "max_size"
        remedy = f"Give {mention(option, largest)} or less, or one design with {mention('protocol')}."
        raise InputError(f"The search of the {scheme} scheme stops at pools of {largest:,}.", option, remedy)


def candidates_of(setting: Setting, scheme: Scheme, sizes: Ints) -> Candidates:
    pooled = sizes[sizes > 1]
    return SEARCHES[scheme].run(setting, pooled) if len(pooled) else Candidates.none()


def scores_of(setting: Setting, candidates: Candidates) -> Floats:
    return setting.cost_per_infection(candidates.tests, candidates.found) if setting.by_finds else candidates.tests


def _ranks_by_finds(setting: Setting, scheme: Scheme) -> bool:
    return setting.is_diluted or (scheme == "halving" and setting.can_miss)


def name_of(protocol: Protocol, scheme: Scheme) -> str:
    """A split in two is both halving and three stages. It is named for the search that found it."""
    is_staged = isinstance(protocol, Pool) and SEARCHES[scheme].stages is not None and protocol.stages > 2
    if is_staged:
        return "three-stage" if protocol.stages == 3 else "four-stage"
    return protocol.scheme


def dilution_limit(setting: Setting, scheme: Scheme, sizes: Ints, found: Candidates) -> DilutionLimit | None:
    if not setting.is_diluted or len(sizes) == 1:
        return None
    if setting.least_sensitivity:
        found = candidates_of(replace(setting, least_sensitivity=0), scheme, sizes)
    alone = individual(setting)
    size, tests = np.append(alone.size, found.size), np.append(alone.tests, found.tests)
    best = setting.cost_per_infection(tests, np.append(alone.found, found.found)).argmin()
    larger = size > size[best]
    return DilutionLimit(int(size[best]), not larger.any(), bool((tests[larger] < tests[best]).any()))


def why_none(setting: Setting, scheme: Scheme, sizes: Ints) -> Absence:
    """For a search that found nothing sound: the first demand that leaves it with no design."""
    # A scheme that has a design of any of the sizes has one among the smallest few.
    smallest = sizes[:_SMALLEST_MASTER_POOL]
    if not len(candidates_of(replace(setting, least_sensitivity=0, guarded=False), scheme, smallest).size):
        return "size"
    if setting.least_sensitivity and not len(candidates_of(replace(setting, guarded=False), scheme, sizes).size):
        return "sensitivity"
    return "waste"


def _no_design(setting: Setting, scheme: Scheme, sizes: Ints) -> InputError:
    size = sizes[0]
    if why_none(setting, scheme, sizes) == "sensitivity":
        cause = f"No {scheme} design with pools of {size:,} reaches {mention('min_sensitivity')}."
        return InputError(cause, "min_sensitivity", f"Ask for less, or leave out {mention('size')}.")
    cause = f"No {scheme} design has {size:,} in its largest pool."
    if scheme == "array-master":
        cause = f"Only square arrays are searched, and none has {size:,} in its largest pool."
    return InputError(cause, "size", f"Leave out {mention('size')}, or give the design with {mention('protocol')}.")


def best_of_scheme(setting: Setting, scheme: Scheme, sizes: Ints) -> ScreeningPlan:
    if sizes[-1] == 1:
        individual(setting)
        return given_protocol(setting, INDIVIDUAL, setting.assay)
    check_size(setting, scheme, sizes)
    setting = replace(setting, by_finds=_ranks_by_finds(setting, scheme))
    alone, found = individual(setting), candidates_of(setting, scheme, sizes)
    if sizes[0] > 1 and not len(found.size):
        # A size that the user fixed is shown even if it does not pay.
        found = candidates_of(replace(setting, guarded=False), scheme, sizes)
        if not len(found.size):
            raise _no_design(setting, scheme, sizes)

    ranked = []
    for group in (alone, found) if sizes[0] == 1 else (found,):
        scores = scores_of(setting, group)
        ranked += [(scores[row], group.protocol(row)) for row in np.argsort(scores, kind="stable")[:OPTIONS_SHOWN]]
    protocols = [protocol for _, protocol in sorted(ranked, key=lambda pair: pair[0])[:OPTIONS_SHOWN]]
    names = [name_of(protocol, scheme) for protocol in protocols]
    limit = dilution_limit(setting, scheme, sizes, found)
    absent: dict[str, Absence] = {} if len(found.size) else {scheme: why_none(setting, scheme, sizes)}
    return ScreeningPlan(setting, setting.assay, protocols, names, scheme, {scheme: found}, limit, absent)


def given_protocol(setting: Setting, protocol: Protocol, assay: Assay | Sequence[Assay]) -> ScreeningPlan:
    if setting.is_diluted and protocol.size > LARGEST_DILUTED:
        cause = f"With {mention('dilution')}, screening is worked out for pools of up to {LARGEST_DILUTED:,}."
        raise InputError(cause, "protocol", "Use smaller pools.")
    return ScreeningPlan(replace(setting, by_finds=setting.is_diluted), assay, [protocol], [protocol.scheme])
