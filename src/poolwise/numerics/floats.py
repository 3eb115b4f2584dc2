"""How NumPy works for poolwise, whatever a caller has set for its own work."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from poolwise.numerics.blas import one_blas_thread

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def usual_floats(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorates each public function with one BLAS thread, and NumPy's defaults for floating-point events.

    Far tails are meant to underflow to 0. Worker threads start from those defaults anyway.
    """
    with_defaults = np.errstate(divide="warn", over="warn", invalid="warn", under="ignore")(function)
    return one_blas_thread()(with_defaults)
