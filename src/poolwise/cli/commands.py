"""The commands, each built on first use from its function's signature."""

import inspect
from collections.abc import Callable
from typing import Any

import click

import poolwise

# Each command's line in the list of commands, and the examples in its help.
COMMANDS: dict[str, tuple[str, list[str]]] = {
    "estimate": (
        "Estimate prevalence, for one sample or by stratum.",
        ["--positives 3 --pools 24 --size 7", "pools.csv --by zone --date date --per 1000 -o rates.xlsx"],
    ),
    "compare": ("Compare the prevalence of groups.", ["pools.csv --between species --per 1000"]),
    "check": ("Check that positivity rises with pool size as it should.", ["pools.csv --by species -o check.png"]),
    "vector-index": (
        "Infected vectors per trap night.",
        ["pools.csv --traps traps.csv --species species --catch catch --visit trap --visit date --by zone"],
    ),
    "regress": (
        "Regress prevalence on covariates.",
        ['survey.csv --formula "result ~ region + rain" --cluster village'],
    ),
    "risk": (
        "The exact bias, MSE and coverage of a method.",
        ["--prevalence 0.005,0.01 --pools 25 --size 10 --estimator mle,mean --prior beta:1,176"],
    ),
    "plan": ("Plan a survey, a lot's test or a prior.", ["detect --prevalence 1% --size 10"]),
    "simulate": (
        "Generate pool data with a known prevalence.",
        ["--prevalence 1% --pools 50 --size 25 --seed 1 -o made.csv"],
    ),
    "reproduce": ("Recompute the tables and figures of Luo's thesis.", ["-o study"]),
    "example": ("Write a generated example table.", ["-o pools.csv", "--table traps -o traps.csv"]),
    "serve": ("Open a page on this computer, for work without code.", ["--port 8765 --no-browser"]),
}
PLANS: dict[str, tuple[str, list[str]]] = {
    "precision": (
        "Pools and size for a width, an MSE or a budget.",
        ["--prevalence 1% --width 0.01 --cost-individual 0.1"],
    ),
    "power": (
        "Power, or pools needed, against a threshold or a second group.",
        ["--prevalence 0.5% --threshold 1% --size 25"],
    ),
    "detect": ("Pools needed to find an infection.", ["--prevalence 0.01 --size 10 --sensitivity 0.9"]),
    "accept": ("A sampling plan for accepting lots.", ["--good 0.0005 --bad 0.005 --size 100"]),
    "screen": ("Two-stage screening to find the positive individuals.", ["--prevalence 0.01"]),
    "prior": ("Choose a Beta prior.", ["--prevalence 0.002..0.02 --pools 25 --size 10", "--guess 0.5% --at-most 2%"]),
}
_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 110}


def _examples(path: str, examples: list[str]) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {path} {example}" for example in examples)


def _built(name: str, function: Callable[..., Any], epilog: str) -> click.Command:
    from poolwise.api.registry import options_of
    from poolwise.cli.running import run
    from poolwise.errors import as_flag

    params: list[click.Parameter] = []
    for keyword, (option, default) in options_of(function).items():
        text = option.help + " Repeatable." * option.repeats + f" Default: {default}." * (default not in (None, False))
        if keyword == "data":
            params.append(click.Argument(["data"], required=False, metavar="[FILE]"))
        elif option.metavar is None:
            params.append(click.Option([as_flag(keyword)], is_flag=True, default=None, help=text))
        else:
            names = ["-o"] * (keyword == "output") + [as_flag(keyword)]
            params.append(click.Option(names, metavar=option.metavar, multiple=True, help=text))
    if name not in ("reproduce", "serve"):
        saved = "Write to .csv, .json, .parquet, .xlsx, .html, .png, .svg or .pdf. Repeatable."
        printed = "Print as table (the default), csv or json."
        params.append(click.Option(["-o", "--output"], metavar="FILE", multiple=True, help=saved))
        params.append(click.Option(["--format"], metavar="NAME", multiple=True, help=printed))
    description = (inspect.getdoc(function) or "").split(">>>")[0]
    return click.Command(name, _HELP, lambda **flags: run(function, flags), params, description, epilog)


class _Commands(click.Group):
    def __init__(self, path: str, table: dict[str, tuple[str, list[str]]], **settings: Any) -> None:
        super().__init__(path.split()[-1], context_settings=_HELP, **settings)
        self._path, self._table = path, table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._table)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, line) for name, (line, _) in self._table.items()])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._table:
            return None
        line, examples = self._table[cmd_name]
        path = f"{self._path} {cmd_name}"
        if cmd_name == "plan":
            return _Commands(path, PLANS, help=line, epilog=_examples(path, examples))
        home = poolwise.plan if self._table is PLANS else poolwise
        return _built(cmd_name, getattr(home, cmd_name.replace("-", "_")), _examples(path, examples))


root = click.version_option(poolwise.__version__)(
    _Commands(
        "poolwise",
        COMMANDS,
        help="Estimate prevalence from pooled (group) tests.",
        epilog=_examples("poolwise estimate", COMMANDS["estimate"][1]),
    )
)
