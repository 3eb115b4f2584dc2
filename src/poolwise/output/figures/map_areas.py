"""Areas as paths on a map."""

import numpy as np
from matplotlib.path import Path

from poolwise.numerics.arrays import Floats
from poolwise.tables.geography.areas import Area
from poolwise.tables.geography.plane import Plane

# Detail finer than this share of the map is dropped: a surveyor's boundaries would weigh megabytes.
_FINEST_DETAIL = 1 / 1000
_TRIAL_POINTS = 15


def _simplified(ring: Floats, tolerance: float) -> Path:
    # matplotlib's tolerance is at most 1, in the path's own units.
    path = Path(ring / tolerance)
    path.simplify_threshold = 1.0
    cleaned = path.cleaned(simplify=True)
    corners = np.asarray(cleaned.vertices)[np.asarray(cleaned.codes) != Path.STOP]
    return Path(np.vstack([corners, corners[0]]) * tolerance, closed=True)


def area_path(area: Area, plane: Plane, low: Floats, high: Floats) -> Path | None:
    """What can be seen of it in the frame from `low` to `high`. Holes run the other way, so they stay empty."""
    tolerance = _FINEST_DETAIL * (high - low).max()
    rings = (plane.ring(ring) for polygon in area.polygons for ring in polygon)
    in_frame = (ring for ring in rings if (ring.max(axis=0) > low).all() and (ring.min(axis=0) < high).all())
    paths = [_simplified(ring, tolerance) for ring in in_frame if np.ptp(ring, axis=0).max() > tolerance]
    return Path.make_compound_path(*paths) if paths else None


def point_within(area: Area, plane: Plane) -> Floats:
    """A point well inside its largest part. The centre of a crescent or a ring is not in it."""
    polygon = max(area.polygons, key=lambda polygon: np.ptp(polygon[0], axis=0).prod())
    outside, *holes = (plane.ring(ring) for ring in polygon)
    x, y = np.linspace(outside.min(axis=0), outside.max(axis=0), _TRIAL_POINTS).T
    trials = np.stack(np.meshgrid(x, y), axis=2).reshape(-1, 2)
    is_inside = Path(outside).contains_points(trials)
    for hole in holes:
        is_inside &= ~Path(hole).contains_points(trials)
    if not is_inside.any():
        return outside[0]
    edge = np.vstack([trials[~is_inside], *([x[end], y[end]] for end in (0, -1))])
    clearance = np.linalg.norm(trials[is_inside, None] - edge, axis=2).min(axis=1)
    to_the_bounds = np.minimum(trials - trials[0], trials[-1] - trials)[is_inside].min(axis=1)
    return trials[is_inside][np.minimum(clearance, to_the_bounds).argmax()]
