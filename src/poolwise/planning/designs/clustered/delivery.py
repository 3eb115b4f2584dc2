"""What a clustered design really delivers: its surveys simulated, and analysed as the user will analyse them."""

from dataclasses import replace

import numpy as np

from poolwise.inference.clusters.method import estimate_means
from poolwise.inference.compare.pairs import pair_blocks
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.planning.designs.clustered.catch import ROUGH_CATCHES, ClusterDesign
from poolwise.planning.designs.clustered.goals import PowerGoal, VarianceGoal
from poolwise.planning.designs.clustered.information import Clusters
from poolwise.planning.designs.clustered.surveys import RUNS, Surveys


class Delivery:
    """Called with a design and a number of clusters, it gives the goal's measures."""

    def __init__(self, goal: PowerGoal | VarianceGoal, method: Method) -> None:
        self._goal, self._method = goal, method
        self._surveys: dict[tuple[Clusters, ClusterDesign], Surveys] = {}
        self._known: dict[tuple[ClusterDesign, int], dict[str, float]] = {}

    def __call__(self, design: ClusterDesign, clusters: int) -> dict[str, float]:
        if (design, clusters) not in self._known:
            if isinstance(self._goal, VarianceGoal):
                found = self._precision(self._goal.worst_case(design.poolings(ROUGH_CATCHES)), design, clusters)
            elif self._goal.between:
                found = {"power": self._power_between(self._goal, design, clusters)}
            else:
                found = {"power": self._power(self._goal, design, clusters)}
            self._known[design, clusters] = found
        return self._known[design, clusters]

    def _of(self, case: Clusters, design: ClusterDesign) -> Surveys:
        if (case, design) not in self._surveys:
            self._surveys[case, design] = Surveys(case, design.poolings())
        return self._surveys[case, design]

    def _precision(self, case: Clusters, design: ClusterDesign, clusters: int) -> dict[str, float]:
        """A survey that caught nothing leaves the whole range open."""
        counts, run = self._of(case, design).drawn(clusters)
        found, truth, bound = estimate_means(counts, self._method), case.prevalence, self._method.bound
        upper = truth if bound == "lower" else np.nan_to_num(found["upper"], nan=1)
        lower = truth if bound == "upper" else np.nan_to_num(found["lower"])
        error = np.nan_to_num(found["estimate"]) - truth
        return {"width": float(np.asarray(upper - lower)[run].mean()), "mse": float((error[run] ** 2).mean())}

    def _power(self, goal: PowerGoal, design: ClusterDesign, clusters: int) -> float:
        counts, run = self._of(goal.clusters, design).drawn(clusters)
        found, threshold = replace(self._method, estimator=None).apply(counts), goal.other.prevalence
        right = found["upper"] < threshold if goal.clusters.prevalence < threshold else found["lower"] > threshold
        return float(right[run].mean())

    def _power_between(self, goal: PowerGoal, design: ClusterDesign, clusters: int) -> float:
        cases = sorted((goal.clusters, goal.other), key=lambda case: -case.prevalence)
        (higher, first), (lower, second) = (self._of(c, design).drawn(clusters, seed) for seed, c in enumerate(cases))
        # Both groups' runs are in order of their positives. Steps of the golden ratio pair them evenly.
        second = second[np.argsort(np.arange(RUNS) * (np.sqrt(5) - 1) / 2 % 1)] + higher.strata
        blocks = pair_blocks(self._method, Counts.joined([higher, lower]), first, second)
        return sum(int(pairs.clearly_greater(goal.z).sum()) for _, pairs in blocks) / RUNS
