"""The command line: flags turned into one call of the API."""

import gc
import os
import sys


def main() -> None:
    # The matrices here are small, and starting a BLAS thread for each core costs more than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Large inputs make millions of small objects and no cycles, which the collector would scan again and again.
    gc.set_threshold(200_000)
    try:
        from poolwise.cli.commands import root

        root(prog_name="poolwise")
    except KeyboardInterrupt:
        sys.exit(130)
