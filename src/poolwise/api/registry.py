"""The former way to declare a command, until the last of them has moved to `api.command`."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, get_type_hints

from poolwise.api import command as typed
from poolwise.api.options import declaring
from poolwise.api.options import parsing as parse
from poolwise.errors import InputError, mention

Keywords = ParamSpec("Keywords")
Returned = TypeVar("Returned")
_FILES = ("data", "traps", "predict", "config")


class Given(SimpleNamespace):
    def refuse(self, *options: Any, reason: str, remedy: str = "") -> None:
        refuse(self, " ".join(option.name for option in options), f"{reason}. {remedy}".rstrip(". "))

    def __reduce__(self) -> tuple[Any, ...]:
        return Given, (), {name: None if name in _FILES else value for name, value in vars(self).items()}


@dataclass(frozen=True)
class Option:
    parse: Callable[[Any], Any]
    metavar: str | None
    help: str
    repeats: bool = False

    def checked(self, name: str, value: Any) -> Any:
        return None if value is None else parse.checked(name, self.parse, value, self.metavar)


def command(function: Callable[Keywords, Returned]) -> Callable[Keywords, Returned]:
    hints, body = get_type_hints(function, include_extras=True), {}
    for name, parameter in inspect.signature(function).parameters.items():
        old = hints[name].__metadata__[0]
        kind: Any = declaring.Repeated if old.repeats else declaring.Option
        body[name] = kind(old.parse, old.metavar, name, old.help, default=parameter.default, is_file=name in _FILES)
    group: Any = type("Given", (declaring.Options,), body | {"__annotations__": dict.fromkeys(body, list[Any])})

    def call(options: Any) -> Any:
        return function(**{name: getattr(options, name) for name in body})  # type: ignore[call-arg]

    call.__name__, call.__doc__, call.__module__ = function.__name__, function.__doc__, function.__module__
    return typed.command(group)(call)


def is_given(value: Any) -> bool:
    return not (value is None or value is False or (isinstance(value, tuple) and not value))


def require(given: Given, *names: str) -> None:
    for name in names:
        if not is_given(getattr(given, name)):
            raise InputError("Give a file to read." if name == "data" else f"{mention(name)} is needed.", name)


def refuse(given: Given, names: str, reason: str) -> None:
    for name in names.split():
        if is_given(getattr(given, name, None)):
            raise InputError(f"{mention(name)} {reason}.", name)
