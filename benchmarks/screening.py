"""The search for a screening protocol beside binGroup2's, and the largest plans as whole processes."""

import numpy as np
import polars as pl
from peers import row
from tools import command_line, print_table, r_seconds, run, seconds

from poolwise import plan

ACCURACY = {"sensitivity": 0.95, "specificity": 0.95}
SPECIMENS = 100_000


def peer_rows(only):
    risks = np.sort(np.random.default_rng(1).beta(1, 20, 40)).round(4)
    listed = f"probabilities = c({', '.join(map(str, risks))})"
    three, array = ({"prevalence": 0.01, "scheme": scheme} for scheme in ("three-stage", "array"))
    # The name, the target, poolwise's options, the peer's arguments, and its baseline in seconds.
    for name, target, options, theirs, baseline in (
        ("Three stages, up to 20", "", three | {"max_size": 20}, "'D3', p = 0.01, group.sz = 3:20", 2),
        ("Three stages, up to 40", 1000, three | {"max_size": 40}, "'D3', p = 0.01, group.sz = 3:40", 161),
        ("Array, up to 20 x 20", "", array | {"max_size": 20}, "'A2', p = 0.01, group.sz = 3:20", 17),
        ("40 specimens by risk", "", {"risks": {"risk": risks}}, f"'ID2', {listed}, group.sz = 40", 18),
    ):
        if only in name:
            call = f"OTC1({theirs}, Se = 0.95, Sp = 0.95, obj.fn = 'ET', trace = FALSE, print.time = FALSE)"
            ours = seconds(lambda options=options: plan.screen(**options, **ACCURACY))
            yield row(name, target, "binGroup2", ours, lambda call=call: r_seconds("binGroup2", call), baseline)


def process_rows(folder, only):
    path = folder / "specimens.csv"
    risks = np.random.default_rng(1).beta(0.5, 40, SPECIMENS)
    pl.DataFrame({"specimen": [f"S{number}" for number in range(SPECIMENS)], "risk": risks}).write_csv(path)
    screen, dilution = "screen --prevalence 1% --sensitivity 0.95 --scheme", ["--dilution", "ct:28,4,38"]
    for name, target, arguments in (
        ("Three stages, up to 100", 1, [*screen.split(), "three-stage"]),
        ("Every scheme, up to 100", "", [*screen.split(), "best"]),
        ("Every scheme, with dilution", "", [*screen.split(), "best", *dilution]),
        ("100,000 specimens by risk", 2, ["screen", "--risks", path]),
        ("100,000 specimens, with dilution", "", ["screen", "--risks", path, *dilution]),
        ("Lots at 10% and 20%", 0.5, ["accept", "--good", "10%", "--bad", "20%", "--sensitivity", "0.95"]),
    ):
        if only in name:
            command = command_line("plan", *arguments, "-o", folder / "plan.csv")
            yield name, seconds(lambda command=command: run(command), 2), target


def main(folder, only=""):
    print_table("Screening", ["Work", "Peer", "Peer, s", "poolwise, s", "Ratio", "Target"], peer_rows(only))
    print_table("Screening and lots", ["Whole process", "Seconds", "Target"], process_rows(folder, only))
