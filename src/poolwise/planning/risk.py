"""How a method behaves on a design when the true prevalence is p. Each measure is a mean over the outcomes:

    bias      E[estimate - p]             coverage  P(lower <= p <= upper)
    mse       E[(estimate - p)^2]         width     E[upper - lower]

The means are exact sums, or else means over R simulated surveys, with the standard error sqrt(variance / (R - 1)).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats, Ints
from poolwise.planning.outcomes import Outcomes, mixed_sizes, one_size, simulated
from poolwise.planning.ranking import Table
from poolwise.progress import track

MEASURES = ("bias", "mse", "coverage", "width")
# Bounds the memory when one design is tried at many prevalences.
_OUTCOMES_AT_ONCE = 2**20
_MOST_OUTCOMES_A_CASE = 2**15


@dataclass(frozen=True)
class PoolDesign:
    """So many `pools` of each `size`. The sizes are distinct and rising."""

    pools: Floats
    size: Floats

    @classmethod
    def of(cls, pools: Sequence[int], size: Sequence[int]) -> "PoolDesign":
        distinct, which = np.unique(size, return_inverse=True)
        return cls(np.bincount(which, pools).astype(float), distinct.astype(float))

    def __str__(self) -> str:
        return "+".join(f"{pools:.0f}x{size:.0f}" for pools, size in zip(self.pools, self.size, strict=True))


@dataclass(frozen=True)
class Simulation:
    runs: int
    seed: int = 0


@dataclass(frozen=True)
class Risks:
    """One row for each prevalence, design and method, the last changing fastest. `method` is the row's index."""

    cases: Table
    method: Ints
    measures: Table


def mean_squared_error(method: Method, outcomes: Outcomes, prevalence: Floats) -> Floats:
    error = method.point_estimates(outcomes.counts) - prevalence[outcomes.case]
    return outcomes.mean(error**2)


def _moments(methods: Sequence[Method], parts: Iterable[Outcomes], prevalence: Floats) -> Floats:
    """The mean and the mean square of each measure, with the axes (moment, measure, case, method)."""
    total = np.zeros((2, len(MEASURES), len(prevalence), len(methods)))
    for outcomes in parts:
        truth = prevalence[outcomes.case]
        for number, method in enumerate(methods):
            found = method.fitted(outcomes.counts).apply(outcomes.counts)
            error, lower, upper = found["estimate"] - truth, found["lower"], found["upper"]
            covered = np.where((lower <= truth) & (truth <= upper), 1.0, 0.0)
            for measure, values in enumerate((error, error**2, covered, upper - lower)):
                total[0, measure, :, number] += outcomes.mean(values)
                total[1, measure, :, number] += outcomes.mean(values**2)
    return total


def _batches(
    design: PoolDesign, prevalences: Floats, assay: Assay, simulation: Simulation | None
) -> Iterator[tuple[Iterable[Outcomes], Floats]]:
    """The design's outcomes, with the prevalences that they are for."""
    pools, size = design.pools, design.size
    if simulation:
        for truth in prevalences:
            yield simulated(truth, pools, size, assay, simulation.runs, simulation.seed), np.array([truth])
    elif len(size) > 1:
        yield mixed_sizes(prevalences, pools, size, assay), prevalences
    else:
        # Twelve SDs on each side of the mean, where an SD is at most sqrt(pools) / 2, and the tails' allowance.
        outcomes_a_case = min(12 * np.sqrt(pools[0]) + 60, _MOST_OUTCOMES_A_CASE)
        at_once = int(_OUTCOMES_AT_ONCE / outcomes_a_case)
        for start in range(0, len(prevalences), at_once):
            truths = prevalences[start : start + at_once]
            yield [one_size(truths, pools[0], size[0], assay)], truths


def _design_columns(designs: Sequence[PoolDesign]) -> Table:
    """If any design mixes sizes, each is spelled out in place of its size."""
    pools = np.array([int(design.pools.sum()) for design in designs])
    if any(len(design.size) > 1 for design in designs):
        return {"pools": pools, "size": np.array([str(design) for design in designs], dtype=object)}
    return {"pools": pools, "size": np.array([int(design.size[0]) for design in designs])}


def risks(
    methods: Sequence[Method],
    designs: Sequence[PoolDesign],
    prevalences: Floats,
    assay: Assay,
    simulation: Simulation | None = None,
) -> Risks:
    by_design = []
    for design in track(designs, "Designs"):
        batches = _batches(design, prevalences, assay, simulation)
        by_design.append(np.concatenate([_moments(methods, parts, truths) for parts, truths in batches], axis=2))
    mean, mean_square = np.stack(by_design, axis=3).reshape(2, len(MEASURES), -1)

    row_prevalence, row_design, row_method = np.indices((len(prevalences), len(designs), len(methods))).reshape(3, -1)
    cases = {"prevalence": prevalences[row_prevalence]}
    cases |= {name: values[row_design] for name, values in _design_columns(designs).items()}

    means = dict(zip(MEASURES, mean, strict=True))
    # Probabilities can sum to a hair over 1.
    means["coverage"] = np.minimum(means["coverage"], 1)
    measures = {"expectation": cases["prevalence"] + means["bias"]} | means
    if simulation:
        errors = np.sqrt(np.maximum(mean_square - mean**2, 0) / (simulation.runs - 1))
        measures |= {f"{name}_se": error for name, error in zip(MEASURES, errors, strict=True)}
    return Risks(cases, row_method, measures)
