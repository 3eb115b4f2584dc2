"""The options of a plan for screening."""

from typing import Literal, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, choice
from poolwise.api.options.inputs import Number, Numbers, Table, Whole
from poolwise.api.options.units import CHANCE, NO_UNIT, PERCENT
from poolwise.errors import mention
from poolwise.planning.screening.protocols import Protocol, Scheme, read_protocol

_SCHEMES = (*get_args(Scheme), "best")
_RISKS, _PROTOCOL = ("risks",), ("protocol",)

_SCHEME_WORDS = {
    "best": "rank them all",
    "dorfman": "pools, then singles",
    "three-stage": "three stages",
    "four-stage": "four stages",
    "halving": "halving",
    "array": "rows and columns",
    "array-master": "a master pool, then rows and columns",
}


class SchemeOptions(Options):
    prevalence: Option[Numbers, tuple[float, float] | None] = Option(
        parse.prevalence_range, "P|LOW..HIGH", "Likely prevalence",
        "The likely prevalence, as 1%; or a range, as 0.5%..2%, over which the mean counts.",
        unit=PERCENT, hint="Your best guess, or a range such as 0.5..2.",
    )  # fmt: skip
    scheme: Option[Scheme | Literal["best"], Scheme | Literal["best"] | None] = choice(
        _SCHEMES, "NAME", "Scheme",
        "dorfman (the default), three-stage, four-stage, halving, array or array-master; best ranks them all.",
        hint="How positive pools are followed up.", choices=_SCHEME_WORDS,
    )  # fmt: skip
    min_sensitivity: Option[Number, float | None] = Option(
        parse.accuracy, "P", "Least sensitivity",
        "Each infected specimen must have at least this chance of being found.", unit=CHANCE,
    )  # fmt: skip


class ProtocolOptions(Options, section="A protocol in use"):
    protocol: Option[Whole, Protocol | None] = Option(
        read_protocol, "POOLS", "Protocol",
        "Give the figures of this protocol: pools by stage, as 10, 24/6 or 10/4+3+3; an array, as 8x12; or with a "
        "master pool, 96/8x12.",
    )  # fmt: skip
    stage_sensitivity: Option[Numbers, tuple[float, ...] | None] = Option(
        parse.listed(parse.accuracy), "P,P,...", "Sensitivity at each stage",
        "A sensitivity for each stage, with the single tests last.", needs=_PROTOCOL, unit=CHANCE,
    )  # fmt: skip
    stage_specificity: Option[Numbers, tuple[float, ...] | None] = Option(
        parse.listed(parse.accuracy), "P,P,...", "Specificity at each stage", "A specificity for each stage.",
        needs=_PROTOCOL, unit=CHANCE,
    )  # fmt: skip


class KnownRiskOptions(Options, section="Specimens of known risk"):
    risks: Option[Table, Table] = Option(
        parse.anything, "FILE", "Table of specimens",
        f"Sort these specimens into Dorfman's pools by their risks, in place of {mention('prevalence')}.", is_file=True,
    )  # fmt: skip
    risk_column: Option[str, str | None] = Option(
        parse.name, "COL", "Risk", "The column of each specimen's chance of infection (default: risk).",
        needs=_RISKS, column_of="risks", usual_column="risk",
    )  # fmt: skip
    specimen_id: Option[str, str | None] = Option(
        parse.name, "COL", "Specimen id", "The column of ids (default: specimen, sample or id, if there is one).",
        needs=_RISKS, column_of="risks",
    )  # fmt: skip
    risk_per: Option[Number, float | None] = Option(
        parse.positive, "N", "Risks are out of", "What the risks are out of: 100 for percentages without their sign.",
        needs=_RISKS, unit=NO_UNIT,
    )  # fmt: skip
    risks_sheet: Option[str | int, str | None] = Option(
        parse.name, "NAME", "Sheet of specimens", "The workbook's sheet.", needs=_RISKS, sheet_of="risks"
    )
    risks_encoding: Option[str, str | None] = Option(
        parse.name, "NAME", "Encoding of specimens", "The text file's encoding.", needs=_RISKS, encoding_of="risks"
    )
