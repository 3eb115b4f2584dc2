"""Whether polars can be used. Its threads do not survive a fork, and a child that waits for them hangs.

See https://docs.pola.rs/user-guide/misc/multiprocessing/. It starts them with its first query, not on import.
"""

import os
import re
import sys
from contextlib import suppress

from poolwise.errors import InputError

_LINUX_THREADS = "/proc/self/task"
_POLARS_THREAD = re.compile(rb"polars-\d|async-executor")

_had_threads_at_a_fork = False
_threads_are_lost = False


def _polars_has_threads() -> bool:
    """Only Linux names a process's threads. Elsewhere, polars may have started them if it has been imported."""
    if "polars" not in sys.modules:
        return False
    if not os.path.isdir(_LINUX_THREADS):
        return True
    for thread in os.listdir(_LINUX_THREADS):
        # A thread may have ended since it was listed.
        with suppress(OSError), open(f"{_LINUX_THREADS}/{thread}/comm", "rb") as name:
            if _POLARS_THREAD.match(name.read()):
                return True
    return False


def _before_fork() -> None:
    global _had_threads_at_a_fork
    _had_threads_at_a_fork = _had_threads_at_a_fork or _polars_has_threads()


def _in_child() -> None:
    global _threads_are_lost
    _threads_are_lost = _had_threads_at_a_fork


def watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def can_use_polars() -> bool:
    """Where polars is there only for speed, the work is otherwise done without it."""
    return not _threads_are_lost


def need_polars(what: str) -> None:
    if _threads_are_lost:
        raise InputError(
            f"{what} needs polars, which hangs in a process that was forked from one that has used it.",
            remedy='Start the workers with multiprocessing.get_context("spawn").',
        )
