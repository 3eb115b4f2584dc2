"""A result as people read it: rounded cells and a caption. Terminal, notebook and page all start here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolwise.output.roles import Role
from poolwise.output.table import ResultTable, plain_values

BLANK = "(blank)"
"""What a label that is empty is called."""
_DIGITS_OF_A_SETTING, _DIGITS_OF_DEGREES, _DIGITS_OF_A_LEVEL = 6, 7, 8
# From here on, a float no longer holds every digit of a whole number.
_LARGEST_IN_FULL = 1e15


def shown(value: Any, digits: int = 4) -> str:
    """A value as text, with numbers rounded to significant digits.

    >>> [shown(x) for x in (7.31472, 0.0000123456, 123456.7, 0.0, 0.99999, None)]
    ['7.315', '1.235e-05', '123,457', '0', '0.99999', '']
    """
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if 10**digits <= abs(value) < _LARGEST_IN_FULL:
        return f"{value:,.0f}"
    text = f"{value:.{digits}g}"
    if 10**digits <= abs(float(text)) < _LARGEST_IN_FULL:
        return f"{float(text):,.0f}"
    # A chance just short of 1 must not pass for certainty.
    return f"{value:.6g}" if text == "1" and value < 1 else text


def printable(text: str) -> str:
    """Control characters in users' text would otherwise steer the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def percent(share: float, digits: int = 3) -> str:
    text = shown(float(100 * share), digits)
    return f"{100 * share:.10g}%" if text == "100" else f"{text}%"


def level_text(level: float) -> str:
    """An interval's level, as it was asked for."""
    return percent(level, _DIGITS_OF_A_LEVEL)


def rounded(value: float | None, threshold: float | None = None) -> str:
    """For a reader who is no statistician: two digits below 1 and three above, with no exponent.

    More are given where rounding would cross the threshold.

    >>> [rounded(x, 0.75) for x in (0.4249, 0.7, 0.7487, 0.0000123, 9.419, 23.56, 1234.5, 0.0, None)]
    ['0.42', '0.70', '0.749', '0.000012', '9.42', '23.6', '1,234', '0', '']
    """
    if not value or not math.isfinite(value):
        return shown(value)
    decimals = max((1 if value < 1 else 2) - math.floor(math.log10(value)), 0)
    while threshold and (round(value, decimals) >= threshold) != (value >= threshold):
        decimals += 1
    return f"{value:,.{decimals}f}"


def chance(probability: float | None) -> str:
    """A whole percentage, which never claims certainty."""
    if probability is None or math.isnan(probability):
        return ""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"{probability:.0%}"


def counted(count: float, noun: str) -> str:
    plural = {"stratum": "strata"}.get(noun, noun + "s")
    return f"{count:,.0f} {noun if count == 1 else plural}"


def from_to(low: str, high: str) -> str:
    """A range, or one figure if both ends read the same."""
    return low if low == high else f"{low} to {high}"


def first_few(names: Sequence[str], most: int) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


@dataclass(frozen=True)
class Display:
    header: list[str]
    numeric: list[bool]
    columns: list[list[str]]
    caption: str
    hidden_rows: int

    @classmethod
    def of(cls, table: ResultTable, most_rows: int | None = None) -> "Display":
        header, numeric, columns, stated = [], [], [], []
        for name, values in table.values.items():
            role = table.meaning(name).role
            if role in (Role.SETTING, Role.SCALE) and len(set(plain_values(values))) == 1:
                text = shown(plain_values(values[:1])[0], _DIGITS_OF_A_SETTING)
                goes_without_saying = role is Role.SCALE and text == "1"
                if text and not goes_without_saying:
                    stated.append(f"{name} {text}")
            elif role is not Role.NOTE or any(values):
                header.append(name)
                numeric.append(np.issubdtype(values.dtype, np.number))
                digits = _DIGITS_OF_DEGREES if role is Role.PLACE else 4
                columns.append([shown(value, digits) for value in values[:most_rows].tolist()])
        return cls(header, numeric, columns, "; ".join(stated), len(table) - len(columns[0]))

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))
