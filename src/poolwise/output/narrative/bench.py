"""A screening protocol as steps to follow at the bench."""

from collections import Counter
from collections.abc import Sequence

from poolwise.output.display import counted
from poolwise.planning.screening.protocols import Array, Pool, Protocol


def joined(items: Sequence[str], last: str = "and") -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {last} {items[-1]}"


def _parts(pool: Pool) -> str:
    sizes = Counter(part.size for part in pool.parts or [Pool(1)] * pool.size)
    kinds = [
        f"{counted(count, 'pool')} of {size:,}" if size > 1 else counted(count, "single specimen")
        for size, count in sizes.items()
    ]
    return joined(kinds)


def _splitting(level: Sequence[Pool]) -> str:
    """Pools of one size that are split in different ways are told apart by their place."""
    pools = [pool for pool in level if pool.size > 1]
    ways = dict.fromkeys((pool.size, _parts(pool)) for pool in pools)
    if len(ways) == 1:
        return f"Split each positive pool into {_parts(pools[0])}, and test those."
    if len(ways) == len({pool.size for pool in pools}):
        splits = [f"one of {size:,} into {parts}" for size, parts in ways]
    else:
        splits = [f"number {place} into {_parts(pool)}" for place, pool in enumerate(pools, start=1)]
    return f"Split each positive pool, and test its parts: {'; '.join(splits)}."


def _nested_steps(pool: Pool) -> list[str]:
    if pool.size == 1:
        return ["Test each specimen alone."]
    steps = [f"Test the specimens in pools of {pool.size:,}."]
    steps += map(_splitting, pool.levels()[:-1])
    return [*steps, "Test each member of a positive pool alone."]


def _array_steps(array: Array) -> list[str]:
    grid = f"Lay out {array.specimens:,} specimens in {array.rows} rows and {array.columns} columns"
    if array.master:
        steps = [f"{grid}, and test one pool of them all.", "If it is positive, test a pool of each row and column."]
    else:
        steps = [f"{grid}, and test a pool of each row and column."]
    retests = (
        "Test alone each specimen where a positive row meets a positive column. If only rows or only columns are "
        "positive, test all their members."
    )
    return [*steps, retests]


def bench_steps(protocol: Protocol) -> str:
    steps = _array_steps(protocol) if isinstance(protocol, Array) else _nested_steps(protocol)
    numbered = " ".join(f"({number}) {step}" for number, step in enumerate(steps, start=1))
    return f"{numbered} Report a specimen as positive only if its own test is."
