"""One table of a result: columns of values, each with a role."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import listed
from poolwise.output.roles import Meaning, Role, Roles
from poolwise.tables.strata.strata import Strata

if TYPE_CHECKING:
    from poolwise.tables.geography.areas import Areas


@dataclass(frozen=True, eq=False)
class ResultTable:
    """Read-only columns of one length. `roles` may also name columns that only some options add.

    >>> from poolwise.output.roles import estimate_roles
    >>> columns = {"pools": np.array([9]), "rate": np.array([2.0]), "lower": np.array([1.0]), "upper": np.array([5.0])}
    >>> table = ResultTable(columns, {"pools": Role.COUNT, **estimate_roles("rate", unit="per 1,000")})
    >>> table.named(Role.LOWER, of="rate"), table.meaning("rate").unit
    (['lower'], 'per 1,000')

    `with_strata` puts the labels of the rows in front, and sets `strata`. `areas` are the boundaries for its map.
    """

    values: Mapping[str, NDArray[Any]]
    roles: Roles = field(default_factory=dict)
    strata: Strata | None = None
    areas: "Areas | None" = None

    def __post_init__(self) -> None:
        for values in self.values.values():
            values.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come out of a pickle writeable.
        vars(self).update(state)
        self.__post_init__()

    def with_strata(self, strata: Strata) -> "ResultTable":
        """`strata` has one stratum a row. A label column whose name is taken gets a prefix."""
        columns = {}
        for name, column in strata.columns.items():
            while name in self.values or name in columns:
                name = f"stratum_{name}"
            columns[name] = column
        renamed = replace(strata, columns=columns)
        roles = {name: Role.TIME if column.time else Role.STRATUM for name, column in columns.items()}
        labels = renamed.labels()
        if strata.coordinates is not None:
            for name, degrees in zip(("lat", "lon"), strata.coordinates.T, strict=True):
                labels.setdefault(name, degrees)
                roles.setdefault(name, Role.PLACE)
        return replace(self, values={**labels, **self.values}, roles={**self.roles, **roles}, strata=renamed)

    def meaning(self, column: str) -> Meaning:
        declared = self.roles.get(column, Role.VALUE)
        return declared if isinstance(declared, Meaning) else Meaning(declared)

    def named(self, *roles: Role, of: str | None = None) -> list[str]:
        """The columns with one of these roles; given `of`, only those that belong to that estimate."""
        meanings = {name: self.meaning(name) for name in self.values}
        return [name for name, meaning in meanings.items() if meaning.role in roles and of in (None, meaning.of)]

    def limits(self, estimate: str) -> tuple[NDArray[Any], NDArray[Any]]:
        (lower,), (upper,) = self.named(Role.LOWER, of=estimate), self.named(Role.UPPER, of=estimate)
        return self[lower], self[upper]

    @cached_property
    def labels(self) -> list[str]:
        """The columns that say what a row is about."""
        return self.named(Role.STRATUM, Role.TIME)

    @property
    def columns(self) -> list[str]:
        return list(self.values)

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, column: str) -> NDArray[Any]:
        if column not in self.values:
            raise KeyError(f"{column!r} is not one of the columns: {listed(self.values)}")
        return self.values[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.values, row, strict=True)) for row in zip(*self.to_dict().values(), strict=True))

    def to_dict(self) -> dict[str, list[Any]]:
        return {name: plain_values(values) for name, values in self.values.items()}


def plain_values(values: NDArray[Any]) -> list[Any]:
    """Python's own values, with None for NaN."""
    if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
        return np.where(blank, None, values).tolist()  # type: ignore[call-overload]
    return values.tolist()


def constant(value: Any, rows: int) -> NDArray[Any]:
    """A column that holds one value."""
    return np.full(rows, value, dtype=object if value is None or isinstance(value, str) else None)
