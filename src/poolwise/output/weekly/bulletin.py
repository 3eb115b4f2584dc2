"""The result of `report`, which has a page of its own."""

from dataclasses import dataclass
from typing import ClassVar

from poolwise.output.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Bulletin(Result):
    """`period` names the period with its dates, and `sentences` are the first screen, with `caveats` on what it lacks.

    `disagreements` say where the measured and the smoothed figure differ, and `checks` what the data lack.
    """

    period: str = ""
    sentences: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    disagreements: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    template: ClassVar[str] = "bulletin.html"
