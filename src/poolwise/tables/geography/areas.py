"""Areas, and which of them each stratum is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.numerics.arrays import Floats, Ints
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import Labels
from poolwise.tables.parsing.periods import TOTAL
from poolwise.tables.strata.strata import Strata

Polygon: TypeAlias = Sequence[Floats]
"""Closed rings of latitude and longitude: the outside, anticlockwise, and then any holes, clockwise."""

NO_AREA = -1
_EXAMPLES = 6


@dataclass(frozen=True)
class Area:
    polygons: Sequence[Polygon]
    properties: Mapping[str, Any]

    @property
    def corners(self) -> Floats:
        return np.concatenate([polygon[0] for polygon in self.polygons])


@dataclass(frozen=True)
class Areas:
    """The areas of the file `source`. If they are the strata's own, `column` names them, and each stratum has its
    number `of_stratum`, or `NO_AREA`. The labels that name none are `unmatched`.
    """

    source: str
    shapes: Sequence[Area]
    column: str | None = None
    of_stratum: Ints | None = None
    unmatched: Sequence[str] = ()

    @property
    def notices(self) -> tuple[str, ...]:
        if not self.unmatched:
            return ()
        return (
            f"{self.source} has no area named {listed(self.unmatched, _EXAMPLES)}, so those rows are in the table but "
            f"not on the map. If the spelling differs, rename them with {mention('merge')}.",
        )


def _by_name(areas: Areas, wanted: str) -> dict[str, Area]:
    """Features with one name are one area. Those with none are under ''."""
    known = list(dict.fromkeys(name for area in areas.shapes for name in area.properties))
    fitting = [wanted] if wanted in known else [name for name in known if cells.key(name) == cells.key(wanted)]
    if len(fitting) != 1:
        remedy = f"Choose one of {listed(known)}." if known else f"It has none: leave out {mention('area_name')}."
        raise InputError(f"{areas.source} has no property {quoted(wanted)}.", "area_name", remedy)
    polygons: dict[str, list[Polygon]] = {}
    for area in areas.shapes:
        polygons.setdefault(cells.text(area.properties.get(fitting[0])), []).extend(area.polygons)
    return {name: Area(parts, {}) for name, parts in polygons.items()}


def _matches(column: Column, names: list[str]) -> dict[str, int]:
    """The number of the area that each of the column's labels names."""
    known, number = Labels(names), {name: place for place, name in enumerate(names)}
    matches = {}
    for label in filter(None, column.used_texts()):
        spellings = {label} if label in number else known.match([label]).labels
        if spellings:
            matches[label] = number[spellings.pop()]
        elif label != TOTAL:
            matches[label] = NO_AREA
    return matches


def _share_matched(matches: Mapping[str, int]) -> float:
    return sum(number != NO_AREA for number in matches.values()) / max(len(matches), 1)


def _candidates(strata: Strata, chosen: str) -> dict[str, Column]:
    columns = {name: column for name, column in strata.columns.items() if not column.time}
    if chosen:
        columns = {name: column for name, column in columns.items() if cells.key(name) == cells.key(chosen)}
    if not columns:
        remedy = f"Give {mention('by', chosen)}." if chosen else f"Give the column of their names as {mention('by')}."
        raise InputError(f"{mention('area_name')} needs strata that are areas.", "area_name", remedy)
    return columns


def matched(areas: Areas, strata: Strata, naming: str) -> Areas:
    """`naming` is PROPERTY or COL=PROPERTY. Without COL, it is the stratum column whose labels fit the names best."""
    chosen, _, wanted = naming.rpartition("=")
    by_name = _by_name(areas, wanted)
    names = list(by_name)
    matches = {name: _matches(column, names) for name, column in _candidates(strata, chosen).items()}
    best = max(map(_share_matched, matches.values()))
    fitting = [name for name in matches if _share_matched(matches[name]) == best]
    if best == 0:
        raise InputError(
            f"No label of {listed(fitting)} is the {quoted(wanted)} of an area in {areas.source}: the labels are "
            f"{listed(matches[fitting[0]], _EXAMPLES)}, and the areas are {listed(names, _EXAMPLES)}.",
            "area_name",
            f"Name another property, or leave out {mention('area_name')} to draw outlines only.",
        )
    fitting = [name for name in fitting if cells.key(name) == cells.key(wanted)] or fitting
    if len(fitting) > 1:
        raise InputError(
            f"The labels of {listed(fitting)} fit the areas' names equally well.",
            "area_name",
            f"Say which, as in {mention('area_name', f'{fitting[0]}={wanted}')}.",
        )
    column, numbers = strata.columns[fitting[0]], matches[fitting[0]]
    of_code = np.array([numbers.get(cells.text(label), NO_AREA) for label in column.items])
    unmatched = [label for label, number in numbers.items() if number == NO_AREA]
    return replace(
        areas, shapes=list(by_name.values()), column=fitting[0], of_stratum=of_code[column.codes], unmatched=unmatched
    )
