"""Further tables, in which more columns are looked up."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, Repeated, Side, Tables
from poolwise.api.options.inputs import Names, Pairs, Table


class JoinOptions(Options, section="Joined tables"):
    join: Tables[Table, Table] = Tables(
        "FILE", "Joined tables", "A table in which to look up more columns, such as coordinates or lab results.",
        needs=("data",),
    )  # fmt: skip
    on: Repeated[Pairs, tuple[str, str]] = Repeated(
        parse.join_key, "COL[=COL]", "Key", "A key column, and its name in the joined table if that differs.",
        needs=("join",), hint="The column by which a row is looked up.",
        sides=(Side("Column here", "data"), Side("Column there", "join", blank="the same name")),
    )  # fmt: skip
    join_sheet: Repeated[Names | int, str] = Repeated(
        parse.name, "NAME", "Joined sheets", "The sheet of each joined workbook, in their order.",
        needs=("join",), sheet_of="join",
    )  # fmt: skip
    join_encoding: Option[str, str | None] = Option(
        parse.name, "NAME", "Joined files' encoding", "The encoding of the joined text files.",
        needs=("join",), encoding_of="join",
    )  # fmt: skip
