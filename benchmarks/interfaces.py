"""Each command through Python, the command line and the page, on a tiny, a usual and a tenfold input."""

import sys
from pathlib import Path

import polars as pl
from tools import command_line, made_up_survey, print_table, run, seconds

import poolwise
from poolwise.web.tasks import TASKS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from web_helpers import Client

VILLAGES = (6, 250, 2500)
FILE_JOBS = [
    ("estimate", {"by": "site"}),
    ("estimate", {"cluster": "site"}),
    ("compare", {"between": "village", "reference": "0"}),
    ("vector-index", {"by": "village", "catch": "size", "visit": "site"}),
    ("check", {"by": "region"}),
    ("regress", {"formula": "result ~ region + x"}),
]
TYPED_JOBS = [
    ("estimate", [{"positives": n // 8, "pools": n, "size": 10} for n in (8, 200, 2000)]),
    ("risk", [{"prevalence": "0.005,0.01,0.02", "pools": n, "size": "10,50"} for n in (8, 200, 2000)]),
    (
        "plan precision",
        [{"prevalence": 0.01, "width": w, "cost_individual": 0.1} for w in (0.03, 0.005, 0.0016)],
    ),
    ("plan power", [{"prevalence": p, "threshold": 0.01} for p in (0.001, 0.007, 0.009)]),
    ("plan detect", [{"prevalence": p} for p in (0.01, 0.0001, 0.00001)]),
    ("plan accept", [{"good": 0.001, "bad": p} for p in (0.02, 0.002, 0.0013)]),
    ("plan screen", [{"prevalence": 0.001, "max_size": n} for n in (10, 100, 1000)]),
    ("plan prior", [{"prevalence": "0.002..0.02", "pools": n, "size": 10} for n in (8, 200, 2000)]),
]


def timings(command, keywords, client):
    *home, name = command.replace("-", "_").split()
    function = getattr(poolwise.plan if home else poolwise, name)
    flags = [
        word
        for key, value in keywords.items()
        for word in ([value] if key == "data" else [f"--{key.replace('_', '-')}", value])
    ]

    task = TASKS["calculator" if command == "estimate" and "data" not in keywords else command.replace(" ", "-")]
    entries = []
    for key, value in keywords.items():
        is_file = task.options[key].is_file
        entries += [(key, client.upload(value.read_bytes()))] if is_file else task.controls[key].filled(value)

    def page():
        reply = client.run(task.address, entries)
        assert client.get(f"/job/{reply['job']}/figure/0").status_code == 200

    works = [lambda: function(**keywords), lambda: run(command_line(*command.split(), *flags)), page]
    return [f"{1000 * seconds(work, 0.2):,.0f}" for work in works]


def row(name, measured):
    return name, *(" / ".join(times) for times in zip(*measured, strict=True))


def rows(folder):
    client, inputs = Client(), []
    for villages in VILLAGES:
        pools = made_up_survey(villages, 4, 25, seed=7)
        traps = pools.group_by("village", "site").agg(pl.sum("size"))
        inputs.append(paths := {"data": folder / f"pools{villages}.csv", "traps": folder / f"traps{villages}.csv"})
        pools.write_csv(paths["data"])
        traps.write_csv(paths["traps"])
    for command, options in FILE_JOBS:
        wanted = ("data", "traps") if command == "vector-index" else ("data",)
        measured = [timings(command, {name: paths[name] for name in wanted} | options, client) for paths in inputs]
        yield row(f"`{command} --{next(iter(options))}`", measured)
    for command, sizes in TYPED_JOBS:
        yield row(f"`{command}`", [timings(command, options, client) for options in sizes])


def main(folder, only=""):
    print_table(
        "Each interface", ["ms: tiny / usual / tenfold", "Python", "Command line", "Page, with its plot"], rows(folder)
    )
