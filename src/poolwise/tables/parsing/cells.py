"""What the text of one cell means: a name, a label, a number or a test result."""

import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from poolwise.tables.parsing.problem import Problem

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
PLACEHOLDERS = MISSING | {
    "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?", "none", "nil", "nd", "n.d.", "n.a.", "neg", "negative",
    "notdetected", "undetected", "undetermined", "undet", "noct", "nocq", "novirus", "notapplicable",
}  # fmt: skip
"""What people write where a column does not apply."""

_WORDS = {
    "positive": ("1", "true", "yes", "pos", "positive", "+", "detected", "confirmed"),
    "negative": ("0", "false", "no", "neg", "negative", "-", "\N{MINUS SIGN}", "notdetected"),
    "not tested": (*MISSING, "nottested"),
    "pending": ("pending",),
    "inconclusive": ("inconclusive",),
}
RESULT_WORDS = {word: meaning for meaning, words in _WORDS.items() for word in words}

_INVISIBLE = re.compile("[\0\xad\u200b\ufeff]")
_SPACING = re.compile(r"[\s_\ufeff\u200b]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_NEEDLESS_DECIMALS = re.compile(r"(\d+)[.,]0{1,2}")
_ZONED_MIDNIGHT = re.compile(r" 00:00:00(?:Z|[+-]\d\d:?\d\d)?$")
_DIGITS = re.compile(r"(\d+)")
_PLAIN = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([,.])\d{3}", re.ASCII)
_LARGEST_NUMBER = 1e300
# Numbers within labels are padded to this many digits, so that they sort as text.
_SORTING_DIGITS = 20


class AmbiguousMark(ValueError):
    """A number such as 1,234, where nothing says which mark is the decimal one."""

    def __init__(self, mark: str) -> None:
        self.problem = Problem("may have a decimal mark or a thousands mark", f"Write it without the {mark!r}.")
        super().__init__(self.problem.cause)


def text(value: Any) -> str:
    """A cell as text, with its spacing tidied and a date's midnight dropped. An empty cell is ''."""
    if not isinstance(value, str):
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if isinstance(value, Decimal):
            return format(value.normalize(), "f") if value.is_finite() else text(float(value))
        # NaN and pandas's own blanks are known by how they print: pandas.NA refuses comparison.
        value = "" if value is None else str(value)
        if value in ("nan", "NaT", "<NA>"):
            return ""
    if not value.isprintable():
        value = _INVISIBLE.sub("", value)
    tidy = " ".join((value if value.isascii() else unicodedata.normalize("NFC", value)).split())
    return _ZONED_MIDNIGHT.sub("", tidy) if " 00:00:00" in tidy else tidy


def texts(values: Iterable[Any]) -> list[str]:
    """The `text` of each. Labels can run to millions, and one search shows that they need no tidying, as is usual."""
    values = list(values)
    if set(map(type, values)) == {str}:
        joined = f" {' '.join(values)} "
        if joined.isascii() and joined.isprintable() and "  " not in joined and " 00:00:00" not in joined:
            return values
    return list(map(text, values))


def is_missing(value: Any) -> bool:
    return text(value).casefold() in MISSING


def key(value: Any) -> str:
    """What is left of a name or word when case and spacing are ignored."""
    folded = _SPACING.sub("", unicodedata.normalize("NFKC", text(value))).casefold()
    return without_needless_decimals(folded)


def unaccented(words: str) -> str:
    """Also with full-width letters and the like as plain ones."""
    return words if words.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", words))


def without_needless_decimals(cell: str) -> str:
    """33.0 as 33. Three zeros stay, since 33.000 may be thousands."""
    whole = _NEEDLESS_DECIMALS.fullmatch(cell)
    return whole[1] if whole else cell


def as_lines(labels: Iterable[str]) -> str:
    """A label a line. Labels can run to millions, and are rewritten soonest as one text."""
    return "\n".join([label.replace("\n", " ") for label in labels])


def _with_padded_numbers(labels: list[str]) -> list[str]:
    parts = _DIGITS.split(as_lines(labels).casefold())
    parts[1::2] = [digits.zfill(_SORTING_DIGITS) for digits in parts[1::2]]
    return "".join(parts).split("\n")


def natural_order(labels: list[str]) -> list[int]:
    """The order in which people expect labels: week 9 before week 10."""
    ranks: list[Any]
    try:
        ranks = [float(label.replace(",", ".")) for label in labels]
        if any(map(math.isnan, ranks)):
            raise ValueError
    except ValueError:
        ranks = _with_padded_numbers(labels)
    order = list(range(len(labels)))
    if len(set(ranks)) < len(ranks):
        # Labels of equal rank, such as 1 and 01, stay in alphabetical order.
        order.sort(key=labels.__getitem__)
    return sorted(order, key=ranks.__getitem__)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of a column, if some cell leaves no doubt."""
    for cell in cells:
        for mark in ".,":
            if cell.count(mark) == 1 and not _EITHER.fullmatch(cell) and re.search(rf"\d\{mark}\d+%?$", cell):
                return mark
    return None


def in_plain_characters(cell: str) -> str:
    """With full-width digits and the like as ASCII. A raised digit, as a footnote's mark is, must not join a number."""
    if cell.isascii() or any(unicodedata.category(character) == "No" for character in cell):
        return cell
    return unicodedata.normalize("NFKC", cell)


def _hundredth(percentage: float) -> float:
    """Rounded once, so that 1.1% is just the number that 0.011 is."""
    numerator, denominator = Decimal(repr(percentage)).as_integer_ratio()
    return numerator / (100 * denominator)


def number(cell: str, decimal: str | None = ".") -> float:
    """A number as people write it; NaN if missing. `decimal` settles 1,234 and 1.234, if it is known."""
    cell = in_plain_characters(cell)
    if cell.casefold() in MISSING:
        return float("nan")
    is_percentage = cell.endswith("%")
    if is_percentage:
        cell = cell[:-1].rstrip()
    cell = cell.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    either = _EITHER.fullmatch(cell)
    if either and decimal is None:
        raise AmbiguousMark(either[1])
    is_decimal = either and either[1] == decimal
    if not is_decimal and (grouped := _GROUPED.fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    cell = cell.replace(",", ".")
    if not _PLAIN.fullmatch(cell) or abs(float(cell)) > _LARGEST_NUMBER:
        raise ValueError("is not a number")
    return _hundredth(float(cell)) if is_percentage else float(cell)


def is_number(cell: str) -> bool:
    try:
        return not math.isnan(number(cell.strip()))
    except ValueError:
        return False
