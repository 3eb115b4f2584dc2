"""Settings for the whole suite."""

import os

# Before NumPy is loaded, here and in each process that a test starts. Tests that call below the public functions
# would otherwise have a BLAS thread for each core in each worker, all waiting for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
