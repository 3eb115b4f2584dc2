"""Numbers as the page takes them, with their unit beside the field, and as the commands do."""

import re

from poolwise.api.options.declaring import Option
from poolwise.api.options.parsing import DECIMAL_COMMA
from poolwise.api.options.typed_lists import has_thousands_shape
from poolwise.api.options.units import CHANCE, PERCENT, RISK
from poolwise.errors import InputError, mention, quoted
from poolwise.tables.parsing import cells

_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")


def _pieces(text: str) -> list[str]:
    """The numbers of a range or a list, with the marks between them."""
    parts = re.split(r"(\.\.|, )", text)
    return [piece for part in parts for piece in ([part] if DECIMAL_COMMA.fullmatch(part) else re.split("(,)", part))]


def _amount(piece: str) -> float | None:
    if not _NUMBER.fullmatch(piece):
        return None
    try:
        return cells.number(piece.strip(), "," if "," in piece else ".")
    except ValueError:
        return None


def with_unit(option: Option[object, object], text: str) -> str:
    """A bare number in a field of percentages gets its sign. No field takes a thousands mark.

    A chance, such as a sensitivity or a level, is never meant to be below 1%. There 0.95 can only be 95%.
    """
    if option.unit and has_thousands_shape(text):
        raise InputError(
            f"{mention(option.name)} {quoted(text)} has a comma that may mark thousands, decimals or a list.",
            option.name,
            f"Write {text.replace(',', '')}, or use a dot for decimals, or put a space after each comma of a list.",
        )
    if option.unit not in (PERCENT, CHANCE, RISK):
        return text

    def signed(piece: str) -> str:
        amount = _amount(piece)
        if amount is None:
            return piece
        if (option.unit == CHANCE and amount == 1) or (option.unit == RISK and 0 < amount < 1):
            cause = f"{mention(option.name)} {amount:g} may mean {amount:g}% or {100 * amount:g}%."
            raise InputError(cause, option.name, "Write it with its % sign.")
        return f"{100 * amount:.12g}%" if option.unit == CHANCE and amount < 1 else f"{piece.strip()}%"

    return "".join(map(signed, _pieces(text)))


def in_unit(option: Option[object, object], text: str) -> str:
    """The other way: a config file's 0.05 is 5 in a field of percentages."""
    if option.unit not in (PERCENT, CHANCE, RISK):
        return text

    def shown(piece: str) -> str:
        amount = _amount(piece)
        percentage = piece.strip() if amount is None else f"{100 * amount:.12g}%"
        bare = _amount(percentage.removesuffix("%"))
        needs_its_sign = bare is None or (option.unit != PERCENT and bare <= 1)
        return (piece if amount is None else percentage) if needs_its_sign else percentage.removesuffix("%")

    return "".join(map(shown, _pieces(text)))
