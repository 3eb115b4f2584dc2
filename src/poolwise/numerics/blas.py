"""OpenBLAS, which the wheels of NumPy and SciPy each carry, is held to one thread while poolwise works.

The matrices here are small. On a busy machine its threads wait for each other, and a fit takes twice as long.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@cache
def _libraries(has_scipy: bool) -> list[Any]:
    """The search takes milliseconds, so it is made again only once SciPy has loaded its own."""
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(internal_api="openblas").lib_controllers
    # A build on OpenMP has a setting for each thread, which another thread could not put back.
    return [library for library in found if library.threading_layer != "openmp"]


def _set_threads(library: Any, threads: int) -> None:
    library.set_num_threads(threads)
    # Otherwise threadpoolctl would let no other thread change it.
    library.clear_controlling_thread()


class _Hold:
    """The setting is the whole process's, so of calls that overlap, the last to end puts it back."""

    def __init__(self) -> None:
        self._lock, self._calls = threading.Lock(), 0
        self._before: dict[str, tuple[Any, int]] = {}

    def begin(self) -> None:
        libraries = _libraries("scipy.linalg" in sys.modules)
        with self._lock:
            for library in libraries:
                if library.filepath not in self._before:
                    self._before[library.filepath] = library, library.get_num_threads()
                    _set_threads(library, 1)
            self._calls += 1

    def end(self) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                for library, threads in self._before.values():
                    _set_threads(library, threads)
                self._before.clear()


_hold = _Hold()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """It holds the libraries that are loaded by then, and may be nested."""
    # The command line sets this before anything is loaded.
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":
        yield
        return
    _hold.begin()
    try:
        yield
    finally:
        _hold.end()
