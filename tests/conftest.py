"""Settings for the whole suite."""

import gc
import os

# Before NumPy is loaded, here and in each process that a test starts. Tests that call below the public functions
# would otherwise have a BLAS thread for each core in each worker, all waiting for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Each process that a test starts would otherwise compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    """The collected tests and their modules stay to the end, so the garbage collector need not keep visiting them."""
    gc.freeze()
