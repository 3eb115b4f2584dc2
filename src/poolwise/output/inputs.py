"""Knowing a result's input files again, so that none is ever written over."""

import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias


@dataclass(frozen=True)
class OpenedFile:
    """A file that came as a stream. Its number on the disk may be reused later, so its size and date count too."""

    device: int
    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, status: os.stat_result) -> "OpenedFile":
        return cls(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)


Source: TypeAlias = Path | OpenedFile


def files_behind(data: Any) -> list[Source]:
    """The files that an option's value reads: a path, standard input, or an open file."""
    if isinstance(data, str) and data == "-":
        data = sys.stdin
    if isinstance(data, str | os.PathLike):
        return [Path(os.path.expanduser(data)).absolute()]
    if not callable(getattr(type(data), "read", None)) and not hasattr(type(data), "__enter__"):
        return []
    try:
        status = os.fstat(data.fileno())
    except (AttributeError, OSError, ValueError):
        return []
    if not stat.S_ISREG(status.st_mode):
        return []
    name = getattr(data, "name", None)
    return [OpenedFile.of(status), *([Path(name).absolute()] if isinstance(name, str) else [])]


def is_same_file(path: Path, source: Source) -> bool:
    """Links are followed, and hard links are one file."""
    if not os.path.exists(path):
        return False
    if isinstance(source, OpenedFile):
        return OpenedFile.of(path.stat()) == source
    return os.path.exists(source) and path.samefile(source)
