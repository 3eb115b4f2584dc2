"""NumPy's handling of floating-point events, which a caller may have changed for its own work."""

import numpy as np

usual_floats = np.errstate(divide="warn", over="warn", invalid="warn", under="ignore")
"""Decorates each public function with NumPy's defaults: far tails are meant to underflow to 0.

Worker threads start from those defaults anyway.
"""
