"""What a column of a result is. A command declares it, so that no table, plot or file has to guess."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias


class Role(Enum):
    STRATUM = auto()
    TIME = auto()
    """A stratum column whose labels tell time."""
    PLACE = auto()
    COUNT = auto()
    SAMPLE_SIZE = auto()
    """The count of individuals tested, by which a plot ranks its strata."""
    ESTIMATE = auto()
    LOWER = auto()
    UPPER = auto()
    HISTORY = auto()
    """An estimate's usual value in earlier years."""
    VERDICT = auto()
    NOTE = auto()
    """Left out of a printed table if no row has one."""
    SETTING = auto()
    """Stated once, below a printed table, if all rows agree."""
    SCALE = auto()
    """The setting that says per how many individuals the estimates are. A scale of 1 goes without saying."""
    SERIES = auto()
    """Estimates in a column that is named after a user's label."""
    VALUE = auto()
    """Anything else, and any column whose role is not declared."""


@dataclass(frozen=True)
class Meaning:
    """A role, with the column's unit. `of` names the estimate to which a limit or a history belongs."""

    role: Role
    unit: str = ""
    of: str | None = None


Roles: TypeAlias = Mapping[str, Role | Meaning]
"""By the names of the columns."""


def estimate_roles(estimate: str, lower: str = "lower", upper: str = "upper", unit: str = "") -> dict[str, Meaning]:
    """The roles of an estimate's column and those of its limits."""
    return {
        estimate: Meaning(Role.ESTIMATE, unit),
        lower: Meaning(Role.LOWER, unit, of=estimate),
        upper: Meaning(Role.UPPER, unit, of=estimate),
    }
