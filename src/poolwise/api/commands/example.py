"""`poolwise example`: the generated tables that ship with poolwise."""

from __future__ import annotations

from importlib import resources
from typing import Annotated

import numpy as np

from poolwise.api.options import parsing as parse
from poolwise.api.registry import Option, command
from poolwise.report.result import Result

TableName = Annotated[str, Option(parse.one_of(("pools", "traps", "survey")), "NAME", "pools, traps or survey.")]


def example_bytes(table: str) -> bytes:
    return (resources.files("poolwise") / "examples" / f"{table}.csv").read_bytes()


@command
def example(*, table: TableName = "pools") -> Result:
    """Give a generated example table, which any command takes as its data.

    pools and traps are two seasons of mosquito surveillance; survey has sites within villages.

    >>> example(table="survey").columns
    ['region', 'village', 'site', 'rain', 'size', 'result']
    """
    rows = np.genfromtxt(example_bytes(table).decode().splitlines(), delimiter=",", names=True, dtype=None)
    columns = {
        name: rows[name] if rows[name].dtype.kind == "i" else rows[name].astype(object)
        for name in rows.dtype.names or ()
    }
    return Result(f"Example {table}", columns, summary="Generated data: none of these results is real.")
