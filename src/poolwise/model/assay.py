"""The test applied to a pool.

A pool's exposure x is the sum of its members' hazards, so it is clean with chance exp(-x). With Youden's index
J = Se + Sp - 1, it tests positive with chance

    pi = (1 - Sp) + J (1 - exp(-x))        and so        1 - pi = (1 - Se) + J exp(-x)

With dilution, an infected pool is either found or lost, in the terms of `dilution.retention`:

    pi = (1 - Sp) exp(-x) + Se found       and so        1 - pi = Sp exp(-x) + (1 - Se) found + lost
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.model.accuracy import Doubt, Nodes
from poolwise.model.dilution import Dilution, check_covered, retained_by_infected, retention
from poolwise.model.scale import U_ONE, U_ZERO, hazard, prevalence
from poolwise.numerics.arrays import Floats, Rows
from poolwise.numerics.roots import newton

LARGEST_EXPOSURE = 300.0
"""Exposures are cut to this where a chance divides. exp(-300) is as good as 0, and its square does not underflow."""
LEAST_YOUDEN = 1e-9
"""Below this, it is only rounding that keeps a useless test's index from 0."""

_LEAST_CHANCE = float(np.exp(-LARGEST_EXPOSURE))
# The nodes of a plan's mean over the accuracy: the order for one uncertain figure and for two, and the least weight.
_ORDER_FOR_ONE, _ORDER_FOR_TWO, _LEAST_WEIGHT = 96, 24, 1e-10


class Response(NamedTuple):
    """The chances of each result, both to full relative precision, and the slope d pi / dx.

    `decay` is -pi'' / pi', and `decay_slope` its own derivative. Without dilution they are 1 and 0.
    """

    positive: Floats
    negative: Floats
    slope: Floats
    decay: Floats | float = 1.0
    decay_slope: Floats | float = 0.0

    @property
    def score_weight(self) -> Floats:
        """The score in x of y positives among m pools is this times y - m pi."""
        return self.slope / (self.positive * self.negative)

    @property
    def information(self) -> Floats:
        """Fisher's information about x in one pool: slope^2 / (pi (1 - pi))."""
        return self.slope * self.score_weight


def needs_known_accuracy(
    what: str, remedy: str = "Give each as one number, and try the ends of its range."
) -> InputError:
    return InputError(f"{what} cannot allow for an uncertain sensitivity or specificity.", "sensitivity", remedy)


@dataclass(frozen=True)
class Assay:
    """Sensitivity and specificity, as numbers or as arrays that broadcast against the pools.

    With `doubt` they are the means of its distributions. Such an assay has no one response, and is used by its nodes.
    """

    sensitivity: Any = 1.0
    specificity: Any = 1.0
    dilution: Dilution | None = None
    doubt: Doubt | None = None

    @cached_property
    def perfect(self) -> bool:
        return not self.dilution and bool(np.all(self.sensitivity * self.specificity == 1))

    @cached_property
    def youden(self) -> Any:
        """How much likelier an infected pool is to test positive than a clean one, without dilution."""
        return self.sensitivity - (1 - self.specificity)

    def indexed(self, index: Any) -> "Assay":
        """For some of the pools, or with axes added. A number stands for all."""
        se, sp = (each[index] if np.ndim(each) else each for each in (self.sensitivity, self.specificity))
        return Assay(se, sp, self.dilution, self.doubt) if np.ndim(se) or np.ndim(sp) else self

    @property
    def at_mean(self) -> "Assay":
        """As if the accuracy were known to be its mean."""
        return replace(self, doubt=None) if self.doubt else self

    def at(self, sensitivity: Any, specificity: Any) -> "Assay":
        """With those values known. None keeps this one's."""
        se = self.sensitivity if sensitivity is None else sensitivity
        return Assay(se, self.specificity if specificity is None else specificity, self.dilution)

    def rule(self, order: int) -> tuple[Floats, "Assay"]:
        """Gauss's weights, and an assay of known accuracy whose arrays run over the nodes."""
        nodes = self.doubt.nodes(order) if self.doubt else Nodes(np.ones(1), None, None)
        known = self.at(nodes.sensitivity, nodes.specificity)
        return nodes.weights, known.at(*np.broadcast_arrays(known.sensitivity, known.specificity, nodes.weights)[:2])

    def at_each(self, nodes: Nodes) -> Iterator["Assay"]:
        for node in range(len(nodes.weights)):
            yield self.at(*(None if each is None else each[node] for each in nodes[1:]))

    def averaged(self, function: Callable[["Assay"], Floats]) -> Floats:
        """The mean over the accuracy of something that a known accuracy gives, as a plan's figures are."""
        if not self.doubt:
            return function(self)
        both = self.doubt.sensitivity and self.doubt.specificity
        nodes = self.doubt.nodes(_ORDER_FOR_TWO if both else _ORDER_FOR_ONE, _LEAST_WEIGHT)
        pairs = zip(nodes.weights / nodes.weights.sum(), self.at_each(nodes), strict=True)
        return np.asarray(sum(weight * function(known) for weight, known in pairs))

    def drawn(self, generator: "np.random.Generator", shape: tuple[int, ...]) -> "Assay":
        """With random values for what is uncertain."""
        if not self.doubt:
            return self
        both = self.doubt.sensitivity, self.doubt.specificity
        return self.at(*(each.draw(generator, shape) if each else None for each in both))

    def check_known(self) -> None:
        if self.doubt:
            raise needs_known_accuracy("This method")

    def _excess_over_clean(self, size: Any) -> Floats:
        """Youden's index for one infected member in a pool of that size."""
        assert self.dilution
        return self.sensitivity * self.dilution.retained(size) - (1 - self.specificity)

    @cached_property
    def largest_size(self) -> int | None:
        """Of the pools that the dilution covers, and in which one infected member still counts for something."""
        if not self.dilution:
            return None
        return int(np.count_nonzero(self._excess_over_clean(np.arange(1.0, self.dilution.largest + 1)) > LEAST_YOUDEN))

    def check_sizes(self, size: Any) -> None:
        if not self.dilution or not np.size(size):
            return
        check_covered(self.dilution, np.max(size))
        if (is_lost := self._excess_over_clean(size) <= LEAST_YOUDEN).any():
            raise InputError(
                f"By {mention('dilution')}, a pool of {np.min(np.where(is_lost, size, np.inf)):,.0f} with one infected "
                "member is no likelier to test positive than a clean one.",
                "dilution",
                f"Check it and {mention('specificity')}, or leave such pools out.",
            )

    def by_infected(self, size: int) -> Floats:
        """The chance of a positive result with 0 to `size` infected members, along a last axis."""
        self.check_known()
        retained = retained_by_infected(self.dilution, size) if self.dilution else np.ones(size + 1)
        if_clean, if_infected = np.expand_dims(1 - self.specificity, -1), np.multiply.outer(self.sensitivity, retained)
        return np.where(np.arange(size + 1) == 0, if_clean, if_infected)

    def response(self, size: Any, exposure: Any) -> Response:
        """For pools whose members are alike. The size matters only to dilution."""
        self.check_known()
        if self.dilution:
            return self._diluted_response(self.dilution, size, exposure)
        log_clean = -exposure
        infected, clean = -np.expm1(log_clean), np.exp(log_clean)
        if np.ndim(self.youden) == 0 and self.youden == 1:
            return Response(infected, clean, clean)
        slope = self.youden * clean
        return Response((1 - self.specificity) + self.youden * infected, (1 - self.sensitivity) + slope, slope)

    def _diluted_chances(self, found: Floats, lost: Floats, exposure: Any) -> tuple[Floats, Floats]:
        se, sp, clean = self.sensitivity, self.specificity, np.exp(-np.minimum(exposure, LARGEST_EXPOSURE))
        return (1 - sp) * clean + se * found, sp * clean + (1 - se) * found + lost

    def _diluted_response(self, dilution: Dilution, size: Any, exposure: Any) -> Response:
        found, lost, first, second, third = retention(dilution, size, exposure, derivatives=3)
        se, false_alarm = self.sensitivity, (1 - self.specificity) * np.exp(-np.minimum(exposure, LARGEST_EXPOSURE))
        slope = se * first - false_alarm + _LEAST_CHANCE
        decay = -(se * second + false_alarm) / slope
        decay_slope = decay**2 - (se * third - false_alarm) / slope
        return Response(*self._diluted_chances(found, lost, exposure), slope, decay, decay_slope)

    def saturating_size(self, size: Any) -> Any:
        """What the hazard is multiplied by to say how near a pool is to its greatest chance of a positive result.

        With dilution, the chance goes on rising until every member is infected.
        """
        return np.ones_like(size) if self.dilution else size

    def chances(self, size: Any, t: Any) -> tuple[Floats, Floats]:
        """Of a positive and of a negative result, where each member has the hazard t."""
        exposure = size * t
        if not self.dilution:
            return self.response(size, exposure)[:2]
        self.check_known()
        found, lost = retention(self.dilution, size, exposure)
        return self._diluted_chances(found, lost, exposure)

    def positive_chance(self, prevalence: Any, size: Any) -> Floats:
        return self.chances(size, hazard(prevalence))[0]

    def prevalence(self, positive_chance: Any, size: Any) -> Floats:
        """The inverse of `positive_chance`, cut to [0, 1]."""
        self.check_known()
        infected = np.clip((positive_chance - (1 - self.specificity)) / self.youden, 0, 1)
        infected = np.where(positive_chance >= self.sensitivity, 1.0, infected)
        undiluted = -np.expm1(-hazard(infected) / size)
        return self._diluted_prevalence(positive_chance, size, undiluted) if self.dilution else undiluted

    def _diluted_prevalence(self, positive_chance: Any, size: Any, undiluted: Floats) -> Floats:
        found = np.where(positive_chance >= self.positive_chance(1.0, size), 1.0, undiluted)
        inside = (found > 0) & (found < 1)
        fields = positive_chance, size, self.sensitivity, self.specificity
        chance, size, se, sp = (np.broadcast_to(field, found.shape)[inside] for field in fields)

        def excess(u: Floats, rows: Rows) -> tuple[Floats, Floats]:
            exposure = size[rows] * np.exp(u)
            response = self.at(se[rows], sp[rows]).response(size[rows], exposure)
            return response.positive - chance[rows], response.slope * exposure

        found[inside] = prevalence(newton(excess, U_ZERO, U_ONE, np.log(hazard(found[inside]))))
        return found
