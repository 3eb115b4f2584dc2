"""Ordinary requests on Chicago's 25,295 pools, as whole processes; and one fit on a busy machine."""

import os
import subprocess
import sys

from smoothing import CHICAGO
from tools import ENVIRONMENT, command_line, print_table, time_and_memory

YEAR = "SEASON YEAR"
REQUESTS = {
    "By year and week, clustered by trap": ["estimate", f"--year={YEAR}", "--week=WEEK", "--cluster=TRAP"],
    "By species, with each trap's own": ["estimate", "--by=SPECIES", "--cluster=TRAP", "--per-cluster"],
    "By year and species, clustered, with totals": [
        "estimate", f"--by={YEAR}", "--by=SPECIES", "--cluster=TRAP", "--totals",
        f"--clusters-across={YEAR}=same", "--clusters-across=SPECIES=same",
    ],
    "By year, two levels": ["estimate", f"--by={YEAR}", "--cluster=TRAP", "--cluster=WEEK"],
    "Three levels": ["estimate", "--cluster=TRAP", f"--cluster={YEAR}", "--cluster=WEEK"],
    "Years compared in the same traps": [
        "compare", f"--between={YEAR}", "--cluster=TRAP", f"--clusters-across={YEAR}=same",
    ],
    "Every pair of traps": ["compare", "--between=TRAP"],
    "Years compared, with an uncertain accuracy": [
        "compare", f"--between={YEAR}", "--sensitivity=45/50", "--specificity=98/100",
    ],
}  # fmt: skip

_THREE_LEVELS = """
import sys, time, poolwise
start = time.perf_counter()
poolwise.estimate(sys.argv[1], size="NUMBER OF MOSQUITOES", cluster=["TRAP_TYPE", "TRAP", "SEASON YEAR"])
print(time.perf_counter() - start)
"""


def requests():
    for name, (command, *options) in REQUESTS.items():
        line = command_line(command, CHICAGO, "--size=NUMBER OF MOSQUITOES", "--result=RESULT", *options)
        yield name, *sorted(time_and_memory(line) for _ in range(3))[1]


def seconds_from_python(**variables):
    environment = {name: value for name, value in ENVIRONMENT.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", _THREE_LEVELS, CHICAGO]
    return float(subprocess.run(command, env=environment | variables, check=True, capture_output=True).stdout)


def on_a_busy_machine():
    """Half the cores are kept busy. The two kinds of run take turns, and the quickest of each counts."""
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(max(os.cpu_count() // 2, 1))]
    try:
        times = [(seconds_from_python(), seconds_from_python(OPENBLAS_NUM_THREADS="1")) for _ in range(3)]
    finally:
        for process in busy:
            process.kill()
            process.wait()
    as_it_comes, with_the_variable = map(min, zip(*times, strict=True))
    yield "Three levels, from Python", as_it_comes, with_the_variable, as_it_comes / with_the_variable


def main(folder):
    print_table("Chicago", ["Whole process", "Seconds", "Peak MB"], requests())
    header = ["Half the cores taken", "Seconds", "With OPENBLAS_NUM_THREADS=1", "Ratio"]
    print_table("A busy machine", header, on_a_busy_machine())
