"""The files that -o names: none may be named twice, or hold data that would be lost."""

import hashlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from poolwise.errors import InputError
from poolwise.output.files.writing import WRITERS, check_target, input_error
from poolwise.output.inputs import Source
from poolwise.output.result import Result

_TABLE_ENDINGS = (".csv", ".xlsx", ".parquet")


def check_targets(paths: Sequence[Path], sources: Sequence[Source]) -> None:
    seen = set()
    for path in paths:
        check_target(path, sources)
        place = os.path.normcase(os.path.realpath(path))
        if place in seen:
            raise InputError(f"-o names the file {path.name!r} twice.", "output", "Give each output its own name.")
        seen.add(place)


def check_no_real_data_is_replaced(command: str, result: Result, path: Path) -> None:
    """Made-up pools go by the names that real ones do, so they replace only what the same command made."""
    if command not in ("example", "simulate") or not path.exists() or not path.stat().st_size:
        return
    if not (_holds_the_same(path, result) if command == "example" else _is_laid_out_like(path, result)):
        raise InputError(
            f"{path.name!r} holds something else, and generated data never replace it.",
            "output",
            "Choose another name, or delete it first.",
        )


def _holds_the_same(path: Path, result: Result) -> bool:
    written = io.BytesIO()
    WRITERS[path.suffix.lower()](result, written)
    return path.stat().st_size == written.tell() and path.read_bytes() == written.getvalue()


def _is_laid_out_like(path: Path, result: Result) -> bool:
    from poolwise.tables.sources.opening import open_table

    if path.suffix.lower() not in _TABLE_ENDINGS:
        return True
    try:
        return list(open_table(path, result.columns).header) == result.columns
    except InputError:
        return False


class WatchedInput(io.RawIOBase):
    """Standard input, with a digest of what came through: a pipe does not say which file fed it."""

    def __init__(self) -> None:
        self._stream, self._digest, self._length = sys.stdin.buffer, hashlib.sha256(), 0

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def readinto(self, buffer: Any) -> int:
        piece = self._stream.read(len(buffer))
        buffer[: len(piece)] = piece
        self._digest.update(piece)
        self._length += len(piece)
        return len(piece)

    def check_did_not_come_from(self, path: Path) -> None:
        if path.exists() and path.stat().st_size == self._length:
            with path.open("rb") as stream:
                if hashlib.file_digest(stream, "sha256").digest() == self._digest.digest():
                    raise input_error(path)
