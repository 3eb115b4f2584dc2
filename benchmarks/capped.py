"""One command as a whole process, under a cap on its processor time and its memory."""

import os
import resource
import signal
import subprocess
import tempfile
from typing import NamedTuple

from tools import ENVIRONMENT, command_line

REFUSED = 2
GIGABYTE = 10**9
# Threads that wait for work would count as time, and their stacks as memory.
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}


class Run(NamedTuple):
    """`seconds` are the processor's, which other work on the machine changes little."""

    seconds: float
    megabytes: float
    outcome: str
    message: str


def capped(arguments, folder, seconds, gigabytes=4):
    """The outcome is `answered`, `refused`, `out of time` or `crashed`."""

    def set_caps():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes * GIGABYTE, gigabytes * GIGABYTE))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            command_line(*map(str, arguments)),
            cwd=folder,
            env=ENVIRONMENT | ONE_THREAD,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=set_caps,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        lines = errors.read().strip().splitlines()
    outcomes = {0: "answered", REFUSED: "refused", -signal.SIGXCPU: "out of time"}
    outcome = outcomes.get(process.returncode, "crashed")
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, outcome, lines[-1] if lines else "")
