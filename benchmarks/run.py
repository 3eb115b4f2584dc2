"""Run the benchmarks, and print the tables of docs/benchmarks.md.

python benchmarks/run.py                      everything
python benchmarks/run.py peers "One sample"   one part, or some of it
"""

import importlib
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[1:2] or [
            "peers",
            "scale",
            "chicago",
            "joins",
            "interfaces",
            "page",
            "quality",
            "coverage",
            "vector_index",
            "smoothing",
            "totals",
            "weights",
            "report",
            "mixed",
            "screening",
            "accuracy",
            "protocols",
            "sweep",
            "limits",
        ]:
            importlib.import_module(part).main(Path(folder), *sys.argv[2:])
