"""The results of the manual's recipes, of the examples in --help, and of options that add columns or tables."""

import contextlib
import functools
import re
import shlex
from pathlib import Path
from unittest import mock

from refresh_docs import PAGES, ROOT, in_example_folder

from poolwise.api.registry import COMMANDS
from poolwise.cli import running
from poolwise.cli.commands import root

_RETESTS = "retests.csv --test-id test --individual-id animal --sensitivity 0.95 --specificity 0.99"
_REGRESSION = "regress survey.csv --formula 'result ~ region + rain' --cluster village"
MORE = [
    "estimate --positives 0 --pools 30 --size 10 --threshold 1% --prior-absent 0.5",
    "estimate --positives 2 --pools 30 --size 10 --threshold 1% --interval exact --estimator mle,firth --bound upper",
    "estimate pools.csv --by zone --date date --totals --like pooledinfrate --history 1 --per 100",
    "estimate pools.csv --by zone --by trap --by species --threshold 0.5 --per 100",
    "compare survey.csv --between region --cluster village --per 100",
    "check --positives 10,12 --pools 100,100 --size 5,50",
    *(f"{_REGRESSION} --show {table}" for table in ("effects", "fitted", "covariance")),
    f"{_REGRESSION} --curve rain --per 100",
    f"regress {_RETESTS} --formula 'result ~ herd' --show individuals",
    "risk --prevalence 1% --pools 20 --size 10 --simulate 50",
    "plan power --prevalence 2% --threshold 1% --size 20",
    "plan detect --prevalence 1% --catch 20 --icc 0.01 --size 10 --periods 2",
    "plan screen --risks risks.csv",
]


def _commands(folder):
    (Path(folder) / "risks.csv").write_text("specimen,risk\na,0.01\nb,0.02\nc,0.3\n")
    for page in PAGES:
        for kind, block in re.findall(r"```(console|toml)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL):
            if kind == "toml":
                (Path(folder) / block.split()[1]).write_text(block)
            for command in re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.MULTILINE):
                yield command.replace("\\\n", " ").rpartition("&&")[2].strip()
    yield from (f"poolwise {entry.name} {example}" for entry in COMMANDS for example in entry.examples)
    yield from (f"poolwise {command}" for command in MORE)


@functools.cache
def recipe_results():
    """By their commands. Those that are not analyses are left out."""
    results = {}
    with in_example_folder() as folder, contextlib.chdir(folder):
        for command in _commands(folder):
            words = [str(ROOT / word) if word.startswith("src/") else word for word in shlex.split(command)[1:]]
            if words[0] not in ("serve", "example", "simulate", "reproduce") and command not in results:
                with mock.patch.object(running, "_show") as show:
                    root(words, standalone_mode=False)
                results[command] = show.call_args.args[0]
    return results
