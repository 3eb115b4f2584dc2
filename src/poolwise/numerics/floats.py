"""How NumPy works for poolwise, whatever a caller has set for its own work."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from poolwise.numerics.blas import one_blas_thread

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# glibc hands working arrays back to the system, and faults them in again, until it has freed a larger block (of up to
# 32 MB; see M_MMAP_THRESHOLD in mallopt(3)). That was a quarter of a comparison's time. This block is never touched.
np.empty(30 * 2**20, dtype=np.uint8)


def usual_floats(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorates each public function with one BLAS thread, and NumPy's defaults for floating-point events.

    Far tails are meant to underflow to 0. Worker threads start from those defaults anyway.
    """
    with_defaults = np.errstate(divide="warn", over="warn", invalid="warn", under="ignore")(function)
    return one_blas_thread()(with_defaults)
