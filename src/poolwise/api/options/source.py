"""Where the pools are, and how they were tested."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.declaring import Option, Options, Repeated, Side, Tables
from poolwise.api.options.inputs import FilePath, Names, Number, Numbers, Pairs, Table
from poolwise.api.options.joins import JoinOptions
from poolwise.api.options.protocols import RetestOptions
from poolwise.errors import mention
from poolwise.tables.parsing.ct import MOST_CYCLES
from poolwise.tables.rows.fields import Field
from poolwise.tables.rows.filters import Filter

LAYOUTS = "Other layouts of the table"


class ConfigOption(Options):
    config: Option[FilePath, FilePath | None] = Option(
        parse.anything, "FILE.toml", "Config file", "Options to use where none is given here.", is_file=True
    )


class DataOption(Options, kw_only=False):
    data: Tables[Table, Table] = Tables(
        "FILE", "Your table of pools",
        "CSV, TSV, xlsx, xls, ods or Parquet; - is standard input. Several are stacked by column name.",
        hint="CSV or Excel, with a row for each pool. It stays on this computer.",
    )  # fmt: skip


class NeededData(Options, kw_only=False):
    """For a command that takes no typed counts."""

    data: Tables[Table, Table] = DataOption.data.but(required=True)


class SourceOptions(DataOption, JoinOptions, RetestOptions, AssayColumnOptions, section="Filters and labels"):
    size: Option[Numbers, Field | None] = Option(
        parse.column_or(parse.size), "COL|N", "Pool size",
        "Individuals in a pool: a column (default: size) or a number.",
        column_of="data", or_number=True, usual_column="size", section="", unit="individuals",
        hint="How many were in the pool.",
    )  # fmt: skip
    result: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Result", "The column of results (default: result), or one for each target.",
        needs=("data",), column_of="data", usual_column="result", section="",
        hint="Positive or negative. Add a column for each further virus.",
    )  # fmt: skip
    positive_for: Option[str, str | None] = Option(
        parse.name, "COL", "Positive for", "The column that names the targets for which a pool was positive.",
        needs=("data",), column_of="data", section=LAYOUTS,
    )  # fmt: skip
    ct_max: Option[Number, float | None] = Option(
        parse.within(1, MOST_CYCLES), "N", "Highest positive Ct",
        "The result is a Ct: above 0 and up to N is positive.", needs=("data",), unit="cycles", section=LAYOUTS,
    )  # fmt: skip
    positives: Option[Numbers, Field | None] = Option(
        parse.column_or(parse.count), "COL|N", "Positive pools", f"Positive pools, in place of {mention('result')}.",
        column_of="data", or_number=True, unit="pools", section=LAYOUTS,
    )  # fmt: skip
    pools: Option[Numbers, Field | None] = Option(
        parse.column_or(parse.count), "COL|N", "Pools tested", f"Pools tested, with {mention('positives')}.",
        column_of="data", or_number=True, unit="pools", section=LAYOUTS,
    )  # fmt: skip
    individuals: Option[Numbers, Field | None] = Option(
        parse.column_or(parse.count), "COL|N", "Individuals tested",
        f"The total in all of those pools, in place of {mention('size')}.",
        needs=("pools",), column_of="data", or_number=True, unit="individuals", section=LAYOUTS,
    )  # fmt: skip
    pool_id: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Pool id", "Rows that share this id are one pool; several columns make one id.",
        needs=("data",), column_of="data", section=LAYOUTS,
    )  # fmt: skip
    label: Repeated[Pairs, tuple[str, str]] = Repeated(
        parse.result_word, "WORD=MEANING", "Result words", "Read a result word as positive, negative or skip.",
        needs=("data",), choices=parse.MEANINGS, hint="Say what a word in the column of results means.",
        sides=(Side("Word", labels_of="result", blank="(blank)"), Side("Meaning")),
    )  # fmt: skip
    where: Repeated[Pairs, Filter] = Repeated(
        parse.row_filter, "COL=A,B", "Keep only rows where",
        "Keep only these rows. COL!=A drops rows; COL>=X (or >, <, <=) bounds a number or date.",
        needs=("data",), filters="data", hint="A row must pass every line.",
    )  # fmt: skip
    allow_dependent: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Columns that may follow the result",
        "Use this column although it follows the result, divides an individual's tests, or looks like retested ids.",
        needs=("data",), column_of="data",
    )  # fmt: skip
    sheet: Repeated[Names | int, str] = Repeated(
        parse.name, "NAME", "Sheet", "A workbook's sheet (default: the one with the named columns).",
        needs=("data",), sheet_of="data", section="", hint="The sheet that holds the pools.",
    )  # fmt: skip
    encoding: Option[str, str | None] = Option(
        parse.name, "NAME", "Encoding", "A text file's encoding, if not UTF-8, UTF-16 or Windows-1252.",
        needs=("data",), encoding_of="data", section=LAYOUTS,
        hint="Only if the letters look wrong above: cp1250 or shift_jis, say.",
    )  # fmt: skip

    @property
    def from_totals(self) -> bool:
        return self.individuals is not None
