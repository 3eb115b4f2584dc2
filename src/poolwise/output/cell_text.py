"""One value of a table, written for a reader who is no statistician."""

import math
from typing import Any

import numpy as np

from poolwise.output.display import rounded, shown
from poolwise.output.glossary import Form

_LEAST_CHANCE, _LEAST_P_VALUE = 0.001, 0.001
# Beyond these, a number would be a long row of digits.
_LEAST_IN_FULL, _MOST_IN_FULL = 1e-10, 1e12
_EXACT_DIGITS = 7


def is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def number_text(value: float, threshold: float | None = None) -> str:
    """Rounded, but never across the threshold.

    >>> [number_text(x) for x in (-0.4249, 1234.5, 3e-19, math.inf)]
    ['-0.42', '1,234', 'about 0', 'infinity']
    """
    size, sign = abs(value), "-" if value < 0 else ""
    if math.isinf(size):
        return f"{sign}infinity"
    if 0 < size < _LEAST_IN_FULL:
        return "about 0"
    return sign + (shown(float(size), 2) if size > _MOST_IN_FULL else rounded(float(size), threshold))


def share_text(share: float) -> str:
    """A percentage with no exponent. One just short of 100% is not rounded up to it.

    >>> [share_text(x) for x in (0.0123456, 2e-7, 0.99996, 1.0)]
    ['1.23%', '0.00002%', '99.996%', '100%']
    """
    if 0 < abs(share) < _LEAST_IN_FULL:
        return "about 0%"
    digits = 3
    while share < 1 and float(f"{share:.{digits}g}") == 1:
        digits += 1
    return np.format_float_positional(100 * share, digits, fractional=False, trim="-") + "%"


def chance_text(chance: float) -> str:
    """It never claims certainty.

    >>> [chance_text(x) for x in (7.8e-48, 0.0831, 0.95, 1.0)]
    ['under 0.1%', '8.3%', '95.0%', 'over 99.9%']
    """
    if chance < _LEAST_CHANCE:
        return f"under {_LEAST_CHANCE:.1%}"
    return f"over {1 - _LEAST_CHANCE:.1%}" if chance > 1 - _LEAST_CHANCE else f"{chance:.1%}"


def p_value_text(p_value: float) -> str:
    return f"below {_LEAST_P_VALUE}" if p_value < _LEAST_P_VALUE else f"{p_value:.3f}"


def p_words(p_value: float) -> str:
    """For a sentence."""
    return f"p {p_value_text(p_value)}" if p_value < _LEAST_P_VALUE else f"p = {shown(float(p_value), 2)}"


def cell_text(value: Any, form: Form, threshold: float | None = None) -> str:
    if is_blank(value):
        return ""
    if not isinstance(value, int | float):
        return str(value)
    match form:
        case Form.TEXT | Form.EXACT | Form.CODE:
            return shown(value, _EXACT_DIGITS)
        case Form.COUNT if float(value).is_integer():
            return f"{value:,.0f}"
        case Form.SCORE:
            return shown(value)
        case Form.SHARE:
            return share_text(value)
        case Form.CHANCE:
            return chance_text(value)
        case Form.P_VALUE:
            return p_value_text(value)
    return number_text(value, threshold)
