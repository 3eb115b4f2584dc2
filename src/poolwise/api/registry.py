"""Every command, for the interfaces to list without loading any. A command's options are declared beside it."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """`name` is as it is typed, and `examples` follow it. A command with a `page_title` is offered on the page."""

    name: str
    summary: str
    examples: tuple[str, ...]
    page_title: str = ""
    prints: bool = True
    """Whether it gives one result, to print or to write with -o."""
    page_lead: str = ""
    """What the page says under its title, where the summary is too terse."""
    page_example: Mapping[str, Any] = {}
    """What the page's example fills in, beside the columns that it suggests. A table is one of the generated ones."""

    @property
    def python_name(self) -> str:
        """Under `poolwise`, as `vector_index` or `plan.detect`."""
        return self.name.replace("-", "_").replace(" ", ".")

    @property
    def function_name(self) -> str:
        return self.python_name.rpartition(".")[2]

    @property
    def module(self) -> str:
        return "poolwise.web.server" if self.name == "serve" else f"poolwise.api.commands.{self.python_name}"

    @property
    def function(self) -> Callable[..., Any]:
        return getattr(import_module(self.module), self.function_name)


COMMANDS = (
    Entry(
        "estimate",
        "Estimate prevalence, for one sample or by stratum.",
        ("--positives 3 --pools 24 --size 7", "pools.csv --by zone --date date --per 1000 -o rates.xlsx"),
        "Prevalence",
        page_lead="What share is infected: overall, or for each place, species or week.",
        page_example={"data": "pools", "by": "zone", "date": "date", "period": "year", "per": 1000, "threshold": 5},
    ),
    Entry(
        "compare",
        "Compare the prevalence of groups.",
        ("pools.csv --between species --per 1000",),
        "Compare groups",
        page_example={"data": "pools", "between": "zone", "per": 1000},
    ),
    Entry(
        "check",
        "Check the effect of pool size, and test for clustering.",
        ("pools.csv --by species -o check.png",),
        "Check the model",
        page_lead="Whether large pools are positive as often as they should be, and whether positives cluster.",
        page_example={"data": "pools", "by": "species"},
    ),
    Entry(
        "vector-index",
        "Infected vectors per trap night.",
        ("pools.csv --traps traps.csv --species species --catch catch --visit trap --visit date --by zone",),
        "Vector index",
        page_example={"data": "pools", "traps": "traps", "by": "zone", "date": "date", "threshold": 0.5},
    ),
    Entry(
        "report",
        "This week's report, with the season, a forecast and a map.",
        ("pools.csv --by zone --date date --threshold 0.5% -o week.html -o week.xlsx",),
        "Weekly report",
        page_example={"data": "seasons", "traps": "season-traps", "threshold": 0.75, "title": "Generated example"},
    ),
    Entry(
        "backtest",
        "Replay past seasons, to see whether smoothing and forecasts help.",
        ("pools.csv --by zone --date date -o backtest.html",),
        "Test the forecasts",
        page_example={"data": "seasons"},
    ),
    Entry(
        "regress",
        "Regress prevalence on covariates.",
        ('survey.csv --formula "result ~ region + rain" --cluster village',),
        "Regression",
        page_lead="How the prevalence depends on other columns, such as the region or the rainfall.",
        page_example={"data": "survey", "formula": "result ~ region + rain", "cluster": "village"},
    ),
    Entry(
        "risk",
        "The exact bias, MSE and coverage of a method.",
        ("--prevalence 0.005,0.01 --pools 25 --size 10 --estimator mle,mean --prior beta:1,176",),
        "Judge a method",
        page_lead="How far off a method is on your design, and how often its interval holds the truth.",
    ),
    Entry(
        "plan precision",
        "Pools and size for a width, an MSE or a budget.",
        ("--prevalence 1% --width 0.01 --cost-individual 0.1",),
        "Estimate a prevalence",
        page_lead="How many pools, of what size, to estimate it as closely as you need. Give one goal.",
    ),
    Entry(
        "plan power",
        "Power, or pools needed, against a threshold or a second group.",
        ("--prevalence 0.5% --threshold 1% --size 25",),
        "Show it is below a threshold",
        page_lead="How many pools it takes to get a clear verdict, or to tell two groups apart.",
    ),
    Entry(
        "plan detect",
        "Pools needed to find an infection.",
        ("--prevalence 0.01 --size 10 --sensitivity 0.9",),
        "Detect an infection",
        page_lead="How many pools it takes to find an infection, if it is there.",
    ),
    Entry(
        "plan accept",
        "A sampling plan for accepting lots, or the risks of one.",
        ("--good 0.0005 --bad 0.005 --size 100", "--pools 10 --size 100 --accept 1 --good 0.05% --bad 0.5%"),
        "Accept or reject a lot",
        page_lead="How many pools to test from a lot, and how many may be positive.",
    ),
    Entry(
        "plan screen",
        "Pools and retests to find the positive individuals.",
        ("--prevalence 1% --scheme best", "--prevalence 1% --protocol 24/6", "--prevalence 0.5%..2% --scheme array"),
        "Find the infected individuals",
    ),
    Entry(
        "plan prior",
        "Choose a Beta prior.",
        ("--prevalence 0.002..0.02 --pools 25 --size 10", "--guess 0.5% --at-most 2%"),
        "Choose a prior",
        page_lead="Turn what you already know of the prevalence into a prior. Give a likely range and a design.",
    ),
    Entry(
        "simulate",
        "Generate pool data with a known prevalence.",
        ("--prevalence 1% --pools 50 --size 25 --seed 1 -o made.csv",),
        "Simulate pools",
    ),
    Entry("reproduce", "Recompute the tables and figures of Luo's thesis.", ("-o study",), prints=False),
    Entry("example", "Write a generated example table.", ("-o pools.csv", "--table traps -o traps.csv")),
    Entry("serve", "Open a page on this computer, for work without code.", ("--port 8765 --no-browser",), prints=False),
)
PLAN = Entry("plan", "Plan a survey, a lot's test or a prior.", ("detect --prevalence 1% --size 10",))
"""The word that the plans' names start with."""
PLANS = tuple(entry for entry in COMMANDS if entry.name.startswith("plan "))
BY_FUNCTION_NAME = {entry.function_name: entry for entry in COMMANDS}
