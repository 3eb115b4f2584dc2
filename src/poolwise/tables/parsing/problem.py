"""What is wrong with a cell."""

from typing import NamedTuple


class Problem(NamedTuple):
    """`cause` continues a sentence that begins with the cell's value. `remedy` is whole sentences."""

    cause: str
    remedy: str = ""
