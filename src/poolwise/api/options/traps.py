"""The table of trap catches."""

from typing import Literal, TypeAlias, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, Repeated, Tables, choice
from poolwise.api.options.inputs import Names, Number, Pairs, Table
from poolwise.errors import mention
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import Filter

Repeats: TypeAlias = Literal["add", "once"]

SHARED_COLUMN = (
    f"a {mention('by')}, {mention('date')}, {mention('species')}, {mention('where')} or {mention('on')} column"
)
_EFFORT = parse.column_or(parse.positive)


class TrapOptions(Options, section="Trap rows and effort"):
    traps: Tables[Table, Table] = Tables(
        "FILE", "Your table of trap catches",
        "The table of trap catches, if they are not in the pool table.", section="",
    )  # fmt: skip
    species: Option[str, str | None] = Option(
        parse.name, "COL", "Species", "The column of species. Without it, the species are merged first.",
        column_of="data", section="",
    )  # fmt: skip
    catch: Repeated[Pairs, tuple[str | None, str]] = Repeated(
        parse.catch_column, "COL", "Catch", "The column of catches (default: catch), or SPECIES=COL for each species.",
        column_of="traps", usual_column="catch", section="",
    )  # fmt: skip
    visit: Repeated[Names, str] = Repeated(
        parse.name, "COL", "One setting of a trap", "A column that helps to identify one setting of a trap.",
        column_of="traps", section="",
    )  # fmt: skip
    nights: Option[Number, Field | None] = Option(
        _EFFORT, "COL|N", "Nights for each setting", "The nights for which a trap was set (default: 1).",
        column_of="traps", or_number=True,
    )  # fmt: skip
    trap_count: Option[Number, Field | None] = Option(
        _EFFORT, "COL|N", "Traps for each setting", "The traps set at one visit (default: 1).",
        column_of="traps", or_number=True,
    )  # fmt: skip
    traps_where: Repeated[Pairs, Filter] = Repeated(
        parse.row_filter, "COL=A,B", "Keep only trap rows where", "Keep only these rows of the trap table."
    )
    catch_where: Repeated[Pairs, Filter] = Repeated(
        parse.row_filter, "COL=A,B", "Count as catch only rows where",
        "Count only these rows as catch; the others keep their effort.",
    )  # fmt: skip
    repeats: Option[Repeats, Repeats | None] = choice(
        get_args(Repeats), "NAME", "Repeated trap rows",
        "add or once: trap rows that repeat a visit, species and catch.",
        choices={"add": "add them up", "once": "count them once"},
    )  # fmt: skip
    traps_column: Repeated[Pairs, tuple[str, str]] = Repeated(
        parse.renaming, "COL=NAME", "Renamed columns", f"The trap table's name for {SHARED_COLUMN}."
    )
    traps_sheet: Repeated[Names | int, str] = Repeated(
        parse.name, "NAME", "Trap sheet", "The trap workbook's sheet.",
        needs=("traps",), sheet_of="traps", section="",
    )  # fmt: skip
    traps_encoding: Option[str, str | None] = Option(
        parse.name, "NAME", "Trap file's encoding", "The trap file's encoding.", needs=("traps",)
    )
