"""Writing a result to a file, which appears whole or not at all."""

import io
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from poolwise.errors import InputError
from poolwise.output.contents import Contents
from poolwise.output.display import printable
from poolwise.output.files import text
from poolwise.output.files.frames import as_polars
from poolwise.output.inputs import Source, is_same_file

Writer = Callable[[Contents, BinaryIO], None]
PICTURE_ENDINGS = (".png", ".svg", ".pdf")
REFUSABLE_ENDINGS = (".geojson", *PICTURE_ENDINGS)
"""Not every result can be written as these. The one that is most often refused comes first."""


def _text_writer(form: str) -> Writer:
    def writer(result: Contents, stream: BinaryIO) -> None:
        wrapper = io.TextIOWrapper(stream, encoding="utf-8", errors="replace", newline="")
        try:
            text.FORMATS[form](result, wrapper)
        finally:
            wrapper.detach()

    return writer


def _picture_writer(form: str) -> Writer:
    def writer(result: Contents, stream: BinaryIO) -> None:
        from poolwise.output.files.images import rendered

        stream.write(rendered(result, form))

    return writer


def _write_parquet(result: Contents, stream: BinaryIO) -> None:
    buffer = io.BytesIO()
    entries = result.record.entries | {"Method": result.method}
    metadata = {f"poolwise.{label.lower()}": printable(words) for label, words in entries.items() if words}
    as_polars(result.table).write_parquet(buffer, metadata=metadata)
    stream.write(buffer.getvalue())


def _write_workbook(result: Contents, stream: BinaryIO) -> None:
    from poolwise.output.files.workbook import as_workbook

    stream.write(as_workbook(result))


def _write_page(result: Contents, stream: BinaryIO) -> None:
    from poolwise.output.files.html import page

    stream.write(page(result).encode(errors="replace"))


def _write_geojson(result: Contents, stream: BinaryIO) -> None:
    from poolwise.output.files.geojson import write_geojson

    write_geojson(result, stream)


WRITERS: dict[str, Writer] = {
    ".csv": _text_writer("csv"),
    ".json": _text_writer("json"),
    ".geojson": _write_geojson,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".html": _write_page,
    **{ending: _picture_writer(ending[1:]) for ending in PICTURE_ENDINGS},
}


def input_error(path: Path) -> InputError:
    return InputError(f"{path.name!r} is an input, and is never overwritten.", "output", "Choose another name.")


def check_target(path: Path, sources: Sequence[Source]) -> None:
    """Refuse what `write` would refuse, before any long work."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(
            f"Cannot tell the format of {path.name!r}.", "output", f"End its name with one of {', '.join(WRITERS)}."
        )
    if not os.path.isdir(path.expanduser().parent):
        raise InputError(f"There is no folder {str(path.parent)!r} to write to.", "output", "Create it first.")
    path = path.expanduser()
    if any(is_same_file(path, source) for source in sources):
        raise input_error(path)
    # A new file takes the old one's place, which the system would allow even for these.
    if os.path.exists(path) and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path.name!r}: it is read-only, or no file.", "output", "Choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose contents take the file's place only if all of them were written."""
    target = Path(os.path.realpath(path.expanduser()))
    draft = target.with_name(f".poolwise-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror}.",
            "output",
            "Close it if it is open, or choose another place.",
        ) from None
    finally:
        draft.unlink(missing_ok=True)


def write(result: Contents, path: Path, sources: Sequence[Source]) -> None:
    check_target(path, sources)
    with replacing(path) as stream:
        WRITERS[path.suffix.lower()](result, stream)
