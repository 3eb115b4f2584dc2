"""Running one command: its result to stdout or files, and everything else to stderr."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NoReturn

import click

from poolwise.api import parsing
from poolwise.api.command import OUTPUT_KEYS, Given, Option, options_of, read_config
from poolwise.api.reading import sources_of
from poolwise.cli.progress import progress_bar
from poolwise.core.errors import InputError, flag
from poolwise.report.files import PICTURE_ENDINGS, check_target
from poolwise.report.result import Result
from poolwise.report.text import FORMATS, printable

_FORMAT = Option(parsing.one_of(FORMATS), "NAME", "")
_OUTPUT = Option(lambda path: Path(parsing.name(path)), "FILE", "", repeats=True)


def _say(message: object) -> None:
    click.echo(printable(str(message)), err=True)


def _stop(message: object, status: int) -> NoReturn:
    _say(f"Error: {message}")
    sys.exit(status)


def _keywords(function: Callable[..., Any], flags: dict[str, Any]) -> dict[str, Any]:
    options = options_of(function)
    keywords = {name: value for name, value in flags.items() if value not in (None, ())}
    for name, value in keywords.items():
        if name in options and isinstance(value, tuple) and not options[name][0].repeats:
            if len(set(value)) > 1:
                raise InputError(f"{flag(name)} is given more than once. Give it once.")
            keywords[name] = value[0]
    if "config" in keywords and not keywords.keys() & OUTPUT_KEYS:
        return read_config(keywords["config"], function) | keywords
    return keywords


def _show(result: Result, form: str | None, outputs: tuple[Path, ...]) -> None:
    # Pictures go first, since a result may have none, and then nothing should be written.
    for path in sorted(outputs, key=lambda path: path.suffix.lower() not in PICTURE_ENDINGS):
        result.write(path)
    if result.summary and (outputs or form not in (None, "table")):
        _say(result.summary)
    if not outputs:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                encoding="utf-8" if form in ("csv", "json") else None, errors="replace", write_through=False
            )
        FORMATS[form or "table"](result, sys.stdout)
        sys.stdout.flush()
    for line in (*result.accounts, *result.notices, *(f"Wrote {path}" for path in outputs)):
        _say(line)


def run(function: Callable[..., Any], flags: dict[str, Any]) -> None:
    try:
        keywords = _keywords(function, flags)
        form = _FORMAT.checked("format", keywords.pop("format", None))
        outputs = () if "output" in options_of(function) else _OUTPUT.checked("output", keywords.pop("output", None))
        for path in outputs:
            check_target(path, sources_of(Given(**keywords)))
            if form and path.suffix.lower() != f".{form}":
                raise InputError(
                    "--format is for printing; with -o, the file's ending sets the format. Give one of them."
                )
        with nullcontext() if function.__name__ == "serve" else progress_bar():
            result = function(**keywords)
        if result is not None:
            _show(result, form, outputs)
    except InputError as error:
        _stop(error, 2)
    except MemoryError:
        _stop("There is not enough memory for this. Close other programs, or split the input.", 1)
    except KeyboardInterrupt:
        _stop("Interrupted.", 130)
    except OSError as error:
        # Python flushes stdout once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(141)
        _stop(f"{error.strerror or error}.", 2)
