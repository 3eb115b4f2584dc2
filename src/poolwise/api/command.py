"""How a function becomes a command. Its keywords are the flags, and their annotations say how to check them."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, get_type_hints

from poolwise.core.errors import InputError, flag, listed, quoted

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")

OUTPUT_KEYS = ("output", "format")
_PATH_KEYS = ("data", "traps", "predict", "output")

Given = SimpleNamespace
"""A command's options, all checked, as attributes."""


@dataclass(frozen=True)
class Option:
    """`parse` takes the flag's text or a Python value, and raises ValueError to say what it must be.

    A `repeats` option is a list of values, and one with no `metavar` is a switch.
    """

    parse: Callable[[Any], Any]
    metavar: str | None
    help: str
    repeats: bool = False

    def checked(self, name: str, value: Any) -> Any:
        if self.repeats:
            several = isinstance(value, list | tuple)
            items = value.items() if isinstance(value, Mapping) else value if several else [value]
            return tuple(self._one(name, item) for item in items if item is not None)
        return None if value is None else self._one(name, value)

    def _one(self, name: str, value: Any) -> Any:
        try:
            return self.parse(value)
        except InputError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            problem = error if isinstance(error, ValueError) else f"must be given as {self.metavar}"
            raise InputError(f"{flag(name)} {quoted(value)} {problem}.", name) from None


@cache
def options_of(function: Callable[..., Any]) -> dict[str, tuple[Option, Any]]:
    """Each keyword's option and default."""
    hints = get_type_hints(function, include_extras=True)
    return {
        name: (hints[name].__metadata__[0], p.default) for name, p in inspect.signature(function).parameters.items()
    }


@cache
def _checked_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    return {name: option.checked(name, default) for name, (option, default) in options_of(function).items()}


def read_config(path: Any, function: Callable[..., Any]) -> dict[str, Any]:
    """A TOML file's options for one command: those at its top, and those in the command's own table."""
    import tomllib

    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot read the config file {str(path)!r}: {getattr(error, 'strerror', error)}.", "config"
        ) from None
    name, known = function.__name__, [*options_of(function), *OUTPUT_KEYS]
    document = {key.replace("-", "_"): value for key, value in document.items()}
    own = document.get("plan", {}).get(name) if isinstance(document.get("plan"), dict) else None
    own = own or (document.pop(name) if isinstance(document.get(name), dict) else {})
    entries = {
        key: value for key, value in document.items() if key not in _COMMAND_TABLES or not isinstance(value, dict)
    }
    entries |= {key.replace("-", "_"): value for key, value in own.items()}
    entries = {"data" if key == "file" else key: value for key, value in entries.items()}
    if unknown := [key for key in entries if key not in known or key == "config"]:
        raise InputError(
            f"{Path(path).name} has {listed(unknown)}, which {name.replace('_', '-')} does not take. See its --help.",
            "config",
        )
    for key in entries.keys() & _PATH_KEYS:
        paths = entries[key] if isinstance(entries[key], list) else [entries[key]]
        beside = [p if p == "-" else str(Path(path).parent / os.path.expanduser(str(p))) for p in paths]
        entries[key] = beside if isinstance(entries[key], list) else beside[0]
    return entries


_COMMAND_TABLES = ("estimate", "compare", "check", "vector_index", "regress", "risk", "plan", "reproduce", "simulate")


def command(function: Callable[Keywords, Returned]) -> Callable[Keywords, Returned]:
    """Call the function with every option checked, and with those not given taken from `config`."""

    @wraps(function)
    def checked(*args: Keywords.args, **kwargs: Keywords.kwargs) -> Returned:
        options = options_of(function)
        if len(args) > ("data" in options) or not kwargs.keys() <= options.keys() or (args and "data" in kwargs):
            inspect.signature(function).bind(*args, **kwargs)
        given = dict(zip(options, args, strict=False)) | {k: v for k, v in kwargs.items() if v is not None}
        if config := given.get("config"):
            given = {k: v for k, v in read_config(config, function).items() if k not in OUTPUT_KEYS} | given
        values = _checked_defaults(function) | {k: options[k][0].checked(k, v) for k, v in given.items()}
        return function(**values)  # type: ignore[call-arg]

    return checked


def is_given(value: Any) -> bool:
    return not (value is None or value is False or (isinstance(value, tuple) and not value))


def require(given: Given, *names: str) -> None:
    for name in names:
        if not is_given(getattr(given, name)):
            raise InputError("Give a file to read." if name == "data" else f"{flag(name)} is needed.", name)


def refuse(given: Given, names: str, reason: str) -> None:
    """Stop if any of the options (separated by spaces) was given, rather than ignore it."""
    for name in names.split():
        if is_given(getattr(given, name, None)):
            raise InputError(f"{flag(name)} {reason}.", name)
