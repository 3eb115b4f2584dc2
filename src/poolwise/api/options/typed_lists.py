"""Counts typed as lists, whose commas or lengths may mean two things."""

import re
from collections.abc import Mapping
from typing import Any

from poolwise.errors import InputError, mention, quoted

_LISTS = ("positives", "pools", "size", "individuals", "sensitivity", "specificity")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def has_thousands_shape(value: Any) -> bool:
    return isinstance(value, str) and bool(_THOUSANDS.fullmatch(value.strip()))


def check_one_reading(typed: Mapping[str, Any], parsed: Mapping[str, Any]) -> None:
    """Stop unless the counts of one sample, which has no file, can be read in only one way."""
    lists = [name for name in _LISTS if isinstance(parsed.get(name), tuple) and len(parsed[name]) > 1]
    for name in lists:
        if isinstance(typed[name], set | frozenset):
            raise InputError(f"{mention(name)} must be a list: a set has no order to match the others by.", name)
    if "positives" not in lists or not isinstance(typed["positives"], str):
        return
    # One list that cannot be a single number shows that the commas separate lists.
    if all(has_thousands_shape(typed[name]) for name in lists):
        text = typed["positives"].strip()
        raise InputError(
            f"{mention('positives')} {quoted(text)} may be one number or a list.",
            "positives",
            f"For one number, write {text.replace(',', '')}, and the other counts likewise. "
            f'For a list, put a space after each comma: "{text.replace(",", ", ")}".',
        )
    if isinstance(parsed.get("pools"), tuple) and "pools" not in lists:
        (pools,), sizes = parsed["pools"], len(parsed["positives"])
        raise InputError(
            f"{mention('pools', pools)} may be the pools of each size, or of all sizes together.",
            "pools",
            f"Give the pools tested at each size, such as {','.join([str(pools)] * min(sizes, 12))}.",
        )
