"""Plans for clustered surveys: for precision, for power and for detection.

The design effect is PoolPoweR's: the variance of the estimated mean, over that from as many independent individuals,
each tested alone.
"""

from dataclasses import dataclass, replace

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.strata.method import Method
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import limit_z
from poolwise.planning.costs import ROUNDING_SLACK
from poolwise.planning.designs.clustered.candidates import Candidate, Candidates
from poolwise.planning.designs.clustered.catch import (
    ROUGH_CATCHES,
    CatchByNumber,
    CatchBySize,
    ClusterDesign,
    FixedPools,
)
from poolwise.planning.designs.clustered.choice import Chooser, Survey
from poolwise.planning.designs.clustered.delivery import Delivery
from poolwise.planning.designs.clustered.goals import DetectionGoal, Goal, PowerGoal, PrecisionGoal
from poolwise.planning.designs.clustered.setting import Setting
from poolwise.planning.designs.detection import USUAL_CONFIDENCE, false_alarm_chance
from poolwise.planning.designs.power.curve import USUAL_POWER
from poolwise.planning.designs.precision import Measure, measure_text
from poolwise.planning.large_sample import variance_per_pool, width_in_errors
from poolwise.planning.ranking import Table


@dataclass(frozen=True)
class ClusteredPlan:
    """The best designs as a table, and the first of them. Without a number of `clusters`, figures are for one.

    `only_nearest` says that there was a choice of designs, and that none reached the usual goal.
    """

    table: Table
    design: ClusterDesign
    clusters: int | None
    setting: Setting
    chooser: Chooser
    only_nearest: bool = False

    @property
    def simulated(self) -> bool:
        return self.chooser.delivery is not None

    @property
    def saturation(self) -> float:
        """The chance that every pool of the survey is infected; 0 while its clusters are not counted."""
        if self.clusters is None:
            return 0.0
        return (1 - self.chooser.goal.model.any_clean(self.design.poolings())) ** self.clusters


def plan_precision(
    setting: Setting,
    prevalences: Floats,
    method: Method,
    measure: Measure,
    *,
    target: float | None,
    clusters: int | None,
    budget: float | None,
    large_sample: bool,
) -> ClusteredPlan:
    """For a target, the cheapest surveys; else the best for the clusters or the budget; else the best value."""
    errors = width_in_errors(method.level, method.bound)
    # Without a target, any variance ranks the designs alike.
    variance = 1.0
    if target:
        variance = target if measure == "mse" else (target / errors) ** 2
    goal = PrecisionGoal(tuple(setting.model(p) for p in prevalences), measure, variance, errors)
    simulate = not large_sample and bool(target or clusters or budget)
    chooser = _chooser(setting, goal, Delivery(goal, method) if simulate else None)
    if target:
        return _reaching(setting, chooser, clusters, insist=True)
    if clusters:
        return _plan(setting, chooser, chooser.best_for_clusters(clusters))
    if budget:
        return _plan(setting, chooser, chooser.best_for_budget(budget))
    best = chooser.best_value()
    table = _table([_design_columns(candidate) | _efficiency_columns(goal, candidate) for candidate in best])
    return ClusteredPlan(table, best[0].design, None, setting, chooser)


def plan_power(
    setting: Setting,
    prevalence: float,
    other: float,
    method: Method,
    *,
    two_groups: bool,
    power: float | None,
    clusters: int | None,
    large_sample: bool,
) -> ClusteredPlan:
    """`other` is the threshold, or the second group's prevalence."""
    midway = setting.model((prevalence + other) / 2) if two_groups else None
    z = limit_z(method.level, method.bound)
    goal = PowerGoal(setting.model(prevalence), setting.model(other), midway, z, power or USUAL_POWER)
    chooser = _chooser(setting, goal, None if large_sample else Delivery(goal, method))
    plan = _reaching(setting, chooser, clusters, insist=power is not None)
    if not two_groups:
        return plan
    # Clusters and pools are counted for one group, but individuals and cost for both.
    return replace(plan, table=plan.table | {name: 2 * plan.table[name] for name in ("individuals", "cost")})


def plan_detection(
    setting: Setting, prevalence: float, *, confidence: float | None, clusters: int | None
) -> ClusteredPlan:
    goal = DetectionGoal(setting.model(prevalence), confidence or USUAL_CONFIDENCE)
    return _reaching(setting, _chooser(setting, goal, None), clusters, insist=confidence is not None)


def _chooser(setting: Setting, goal: Goal, delivery: Delivery | None) -> Chooser:
    space = setting.space(estimates_spread=not isinstance(goal, DetectionGoal))
    candidates = Candidates(space, goal, setting.costs)
    if delivery:
        candidates = replace(candidates, catches=ROUGH_CATCHES)
    return Chooser(candidates, delivery)


def _reaching(setting: Setting, chooser: Chooser, clusters: int | None, insist: bool) -> ClusteredPlan:
    """The cheapest surveys that reach the goal. If none can, the nearest, or with `insist` an error."""
    surveys = chooser.cheapest_for_clusters(clusters) if clusters else chooser.cheapest()
    plan = _plan(setting, chooser, surveys)
    if chooser.shortfall(surveys[0]) <= 1 + ROUNDING_SLACK:
        return plan
    if insist:
        measure, count = chooser.goal.measure, surveys[0].clusters
        raise InputError(
            f"No design of {count:,} {'cluster' if count == 1 else 'clusters'} reaches that: the best has a "
            f"{measure} of {measure_text(measure, plan.table[measure][0], 3)}.",
            measure,
            f"Ask for less, or leave out {mention('clusters')}.",
        )
    return replace(plan, only_nearest=chooser.candidates.space.has_choice)


def _plan(setting: Setting, chooser: Chooser, surveys: list[Survey]) -> ClusteredPlan:
    table = _table([_survey_columns(chooser, survey) for survey in surveys])
    return ClusteredPlan(table, surveys[0].candidate.design, surveys[0].clusters, setting, chooser)


def _table(rows: list[dict[str, float]]) -> Table:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _design_columns(candidate: Candidate) -> dict[str, float]:
    """What a pooling rule leaves to the catch is given as its mean."""
    match candidate.design:
        case FixedPools(pools=pools, size=size):
            return {"pools_per_cluster": pools, "size": size}
        case CatchBySize(periods=periods, size=size):
            return {"pools_per_cluster": candidate.pools, "size": size, "periods": periods}
        case CatchByNumber(periods=periods, pools=pools):
            return {"pools_per_cluster": pools, "size": candidate.individuals / candidate.pools, "periods": periods}


def _efficiency_columns(goal: Goal, candidate: Candidate) -> dict[str, float]:
    model = goal.model
    variance = model.variance(candidate.design.poolings())
    of_one_individual = float(variance_per_pool(model.prevalence, np.ones(1), model.assay)[0])
    return {
        "design_effect": candidate.individuals * variance / of_one_individual,
        "cost_times_variance": candidate.cost * variance,
    }


def _survey_columns(chooser: Chooser, survey: Survey) -> dict[str, float]:
    candidate, clusters, goal = survey.candidate, survey.clusters, chooser.goal
    row = {
        "clusters": clusters,
        **_design_columns(candidate),
        "pools": clusters * candidate.pools,
        "individuals": clusters * candidate.individuals,
        "cost": survey.cost,
        **chooser.achieved(candidate.design, clusters),
    }
    if isinstance(goal, DetectionGoal):
        return row | {"prob_false_alarm": float(false_alarm_chance(row["pools"], goal.model.assay))}
    all_positive = (1 - goal.model.any_negative(candidate.design.poolings())) ** clusters
    return row | {"prob_all_positive": all_positive} | _efficiency_columns(goal, candidate)
