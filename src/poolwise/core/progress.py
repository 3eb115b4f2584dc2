"""Long loops say how far they are; an interface may listen."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def track(items: Sequence[Item], task: str) -> Iterator[Item]:
    """Iterate, telling the listener (task, done, total) before each item and at the end."""
    tell = listener.get() if len(items) > 1 else None
    for done, item in enumerate(items):
        if tell:
            tell(task, done, len(items))
        yield item
    if tell:
        tell(task, len(items), len(items))
