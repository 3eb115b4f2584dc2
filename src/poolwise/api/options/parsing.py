"""Parsers for options. Each takes a flag's text or a Python value, and says what was wrong with either."""

import csv
import math
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from poolwise.errors import MAX_POOLS, MAX_SIZE, InputError, mention, quoted
from poolwise.inference.strata.priors import Beta, DefaultPrior, Jeffreys, PoolBeta, Prior, Smooth
from poolwise.tables.parsing import cells
from poolwise.tables.rows.bounds import COMPARISONS, Bound, Time
from poolwise.tables.rows.filters import Filter
from poolwise.tables.strata.grouping import AsOf, Merge

Parsed = TypeVar("Parsed")
Parser: TypeAlias = Callable[[Any], Parsed]

MEANINGS = {"positive": "positive", "negative": "negative", "skip": "skip these rows"}
"""What a result word may mean."""

_NUMBERS = re.compile(r"[-+.,\s%]*\d[-+.,\d\s%]*([eE][-+]?\d[-+.,\deE\s%]*)?", re.ASCII)
DECIMAL_COMMA = re.compile(r"\d+,\d+ ?%?")
_LEADING_ZERO = re.compile(r"0\d+ ?%?")
_SPACED_DIGITS = re.compile(r"\d\s+\d")
# 2.500 is 2500 in much of the world, and few would write 2.5 that way.
_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d00")
_NO_LIMIT = 1e18
_NEXT_TO_NOTHING = 1e-8
_QUOTED_WITH_A_COMMA = re.compile(r'(^|,) ?"(?:[^",]|"")*+,(?:[^"]|"")*+" ?(,|$)')
_COLUMN = "column:"
_RANGE = re.compile(r"(?P<column>[^=]*)(?P<comparison>[<>]=|[<>](?=[^=<>]*$))(?P<limit>.*)", re.DOTALL)


def checked(option: str, parser: Parser[Parsed], value: Any, form: str | None = "a number") -> Parsed:
    """The parsed value, or an error about the option. `form` is what the value should look like."""
    try:
        return parser(value)
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError) as error:
        problem = error if isinstance(error, ValueError) else f"must be given as {form}"
        raise InputError(f"{mention(option)} {quoted(value)} {problem}.", option) from None


def entries_of(value: Any) -> list[Any]:
    """The entries of a repeatable option, which may be one value, a list or a dict."""
    if isinstance(value, Mapping):
        return list(value.items())
    return [entry for entry in value if entry is not None] if isinstance(value, list | tuple) else [value]


def boundaries(value: Any) -> Any:
    is_file = isinstance(value, str | os.PathLike) or callable(getattr(type(value), "read", None))
    if not (is_file or isinstance(value, Mapping) or hasattr(value, "__geo_interface__")):
        raise ValueError("must be a GeoJSON file, or its contents as a dict")
    return value


def tables_in(value: Any) -> list[Any]:
    """The entries of an option that takes one table or a list of them."""
    return list(value) if isinstance(value, list | tuple) else [value]


def anything(value: Any) -> Any:
    return value


def name(value: Any) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("must be a name")
    return str(value)


def switch(value: Any) -> bool:
    if not isinstance(value, Real | np.bool_) or value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def number(value: Any) -> float:
    if isinstance(value, str):
        try:
            value = cells.number(cells.text(value), "." if "," not in value else None)
        except ValueError:
            raise ValueError("must be a plain number, such as 1000, 0.05 or 5%") from None
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError("must be a number")
    return float(value)


def _is_percentage(value: Any) -> bool:
    return isinstance(value, str) and "%" in unicodedata.normalize("NFKC", value)


def _number_up_to(value: Any, high: float) -> float:
    """A number whose dot cannot be a thousands mark, given how large it may be."""
    x = number(value)
    if isinstance(value, str) and _DOTTED_THOUSANDS.fullmatch(value.strip()) and 1000 * x <= high:
        raise ValueError(f"may have a decimal mark or a thousands mark. Write {x:g} or {1000 * x:.0f}")
    return x


def _amount(item: Parser[Parsed]) -> Parser[Parsed]:
    """For counts, costs and the like, which are no share of anything."""

    def parse(value: Any) -> Parsed:
        if _is_percentage(value):
            raise ValueError("must be a plain number, not a percentage")
        return item(value)

    return parse


def _range_words(low: float, high: float, ends: str, given: float, in_percent: bool) -> str:
    def shown(end: float) -> str:
        return f"{100 * end:,.15g}%" if in_percent else f"{end:,.15g}"

    if given > high >= _NO_LIMIT:
        return "is too large"
    # A least value of next to nothing is only there to keep 0 out.
    least = (
        f"above {shown(0)}"
        if 0 < low < _NEXT_TO_NOTHING and not 0 < given < low
        else f"{'above' if ends[0] == '(' else 'at least'} {shown(low)}"
    )
    most = f" and {'below' if ends[1] == ')' else 'at most'} {shown(high)}" if high < _NO_LIMIT else ""
    return f"must be {least}{most}"


def within(low: float, high: float, ends: str = "[]", hint: str = "") -> Parser[float]:
    """A number in a range. A round bracket in `ends` leaves that end out."""

    def parse(value: Any) -> float:
        x = _number_up_to(value, high)
        if not (low <= x <= high) or (x == low and ends[0] == "(") or (x == high and ends[1] == ")"):
            raise ValueError(
                _range_words(low, high, ends, x, _is_percentage(value)) + ("" if _is_percentage(value) else hint)
            )
        return x

    return parse


def whole(low: int, high: int) -> Parser[int]:
    def parse(value: Any) -> int:
        x = _number_up_to(value, high)
        if not (low <= x <= high and x.is_integer()):
            raise ValueError(f"must be a whole number from {low:,} to {high:,}")
        return int(x)

    return _amount(parse)


def _accepts(item: Parser[Any], *texts: str) -> bool:
    try:
        for text in texts:
            item(text)
    except ValueError:
        return False
    return True


def _check_percent_signs(parts: list[str]) -> None:
    if _is_percentage(parts[-1]) and not all(map(_is_percentage, parts)):
        raise ValueError("has a % that may be meant for every number. Put it on each, with a dot for decimals")


def _list_items(text: str, item: Parser[Any]) -> list[str]:
    """The items of a comma list. Where the comma can only be a decimal mark, as in 0,95, there is one."""
    parts = text.strip().split(",")
    cut_inside_a_number = any(_LEADING_ZERO.fullmatch(part) for part in parts[1:])
    if DECIMAL_COMMA.fullmatch(text.strip()) and _accepts(item, text) and not number(text).is_integer():
        if cut_inside_a_number or not _accepts(item, *parts):
            return [text]
        raise ValueError(f'may be one number or two. Write {".".join(parts)}, or for a list "{", ".join(parts)}"')
    if cut_inside_a_number:
        raise ValueError("has a thousands or decimal mark, but commas here separate a list. Write 10000 or 0.05")
    if any(_SPACED_DIGITS.search(part) for part in parts):
        raise ValueError("may be one number or several. Write a number without spaces, and a list with commas")
    _check_percent_signs(parts)
    return parts


def listed(item: Parser[Parsed]) -> Parser[tuple[Parsed, ...]]:
    """One value or several: a comma list, or any sequence."""

    def parse(value: Any) -> tuple[Parsed, ...]:
        if isinstance(value, Mapping):
            raise ValueError("must be one value or a list")
        if isinstance(value, str):
            items = _list_items(value, item)
        else:
            items = list(value) if hasattr(value, "__len__") else [value]
        if not items:
            raise ValueError("must not be empty")
        return tuple(map(item, items))

    return parse


def column_or(item: Parser[Parsed]) -> Parser[str | tuple[Parsed, ...]]:
    def parse(value: Any) -> str | tuple[Parsed, ...]:
        if isinstance(value, str) and value.startswith(_COLUMN) and not _is_plainly_a_name(value.removeprefix(_COLUMN)):
            return value.removeprefix(_COLUMN)
        return name(value) if isinstance(value, str) and not _NUMBERS.fullmatch(value) else listed(item)(value)

    return parse


def _is_plainly_a_name(text: str) -> bool:
    return not _NUMBERS.fullmatch(re.sub("[/\N{EN DASH}]", "", text))


def as_column(title: str) -> str:
    """For an option that takes a column or a number: a column headed 2024 is written column:2024."""
    return title if _is_plainly_a_name(title) else _COLUMN + title


def one_of(choices: Collection[str]) -> Parser[str]:
    def parse(value: Any) -> str:
        choice = str(value).strip().lower().replace("_", "-")
        if choice not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return choice

    return parse


SHARE_HINT = ": write a share as 0.95 or 95%"
share = within(0, 1, "()", SHARE_HINT)
accuracy = within(0, 1, "(]", SHARE_HINT)
prevalence = within(1e-15, 1, "[)", ": write a prevalence as 0.01 or 1%")
size = whole(1, MAX_SIZE)
size_or_fraction = _amount(within(1, MAX_SIZE))
count = whole(0, MAX_POOLS)
positive = _amount(within(0, _NO_LIMIT, "(]"))
cost = _amount(within(0, _NO_LIMIT))


def level(value: Any) -> float:
    if not 1e-6 <= (chance := share(value)) <= 1 - 1e-10:
        raise ValueError("must be from 0.000001 to 0.9999999999")
    return chance


def rising_range(value: Any, item: Parser[float], example: str) -> tuple[float, float]:
    """One number as a range of no width, or LOW..HIGH."""
    if isinstance(value, str):
        if "..." in value or re.search(r"[\d%]\s*(-|\N{EN DASH}|\N{HORIZONTAL ELLIPSIS}|to)", value):
            raise ValueError(f"must have exactly two dots between the ends of a range, as in {example}")
        value = value.split("..")
        _check_percent_signs(value)
    ends = listed(item)(value)
    if len(ends) > 2 or ends[0] > ends[-1]:
        raise ValueError(f"must be one number, or a rising range such as {example}")
    return ends[0], ends[-1]


def prevalence_range(value: Any) -> tuple[float, float]:
    return rising_range(value, prevalence, "0.1%..2%")


def comma_numbers(text: str) -> list[float]:
    """The numbers after a colon, as in beta:1,100."""
    parts = "".join(text.split()).split(",") if text else []
    if any(_LEADING_ZERO.fullmatch(part) for part in parts[1:]):
        raise ValueError("has a thousands or decimal mark, but commas here separate its numbers. Write 10000 or 0.05")
    return [_number_up_to(part, _NO_LIMIT) for part in parts]


class Threshold(NamedTuple):
    """A percentage is a share whatever the units. Any other number is in the units of `per`."""

    value: float
    is_percentage: bool

    def in_units(self, per: float) -> float:
        return self.value * per if self.is_percentage else self.value


def threshold(value: Any) -> Threshold:
    return Threshold(within(0, _NO_LIMIT, "(]")(value), _is_percentage(value))


def prior(value: Any) -> Prior:
    if isinstance(value, Prior):
        return value
    if hasattr(value, "_as_prior"):  # A Posterior, whose module lies above this one.
        cause = f"{mention('prior')} can be an earlier posterior only in poolwise.posterior, which is for one sample."
        raise InputError(cause, "prior", "Use that, or give the pools of both samples together.")
    kind, _, rest = "".join(str(value).lower().split()).replace("_", "-").partition(":")
    match kind, comma_numbers(rest):
        case "default", []:
            return DefaultPrior()
        case "jeffreys", []:
            return Jeffreys()
        case "learn", []:
            from poolwise.inference.strata.learned_prior import Learn

            return Learn()
        case "smooth", []:
            return Smooth()
        case "beta", [alpha, beta]:
            return Beta(alpha, beta)
        case "pool-beta", [alpha, beta]:
            return PoolBeta(alpha, beta)
        case "pool-beta", [alpha, beta, pool_size]:
            return PoolBeta(alpha, beta, size(pool_size))
    raise ValueError("must be beta:A,B or pool-beta:A,B[,SIZE] or jeffreys or learn or smooth")


def as_of(value: Any) -> AsOf:
    """A day in any spelling that has one reading, a week, a month or a year."""
    from poolwise.tables.parsing.dates import readings
    from poolwise.tables.parsing.periods import NO_YEAR, Period
    from poolwise.tables.parsing.weeks import FIRST_YEAR, LAST_YEAR, written_period

    text = cells.text(value)
    if found := written_period(text):
        return AsOf(found[1], found[0])
    if text.isdecimal() and len(text) == 4 and FIRST_YEAR <= int(text) <= LAST_YEAR:
        return AsOf(Period(NO_YEAR, int(text)), "year")
    day = readings(value).sole_day
    if not day or text.isdecimal():
        raise ValueError(
            "must be a day such as 2025-08-14, a week such as 2025-W33, a month such as 2025-08, or a year"
        )
    return AsOf(day)


def _pair(value: Any, form: str, split_last: bool = False) -> tuple[str, Any]:
    """LEFT=RIGHT, or an item of a dict."""
    if isinstance(value, tuple) and len(value) == 2:
        return cells.text(value[0]), value[1]
    left, equals, right = str(value).rpartition("=") if split_last else str(value).partition("=")
    if not equals or not isinstance(value, str):
        raise ValueError(f"must have the form {form}")
    return left, right


def _labels(value: Any) -> tuple[str, ...]:
    if isinstance(value, str):
        # In a list, a label that holds a comma stands in double quotes.
        line = cells.text(value)
        if _QUOTED_WITH_A_COMMA.search(line):
            return tuple(next(csv.reader([line], skipinitialspace=True)))
        return tuple(value.split(","))
    return tuple(map(cells.text, value if hasattr(value, "__iter__") else [value]))


def row_filter(value: Any) -> Filter:
    """The first = ends a column's name, so ct=>40 keeps the label >40. A dict's key may end in a comparison."""
    if isinstance(value, tuple) and len(value) == 2 and cells.text(value[0]).endswith(tuple(COMPARISONS)):
        value = cells.text(value[0]) + cells.text(value[1])
    if isinstance(value, str) and (found := _RANGE.fullmatch(value)):
        column, limit = found["column"].strip(), cells.text(found["limit"])
        rule = Filter(column, (limit,), bound=Bound(found["comparison"], _limit(limit)))
    else:
        column, wanted = _pair(value, "COLUMN=A,B or COLUMN!=A or COLUMN>=X")
        rule = Filter(column.removesuffix("!").strip(), _labels(wanted), column.endswith("!"))
    if not rule.column:
        raise ValueError("must start with a column's name, as in species=tarsalis")
    return rule


def _limit(text: str) -> float | Time:
    from poolwise.tables.parsing.dates import readings
    from poolwise.tables.parsing.weeks import written_period

    if cells.is_number(text):
        return _number_up_to(text, _NO_LIMIT)
    if period := written_period(text):
        return period
    day = readings(text).sole_day
    if not day or ":" in text:
        raise ValueError("must end in a number, a day such as 2025-08-14, a week such as 2025-W33 or a month: 2025-08")
    return day


def join_key(value: Any) -> tuple[str, str]:
    """COLUMN, or COLUMN=ITS_NAME_IN_THE_JOINED_TABLE."""
    return renaming(value) if isinstance(value, tuple) or "=" in str(value) else (name(value), name(value))


def result_word(value: Any) -> tuple[str, str]:
    word, meaning = _pair(value, "WORD=positive, WORD=negative or WORD=skip", split_last=True)
    if cells.key(meaning) not in MEANINGS:
        raise ValueError("must end in =positive, =negative or =skip")
    return cells.key(word), cells.key(meaning)


def merge(value: Any) -> Merge:
    new, old = _pair(value, "NEW=OLD,OLD or COLUMN:NEW=OLD,OLD")
    column, _, new = new.rpartition(":")
    return Merge(cells.text(name(new)), _labels(old), column.strip() or None)


def sameness(value: Any) -> tuple[str, bool]:
    """A column, and whether clusters of one name are the same across its strata."""
    text = "=".join(value) if isinstance(value, tuple) else str(value)
    column, _, meaning = text.rpartition("=")
    if not column.strip() or meaning.strip().lower() not in ("same", "different"):
        raise ValueError("must be COLUMN=same or COLUMN=different")
    return column.strip(), meaning.strip().lower() == "same"


def renaming(value: Any) -> tuple[str, str]:
    ours, theirs = _pair(value, "NAME=NAME_IN_TRAP_TABLE")
    return name(ours.strip()), name(theirs).strip()


def catch_column(value: Any) -> tuple[str | None, str]:
    """COLUMN, or SPECIES=COLUMN."""
    return renaming(value) if isinstance(value, tuple) or "=" in str(value) else (None, name(value))
