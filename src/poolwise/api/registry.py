"""How a function becomes a command. Its keywords are the flags, and their annotations say how to check them."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, get_type_hints

from poolwise.api.config.files import FILE_KEYS, command_name, configured
from poolwise.api.config.layers import entries_of
from poolwise.api.options.typed_lists import check_one_reading
from poolwise.api.recording import record_of
from poolwise.errors import InputError, mention, quoted
from poolwise.numerics.floats import usual_floats
from poolwise.report.inputs import Source, files_behind
from poolwise.report.result import Result

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")


class Given(SimpleNamespace):
    """A command's options, all checked, as attributes."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A fitted model keeps its options. The tables were read already, and an open file cannot be pickled.
        return Given, (), {name: None if name in FILE_KEYS else value for name, value in vars(self).items()}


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
            return tuple(self._one(name, entry) for entry in entries_of(value) if entry is not None)
        return None if value is None else self._one(name, value)

    def _one(self, name: str, value: Any) -> Any:
        try:
            return self.parse(value)
        except InputError:
            raise
        except (ValueError, TypeError, OverflowError) as error:
            problem = error if isinstance(error, ValueError) else f"must be given as {self.metavar}"
            raise InputError(f"{mention(name)} {quoted(value)} {problem}.", name) from None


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


def input_files(keywords: Mapping[str, Any]) -> tuple[Source, ...]:
    return tuple(source for name in (*FILE_KEYS, "config") for source in files_behind(keywords.get(name)))


def piped_options(keywords: Mapping[str, Any]) -> list[str]:
    """The options that read standard input."""
    return [name for name in FILE_KEYS if isinstance(keywords.get(name), str) and keywords[name] == "-"]


def _check_standard_input(keywords: Mapping[str, Any]) -> None:
    piped = piped_options(keywords)
    if piped and (sys.stdin is None or sys.stdin.closed):
        raise InputError("Standard input is closed, so there is nothing to read. Name a file in place of -.", piped[0])
    if len(piped) > 1:
        raise InputError(f"Standard input holds one table only. Name a file for {mention(piped[1])}.", piped[1])


def command(function: Callable[Keywords, Returned]) -> Callable[Keywords, Returned]:
    """Call the function with every option checked, and with those not given taken from `config`.

    Its result is then told what was asked for, and which files it must never replace.
    """

    @wraps(function)
    @usual_floats
    def checked(*args: Keywords.args, **kwargs: Keywords.kwargs) -> Returned:
        options = options_of(function)
        if len(args) > ("data" in options) or not kwargs.keys() <= options.keys() or (args and "data" in kwargs):
            inspect.signature(function).bind(*args, **kwargs)
        named = dict(zip(options, args, strict=False)) | kwargs
        call = configured(function, {name: value for name, value in named.items() if value is not None})
        typed = call.keywords
        parsed = _checked_defaults(function) | {k: options[k][0].checked(k, v) for k, v in typed.items()}
        if "data" not in typed:
            check_one_reading(typed, parsed)
        _check_standard_input(typed)
        sources = input_files(typed)
        result = function(**parsed)  # type: ignore[call-arg]
        if not isinstance(result, Result):
            return result
        return replace(
            result,
            record=record_of(command_name(function), options, typed, parsed),
            notices=result.notices + call.notices,
            _sources=result._sources + sources,
        )

    return checked


def is_given(value: Any) -> bool:
    return not (value is None or value is False or (isinstance(value, tuple) and not value))


def require(given: Given, *names: str) -> None:
    for name in names:
        if not is_given(getattr(given, name)):
            raise InputError("Give a file to read." if name == "data" else f"{mention(name)} is needed.", name)


def refuse(given: Given, names: str, reason: str) -> None:
    """Stop if any of the options (separated by spaces) was given, rather than ignore it."""
    for name in names.split():
        if is_given(getattr(given, name, None)):
            raise InputError(f"{mention(name)} {reason}.", name)
