"""What a Ct (or Cq) says of a pool, as instruments and people write it."""

import re
from typing import Any

from poolwise.tables.parsing import cells

MOST_CYCLES = 100
"""No run is longer. A larger number is a code, or has lost its decimal mark."""

# ND is not among these, since it also stands for "not done".
_NO_SIGNAL = frozenset({
    "undetermined", "undet", "undet.", "undetected", "noct", "nocq", "nocp", "noamp", "noamplification", "nosignal",
    "\N{EN DASH}", "\N{EM DASH}", "--",
})  # fmt: skip
# A Ct is under 1,000, so a comma in one is always a decimal mark.
_CT = re.compile(r"(?P<sign>[<>]=?|[≤≥])? ?(?P<cycles>\d+(?:[.,]\d+)?)", re.ASCII)


def ct_meaning(value: Any, cut_off: float) -> str | None:
    """A meaning of `cells.RESULT_WORDS`, or None. A blank or NA has none: it may be no signal, or no run yet.

    >>> [ct_meaning(cell, 35) for cell in ("24,6", 35, 36.9, 0, "No Ct", ">40", ">30", "")]
    ['positive', 'positive', 'negative', 'negative', 'negative', 'negative', None, None]
    """
    text = cells.in_plain_characters(cells.text(value))
    found = _CT.fullmatch(text)
    if found is None:
        word = cells.key(text)
        if word in cells.MISSING:
            return None
        return "negative" if word in _NO_SIGNAL else cells.RESULT_WORDS.get(word)
    cycles = float(found["cycles"].replace(",", "."))
    if cycles > MOST_CYCLES:
        return None
    if found["sign"] is None:
        return "positive" if 0 < cycles <= cut_off else "negative"
    if found["sign"][0] in "<≤":
        return "positive" if 0 < cycles <= cut_off else None
    return "negative" if cycles >= cut_off else None
