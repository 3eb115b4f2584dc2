"""What the planner of a clustered survey knows and allows: the model of the clusters, and the designs to try."""

from dataclasses import dataclass
from functools import partial

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Ints
from poolwise.planning.costs import Costs
from poolwise.planning.designs.clustered.candidates import DesignSpace
from poolwise.planning.designs.clustered.catch import Catch, CatchByNumber, CatchBySize, FixedPools, PoolingRule
from poolwise.planning.designs.clustered.information import ClusterModel
from poolwise.planning.designs.clustered.variation import LawName

USUAL_MOST_POOLS, USUAL_MOST_PERIODS = 20, 10
MOST_POOLS_PER_CLUSTER = 1000
# With an ICC below this share of the prevalence, clusters differ by under 0.1% and count as independent.
_NEGLIGIBLE_ICC = 1e-6
# These stand in for periods and sizes that are still to be chosen, in a guess at the pools of a catch.
_TYPICAL_PERIODS, _TYPICAL_SIZE = 3, 10


@dataclass(frozen=True)
class Setting:
    """`sizes` are the pool sizes allowed. `pools` and `periods` are for each cluster, and None if to be chosen."""

    assay: Assay
    costs: Costs
    sizes: Ints
    icc: float = 0.0
    law: LawName = "logit-normal"
    pools: int | None = None
    most_pools: int = USUAL_MOST_POOLS
    catch: Catch | None = None
    pooling: PoolingRule = "max-size"
    periods: int | None = None

    def model(self, prevalence: float) -> ClusterModel:
        icc = self.icc if self.icc >= _NEGLIGIBLE_ICC * prevalence else 0.0
        return ClusterModel(prevalence, icc, self.law, self.assay, self._pools_to_resolve())

    def _pools_to_resolve(self) -> int:
        """About the most pools that a cluster will have."""
        pools = self.pools or self.most_pools
        if self.catch is None:
            return pools
        size = self.sizes[0] if len(self.sizes) == 1 else _TYPICAL_SIZE
        of_the_catch = int(self.catch.over(self.periods or _TYPICAL_PERIODS).mean / size)
        return max(pools, min(of_the_catch, MOST_POOLS_PER_CLUSTER))

    def _pool_range(self, fewest: int) -> tuple[int, int]:
        if self.pools:
            return self.pools, self.pools
        return min(fewest, self.most_pools), self.most_pools

    def _period_range(self, catch: Catch) -> tuple[int, int]:
        if self.periods:
            return self.periods, self.periods
        possible = [periods for periods in range(1, USUAL_MOST_PERIODS + 1) if catch.over(periods).within_limit]
        return 1, max(possible, default=1)

    def space(self, estimates_spread: bool) -> DesignSpace:
        """It takes two pools a cluster to estimate the spread between clusters."""
        size_range = int(self.sizes[0]), int(self.sizes[-1])
        if self.catch is None:
            return DesignSpace(FixedPools, self._pool_range(2 if self.icc and estimates_spread else 1), size_range)
        periods = self._period_range(self.catch)
        if self.pooling == "max-size":
            return DesignSpace(partial(CatchBySize, self.catch), periods, size_range)
        return DesignSpace(partial(CatchByNumber, self.catch, max_size=size_range[1]), periods, self._pool_range(1))
