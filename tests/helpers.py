"""What the tests share: the reference tables, other people's data, and the command line."""

import csv
import io
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import poolwise
from poolwise.errors import as_flag

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "tests" / "reference"
FAULTS = ROOT / "tests" / "faults"
DATA = ROOT.parent / "shared" / "data"
CHICAGO = {"size": "NUMBER OF MOSQUITOES", "result": "RESULT"}
BAYESIAN_INTERVALS = ["guarded", "hpd", "equal-tailed"]
ANY_SIZE_INTERVALS = ["skew-score", "bc-skew-score", "score", "likelihood", "wald", "mir", "exact", "mid-p"]


def real_file(pattern):
    """A file from a surveillance programme. Those are not ours to ship, so tests skip without them."""
    found = sorted(DATA.glob(pattern))
    if not found:
        pytest.skip(f"the real data is not at ../shared/data/{pattern}")
    return found[0]


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def reference(name, **only):
    return [row for row in read_rows(REFERENCE / f"{name}.csv") if only.items() <= row.items()]


def counts_of(row, suffix=""):
    names = {"size": "sizes", "pools": "pools", "positives": "positives"}
    return {key: [int(x) for x in row[column + suffix].split()] for key, column in names.items()}


def only(result):
    (row,) = result
    return row


def first(result):
    return next(iter(result))


def sample(positives, pools, size, **options):
    return only(poolwise.estimate(positives=positives, pools=pools, size=size, **options))


def close(expected, rel):
    """Relative closeness alone: pytest's default absolute tolerance would pass any tiny prevalence."""
    return pytest.approx(expected, rel=rel, abs=0)


@contextmanager
def refused(pattern=""):
    """Expect an InputError whose message, as the command line words it, matches the pattern."""
    with pytest.raises(poolwise.InputError) as caught:
        yield caught
    assert re.search(pattern, message := caught.value.worded(as_flag)), message


def cli(*arguments, **settings):
    command = [sys.executable, "-m", "poolwise", *map(str, arguments)]
    environment = os.environ | {"PYTHONWARNINGS": "error", "PYTHONUTF8": "1"}
    if "preexec_fn" in settings:
        # Under a limit on file sizes, Python would cache cut-off bytecode, and later runs would fail on it.
        environment["PYTHONDONTWRITEBYTECODE"] = "1"
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, timeout=120, **settings)


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))
