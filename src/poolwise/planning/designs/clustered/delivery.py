"""What a clustered design really delivers: its surveys simulated, and analysed as the user will analyse them."""

from dataclasses import replace

import numpy as np

from poolwise.inference.clusters.method import estimate_means
from poolwise.inference.compare.pairs import pair_blocks
from poolwise.inference.strata.estimators import MEDIAN, MODE
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Ints
from poolwise.planning.designs.clustered.catch import ROUGH_CATCHES, ClusterDesign
from poolwise.planning.designs.clustered.goals import PowerGoal, PrecisionGoal
from poolwise.planning.designs.clustered.information import ClusterModel
from poolwise.planning.designs.clustered.surveys import RUNS, Surveys

_GOLDEN_RATIO = (np.sqrt(5) - 1) / 2


class Delivery:
    """`method` gives the level and the bound. The rest is the default of `estimate`, with or without clusters."""

    def __init__(self, goal: PowerGoal | PrecisionGoal, method: Method) -> None:
        self._goal = goal
        self._method = replace(method, estimator=MODE if goal.model.independent else MEDIAN)
        self._surveys: dict[tuple[ClusterModel, ClusterDesign], Surveys] = {}
        self._known: dict[tuple[ClusterDesign, int], dict[str, float]] = {}

    def achieved(self, design: ClusterDesign, clusters: int) -> dict[str, float]:
        """The goal's measures, as means over the runs."""
        if (design, clusters) not in self._known:
            if isinstance(self._goal, PrecisionGoal):
                found = self._precision(self._goal.worst_model(design.poolings(ROUGH_CATCHES)), design, clusters)
            elif self._goal.midway:
                found = {"power": self._two_group_power(self._goal, design, clusters)}
            else:
                found = {"power": self._threshold_power(self._goal, design, clusters)}
            self._known[design, clusters] = found
        return self._known[design, clusters]

    def _drawn(self, model: ClusterModel, design: ClusterDesign, clusters: int, seed: int = 0) -> tuple[Counts, Ints]:
        if (model, design) not in self._surveys:
            self._surveys[model, design] = Surveys(model, design.poolings())
        return self._surveys[model, design].drawn(clusters, seed)

    def _precision(self, model: ClusterModel, design: ClusterDesign, clusters: int) -> dict[str, float]:
        counts, survey_of_run = self._drawn(model, design, clusters)
        found, truth = estimate_means(counts, self._method), model.prevalence
        # A survey that caught nothing has no limits, and leaves the whole range open.
        upper = truth if self._method.bound == "lower" else np.nan_to_num(found["upper"], nan=1)
        lower = truth if self._method.bound == "upper" else np.nan_to_num(found["lower"], nan=0)
        width = np.asarray(upper - lower)
        error = np.nan_to_num(found["estimate"], nan=0) - truth
        return {"width": float(width[survey_of_run].mean()), "mse": float((error[survey_of_run] ** 2).mean())}

    def _threshold_power(self, goal: PowerGoal, design: ClusterDesign, clusters: int) -> float:
        counts, survey_of_run = self._drawn(goal.model, design, clusters)
        limits, threshold = replace(self._method, estimator=None).apply(counts), goal.other.prevalence
        right = limits["upper"] < threshold if goal.model.prevalence < threshold else limits["lower"] > threshold
        return float(right[survey_of_run].mean())

    def _two_group_power(self, goal: PowerGoal, design: ClusterDesign, clusters: int) -> float:
        low_model, high_model = sorted((goal.model, goal.other), key=lambda model: model.prevalence)
        higher, first = self._drawn(high_model, design, clusters, seed=0)
        lower, second = self._drawn(low_model, design, clusters, seed=1)
        # Both groups' runs are in order of their positives. Steps of the golden ratio pair them evenly.
        shuffle = np.argsort((np.arange(RUNS) * _GOLDEN_RATIO) % 1)
        blocks = pair_blocks(self._method, Counts.joined([higher, lower]), first, higher.strata + second[shuffle])
        return sum(int(pairs.clearly_greater(goal.z).sum()) for _, pairs in blocks) / RUNS
