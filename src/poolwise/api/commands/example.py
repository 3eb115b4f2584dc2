"""`poolwise example`: the generated tables that ship with poolwise."""

from importlib import resources
from typing import Literal, TypeAlias, get_args

import numpy as np

from poolwise.api.command import command
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.output.narrative import example as words
from poolwise.output.result import Result
from poolwise.output.table import ResultTable

TableName: TypeAlias = Literal["pools", "traps", "survey", "seasons", "season-traps", "retests", "mixed"]


class ExampleOptions(Options):
    table: Option[TableName, TableName] = choice(
        get_args(TableName),
        "NAME",
        "Table",
        "pools, traps, survey, seasons, season-traps, retests or mixed.",
        default="pools",
    )


def example_bytes(table: str) -> bytes:
    return (resources.files("poolwise") / "examples" / f"{table}.csv").read_bytes()


@command(ExampleOptions)
def example(options: ExampleOptions) -> Result:
    """Give a generated example table, which any command takes as its data.

    pools and traps are two seasons of mosquito surveillance; survey has sites within villages. seasons and
    season-traps are a programme of five seasons, with coordinates. retests has a row for each test and member, and
    mixed has pools of two age groups.

    >>> example(table="survey").columns
    ['region', 'village', 'site', 'rain', 'size', 'result']
    """
    rows = np.genfromtxt(example_bytes(options.table).decode().splitlines(), delimiter=",", names=True, dtype=None)
    columns = {
        name: rows[name] if rows[name].dtype.kind in "if" else rows[name].astype(object)
        for name in rows.dtype.names or ()
    }
    return Result(words.title(options.table), ResultTable(columns), summary=words.SUMMARY)
