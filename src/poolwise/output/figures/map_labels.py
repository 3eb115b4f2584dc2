"""Putting names beside places so that they hide neither each other nor many places. Lengths are in points."""

from collections.abc import Sequence

import numpy as np

from poolwise.numerics.arrays import Floats

_LETTER_WIDTH, _LINE_HEIGHT, _PADDING = 0.64, 1.3, 4
_DIRECTIONS, _GAPS = 12, (9, 20, 34, 52)
_MARKER_RADIUS = 5
# What it costs to hide a place, a named place or another name, or to leave the frame; and each point of distance.
_HIDING, _HIDING_NAMED, _CLASH, _DISTANCE = 1.0, 20.0, 100.0, 0.04


def label_centres(texts: Sequence[str], at: Floats, places: Floats, frame: Floats, font_size: float) -> Floats:
    """The middle of each text, which belongs to the point `at`. The frame runs from the origin to `frame`."""
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (len(_GAPS), 1))
    gaps = np.repeat(_GAPS, _DIRECTIONS)
    taken: list[tuple[Floats, Floats]] = []
    for text, point in zip(texts, at, strict=True):
        half = (np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) * font_size + _PADDING) / 2
        to_the_edge = 1 / (np.abs(directions) / half).max(axis=1)
        centres = point + directions * (gaps + to_the_edge)[:, None]
        cost = _DISTANCE * gaps + _CLASH * ((centres < half) | (centres > frame - half)).any(axis=1)
        for points, price in ((places, _HIDING), (at, _HIDING_NAMED)):
            cost += price * (np.abs(centres[:, None] - points) < half + _MARKER_RADIUS).all(axis=2).sum(axis=1)
        for other, its_half in taken:
            cost += _CLASH * (np.abs(centres - other) < half + its_half).all(axis=1)
        taken.append((centres[cost.argmin()], half))
    return np.array([centre for centre, _ in taken]).reshape(-1, 2)
