"""Long loops say how far they are; an interface may listen."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Done = TypeVar("Done")

listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)
_is_worker = ContextVar("is_worker", default=False)

_FEWEST_IN_PARALLEL, _MOST_THREADS = 4, 4


def in_parallel(work: Callable[[Item], Done], items: Sequence[Item], task: str) -> Iterator[Done]:
    """`work` on each item, in order and tracked. NumPy lets go of the GIL, so threads help with many blocks.

    Work within such work is done in turn, since the cores are already taken.
    """
    if len(items) < _FEWEST_IN_PARALLEL or _is_worker.get():
        yield from map(work, track(items, task))
        return
    from concurrent.futures import ThreadPoolExecutor

    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), initializer=_is_worker.set, initargs=(True,))
    try:
        for future in track([threads.submit(work, item) for item in items], task):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def track(items: Sequence[Item], task: str) -> Iterator[Item]:
    """Iterate, telling the listener (task, done, total) before each item and at the end."""
    tell = listener.get() if len(items) > 1 else None
    for done, item in enumerate(items):
        if tell:
            tell(task, done, len(items))
        yield item
    if tell:
        tell(task, len(items), len(items))
