"""Running one command: its result to stdout or files, and everything else to stderr."""

import io
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import click

from poolwise.api.command import input_files, piped_options
from poolwise.api.config.files import OUTPUT_KEYS, configured
from poolwise.api.options import parsing
from poolwise.api.options.declaring import Option, Options, Repeated, choice, options_of
from poolwise.cli.progress import progress_bar
from poolwise.cli.targets import WatchedInput, check_no_real_data_is_replaced, check_targets
from poolwise.errors import InputError, as_flag, mention
from poolwise.output.display import printable
from poolwise.output.files.text import FORMATS
from poolwise.output.files.writing import REFUSABLE_ENDINGS
from poolwise.output.result import Result


def _path(text: str) -> Path:
    return Path(os.path.expanduser(parsing.name(text)))


class Destination(Options):
    """Where the command line puts a result."""

    output: Repeated[str, Path] = Repeated(
        _path, "FILE", "Output", "Write to .csv, .json, .geojson, .parquet, .xlsx, .html, .png, .svg or .pdf."
    )
    format: Option[str, str | None] = choice(FORMATS, "NAME", "Format", "Print as table (the default), csv or json.")


def _say(message: object) -> None:
    click.echo(printable(str(message)), err=True)


def _stop(message: object, status: int) -> NoReturn:
    _say(f"Error: {message}")
    sys.exit(status)


def _keywords(function: Callable[..., Any], flags: dict[str, Any]) -> dict[str, Any]:
    repeatable = {"output"} - options_of(function).keys()
    repeatable |= {name for name, option in options_of(function).items() if option.repeats}
    keywords = {name: value for name, value in flags.items() if value not in (None, ())}
    for name, value in keywords.items():
        if isinstance(value, tuple) and name not in repeatable:
            if len(set(value)) > 1:
                raise InputError(f"{mention(name)} is given more than once.", name, "Give it once.")
            keywords[name] = value[0]
    return keywords


def _destination(asked: dict[str, Any]) -> tuple[str | None, tuple[Path, ...]]:
    """The format to print, and the files to write."""
    destination = Destination(**asked)
    form, outputs = destination.format, destination.output
    if form and any(path.suffix.lower() != f".{form}" for path in outputs):
        raise InputError(
            f"{mention('format')} is for printing; with -o, the file's ending sets the format.",
            "format",
            "Give one of them.",
        )
    return form, outputs


def _show(result: Result, form: str | None, outputs: tuple[Path, ...]) -> None:
    # A result may have no places or no picture, and then nothing should be written.
    order = {ending: number for number, ending in enumerate(REFUSABLE_ENDINGS)}
    for path in sorted(outputs, key=lambda path: order.get(path.suffix.lower(), len(order))):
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
    for line in (*result.accounts, *result.worded_notices(as_flag), *(f"Wrote {path}" for path in outputs)):
        _say(line)


def _run(function: Callable[..., Any], keywords: dict[str, Any]) -> None:
    asked = {key: keywords.pop(key) for key in OUTPUT_KEYS if key in keywords and key not in options_of(function)}
    call = configured(function.__name__, keywords)
    # The config file is not read a second time: it may be a pipe.
    options = {name: value for name, value in call.keywords.items() if name != "config"}
    if function.__name__ == "serve":
        for notice in call.notices:
            _say(notice)
        function(**options)
        return
    form, outputs = _destination(asked or call.destination)
    check_targets(outputs, input_files(options_of(function), call.keywords))
    if not outputs and sys.stdout is None:
        raise InputError("Standard output is closed, so the result has nowhere to go.", "output", "Give -o FILE.")
    piped = None
    if outputs and piped_options(options_of(function), call.keywords) and sys.stdin is not None:
        piped = WatchedInput()
        sys.stdin = io.TextIOWrapper(io.BufferedReader(piped))
    with progress_bar():
        result = function(**options)
    result = replace(result, notices=result.notices + call.notices)
    for path in outputs:
        check_no_real_data_is_replaced(function.__name__, result, path)
        if piped:
            piped.check_did_not_come_from(path)
    _show(result, form, outputs)


def run(function: Callable[..., Any], flags: dict[str, Any]) -> None:
    try:
        _run(function, _keywords(function, flags))
    except InputError as error:
        _stop(error.worded(as_flag), 2)
    except MemoryError:
        _stop("There is not enough memory for this. Close other programs, or split the input.", 1)
    except KeyboardInterrupt:
        _stop("Interrupted.", 130)
    except OSError as error:
        # Python flushes stdout once more as it exits, which would fail again.
        if sys.stdout is not None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(141)
        _stop(f"{error.strerror or error}.", 2)
