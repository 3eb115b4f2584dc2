"""A command's options, as flags."""

from typing import Any

import click

from poolwise.api.options.declaring import Option, options_of
from poolwise.api.registry import Entry
from poolwise.cli.running import Destination
from poolwise.errors import as_flag, worded


def help_of(option: Option[Any, Any]) -> str:
    text = worded(option.description, as_flag)
    return f"{text} Repeatable." if option.repeats else text


def _parameter(option: Option[Any, Any]) -> click.Parameter:
    if option.name == "data":
        return click.Argument(["data"], nargs=-1, metavar="[FILE]...")
    if option.metavar is None:
        return click.Option([as_flag(option.name)], is_flag=True, default=None, help=help_of(option))
    names = ["-o", "--output"] if option.name == "output" else [as_flag(option.name)]
    # Every flag is collected as a list, so that one given twice can be refused and not silently replaced.
    return click.Option(names, metavar=option.metavar, multiple=True, help=help_of(option))


def parameters_of(entry: Entry) -> list[click.Parameter]:
    options = list(options_of(entry.function).values())
    if entry.prints:
        options += Destination.declared.values()
    return [_parameter(option) for option in options]
