"""Each command through Python, the command line and the page, on a tiny, a usual and a tenfold input."""

import io
from urllib.parse import urlencode

import polars as pl
from tools import command_line, made_up_survey, print_table, run, seconds

import poolwise
from poolwise.web.app import create_app

BASE = "http://127.0.0.1:8765"
VILLAGES = (6, 250, 2500)
FILE_JOBS = [
    ("estimate", {"by": "site"}, True),
    ("estimate", {"cluster": "site"}, True),
    ("compare", {"between": "village", "reference": "0"}, True),
    ("vector-index", {"by": "village", "catch": "size", "visit": "site"}, True),
    ("check", {"by": "region"}, False),
    ("regress", {"formula": "result ~ region + x"}, False),
]
TYPED_JOBS = [
    ("estimate", "/calculator", [{"positives": n // 8, "pools": n, "size": 10} for n in (8, 200, 2000)]),
    ("risk", None, [{"prevalence": "0.005,0.01,0.02", "pools": n, "size": "10,50"} for n in (8, 200, 2000)]),
    (
        "plan precision",
        "/plan/precision",
        [{"prevalence": 0.01, "width": w, "cost_individual": 0.1} for w in (0.03, 0.005, 0.0016)],
    ),
    ("plan power", None, [{"prevalence": p, "threshold": 0.01} for p in (0.001, 0.007, 0.009)]),
    ("plan detect", "/plan/detect", [{"prevalence": p} for p in (0.01, 0.0001, 0.00001)]),
    ("plan accept", "/plan/accept", [{"good": 0.001, "bad": p} for p in (0.02, 0.002, 0.0013)]),
    ("plan screen", None, [{"prevalence": 0.001, "max_size": n} for n in (10, 100, 1000)]),
    ("plan prior", None, [{"prevalence": "0.002..0.02", "pools": n, "size": 10} for n in (8, 200, 2000)]),
]


def timings(command, keywords, client, address):
    *home, name = command.replace("-", "_").split()
    function = getattr(poolwise.plan if home else poolwise, name)
    flags = [
        word
        for key, value in keywords.items()
        for word in ([value] if key == "data" else [f"--{key.replace('_', '-')}", value])
    ]

    def page():
        assert client.get(address, base_url=BASE).status_code == 200

    works = [lambda: function(**keywords), lambda: run(command_line(*command.split(), *flags)), page]
    return [f"{1000 * seconds(work, 0.2):,.0f}" for work in works[: 3 if address else 2]]


def row(name, measured):
    return name, *(" / ".join(times) for times in zip(*measured, strict=True)), *[""] * (3 - len(measured[0]))


def rows(folder):
    client, inputs = create_app(8765).test_client(), []
    for villages in VILLAGES:
        pools = made_up_survey(villages, 4, 25, seed=7)
        traps = pools.group_by("village", "site").agg(pl.sum("size"))
        paths = {"data": folder / f"pools{villages}.csv", "traps": folder / f"traps{villages}.csv"}
        pools.write_csv(paths["data"])
        traps.write_csv(paths["traps"])
        files = {f"{name}_file": (io.BytesIO(path.read_bytes()), path.name) for name, path in paths.items()}
        inputs.append((paths, client.post("/upload", base_url=BASE, data=files).location))
    for command, options, on_page in FILE_JOBS:
        form = "&" + urlencode(options | {"task": command, "size": "size", "result": "result", "run": 1})
        wanted = ("data", "traps") if command == "vector-index" else ("data",)
        measured = [
            timings(command, {name: paths[name] for name in wanted} | options, client, on_page and link + form)
            for paths, link in inputs
        ]
        yield row(f"`{command} --{next(iter(options))}`", measured)
    for command, address, sizes in TYPED_JOBS:
        yield row(
            f"`{command}`",
            [timings(command, options, client, address and f"{address}?{urlencode(options)}") for options in sizes],
        )


def main(folder, only=""):
    print_table(
        "Each interface", ["ms: tiny / usual / tenfold", "Python", "Command line", "Page, with its plot"], rows(folder)
    )
