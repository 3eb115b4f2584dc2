"""A progress bar on a terminal, once work has gone on long enough to wonder."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from poolwise.progress import listener

_PATIENCE = 0.7


@contextmanager
def progress_bar() -> Iterator[None]:
    if sys.stderr is None or not sys.stderr.isatty():
        yield
        return
    finished = threading.Event()
    state: tuple[str, int, int | None] = ("Working", 0, None)

    def listen(task: str, done: int, total: int) -> None:
        nonlocal state
        state = (task, done, total) if done < total else ("Working", 0, None)

    def draw() -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            while not finished.is_set():
                task, done, total = state
                bar = progress.add_task(task, completed=done, total=total)
                finished.wait(0.2)
                progress.remove_task(bar)

    drawer = threading.Thread(target=draw, daemon=True)
    token = listener.set(listen)
    drawer.start()
    try:
        yield
    finally:
        finished.set()
        drawer.join()
        listener.reset(token)
