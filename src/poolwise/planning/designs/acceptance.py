"""Lot acceptance: test some pools, and accept the lot if at most so many are positive."""

import numpy as np

from poolwise.errors import InputError
from poolwise.model.assay import Assay
from poolwise.model.scale import normal_quantile
from poolwise.numerics.arrays import Flags, Ints
from poolwise.numerics.binomial import at_least, at_most
from poolwise.numerics.roots import first_true
from poolwise.planning.search import OPTIONS_SHOWN, Costs, Table, close_in, ranked, rows_of

MOST_POOLS = 10**7


def _plan(good: float, bad: float, producer: float, consumer: float) -> tuple[int, int]:
    """The fewest pools, and their acceptance number, for these chances of a positive pool; 0 pools if too many."""
    spread = -normal_quantile(producer) * np.sqrt(good * (1 - good)) - normal_quantile(consumer) * np.sqrt(
        bad * (1 - bad)
    )
    if bad - good < 1e-12 or (rough := (spread / (bad - good)) ** 2) > MOST_POOLS:
        return 0, 0
    # For each acceptance number the consumer's risk sets the pools; the first that suits the producer wins.
    centre = rough * bad + normal_quantile(consumer) * np.sqrt(rough * bad * (1 - bad))
    width = int(20 * np.sqrt(max(centre, 0)) + 40)
    for start in range(max(0, int(centre) - width), MOST_POOLS, width):
        accept = np.arange(start, start + width)

        def safe(pools: Ints, rows: Ints, accept: Ints = accept) -> Flags:
            return at_most(accept[rows], pools, bad) <= consumer

        guess = np.minimum(
            (accept + 1 - normal_quantile(consumer) * np.sqrt((accept + 1) * (1 - bad))) / bad, MOST_POOLS
        )
        pools = first_true(safe, accept + 1, np.full(width, MOST_POOLS), guess.astype(np.int64))
        if (fair := (at_least(accept + 1, pools, good) <= producer) & (pools <= MOST_POOLS)).any():
            return int(pools[fair][0]), int(accept[fair][0])
        if pools[-1] > MOST_POOLS:
            break
    return 0, 0


def acceptance_plans(
    good: float, bad: float, producer: float, consumer: float, assay: Assay, sizes: Ints, costs: Costs
) -> Table:
    def trial(size: Ints) -> Table:
        chances = assay.positive_chance(good, size), assay.positive_chance(bad, size)
        pools, accept = np.array([_plan(a, b, producer, consumer) for a, b in zip(*chances, strict=True)]).T
        return {
            "pools": pools,
            "size": size,
            "accept": accept,
            "individuals": pools * size,
            "cost": np.where(pools > 0, costs.of(pools, size), np.inf),
            "producer_risk": at_least(accept + 1, pools, chances[0]),
            "consumer_risk": at_most(accept, pools, chances[1]),
        }

    table = close_in(trial, "cost", sizes[0], sizes[-1], 300 if bad > 1.5 * good else 20)
    if not (found := table["pools"] > 0).any():
        raise InputError(
            f"No plan of up to {MOST_POOLS:,} pools tells these lots apart. Set --good and --bad further apart, allow "
            "more "
            f"risk, or use pools of about {max(1, round(1.6 / bad)):,}.",
            "bad",
        )
    return rows_of(ranked(rows_of(table, found), "cost", "individuals"), slice(OPTIONS_SHOWN))
