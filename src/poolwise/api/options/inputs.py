"""What a caller may pass for an option. A flag's text is always among them."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

Number: TypeAlias = float | str | np.number[Any]
Whole: TypeAlias = int | str | np.integer[Any]
Numbers: TypeAlias = Number | Collection[Number]
Names: TypeAlias = str | Sequence[str]
Pairs: TypeAlias = str | Sequence[str | tuple[str, Any]] | Mapping[Any, Any]
FilePath: TypeAlias = str | os.PathLike[str]
Boundaries: TypeAlias = Any
"""GeoJSON: a path, an open file, a dict, or anything with a `__geo_interface__`."""
Table: TypeAlias = Any
"""A path, an open file, a dict of columns, a data frame of any library, or a result."""
