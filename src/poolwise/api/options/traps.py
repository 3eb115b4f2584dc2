"""The table of trap catches."""

from typing import Literal, TypeAlias, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, Repeated, Side, Tables, choice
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
        "FILE", "Your table of trap catches", "The table of trap catches, if they are not in the pool table.",
        section="",
        hint="The catch of each trap and night, for the vector index. Leave it out if the pool table has them.",
    )  # fmt: skip
    species: Option[str, str | None] = Option(
        parse.name, "COL", "Species", "The column of species. Without it, the species are merged first.",
        column_of="data", section="", divides=True,
    )  # fmt: skip
    catch: Repeated[Pairs, tuple[str | None, str]] = Repeated(
        parse.catch_column, "COL", "Catch", "The column of catches (default: catch), or SPECIES=COL for each species.",
        column_of="traps", usual_column="catch", section="",
        hint="How many were caught. With a column for each species, say which is which.",
        sides=(Side("Species", labels_of="species", blank="all species"), Side("Column", "traps")),
    )  # fmt: skip
    visit: Repeated[Names, str] = Repeated(
        parse.name, "COL", "One setting of a trap", "A column that helps to identify one setting of a trap.",
        column_of="traps", section="", hint="The columns that together tell one trap on one night from any other.",
    )  # fmt: skip
    nights: Option[Number, Field | None] = Option(
        _EFFORT, "COL|N", "Nights for each setting", "The nights for which a trap was set (default: 1).",
        column_of="traps", or_number=True, unit="nights",
    )  # fmt: skip
    trap_count: Option[Number, Field | None] = Option(
        _EFFORT, "COL|N", "Traps for each setting", "The traps set at one visit (default: 1).",
        column_of="traps", or_number=True, unit="traps",
    )  # fmt: skip
    traps_where: Repeated[Pairs, Filter] = Repeated(
        parse.row_filter, "COL=A,B", "Keep only trap rows where", "Keep only these rows of the trap table.",
        filters="traps", hint="Such as working traps of one type. The other rows count for nothing.",
    )  # fmt: skip
    catch_where: Repeated[Pairs, Filter] = Repeated(
        parse.row_filter, "COL=A,B", "Count as catch only rows where",
        "Count only these rows as catch; the others keep their effort.",
        filters="traps", hint="Such as females. The other rows still count as nights of trapping.",
    )  # fmt: skip
    repeats: Option[Repeats, Repeats | None] = choice(
        get_args(Repeats), "NAME", "Repeated trap rows",
        "add or once: trap rows that repeat a visit, species and catch.",
        choices={"add": "add them up", "once": "count them once"},
        hint="For trap rows that repeat a visit, a species and its catch.",
    )  # fmt: skip
    traps_column: Repeated[Pairs, tuple[str, str]] = Repeated(
        parse.renaming, "COL=NAME", "Renamed columns", f"The trap table's name for {SHARED_COLUMN}.",
        hint="A column that the two tables name differently.",
        sides=(Side("In the pool table", "data"), Side("In the trap table", "traps")),
    )  # fmt: skip
    traps_sheet: Repeated[Names | int, str] = Repeated(
        parse.name, "NAME", "Trap sheet", "The trap workbook's sheet.",
        needs=("traps",), sheet_of="traps", section="",
    )  # fmt: skip
    traps_encoding: Option[str, str | None] = Option(
        parse.name, "NAME", "Trap file's encoding", "The trap file's encoding.", needs=("traps",), encoding_of="traps"
    )
