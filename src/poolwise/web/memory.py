"""What the browser remembers of a form, and how a config file or an example fills it."""

from typing import Any

from poolwise.api.config.files import configured
from poolwise.api.options.regression import DateOrderOptions
from poolwise.api.options.source import SourceOptions
from poolwise.api.options.traps import TrapOptions
from poolwise.errors import InputError
from poolwise.web.controls import Choice, Filled
from poolwise.web.tasks import Task
from poolwise.web.uploads import Upload

# These describe the tables, whatever is asked of them.
_OF_THE_TABLES = {*SourceOptions.declared, *TrapOptions.declared, *DateOrderOptions.declared}


def slots(task: Task) -> dict[str, str]:
    """Where the browser keeps each option's entries. Tasks that read tables share those that describe them."""
    shared = _OF_THE_TABLES if task.reads_pools else ()
    return {name: f"{'tables' if name in shared else task.address}/{name}" for name in task.options}


def loaded(task: Task, config: Upload) -> dict[str, Filled]:
    """Each option's entries. What the file leaves out is blank, so that the form asks just what the file does.

    The files that it names are never opened. They are shown as the ones to drop.
    """
    keywords: dict[str, Any] = configured(task.entry.function_name, {"config": config.opened()}).keywords
    del keywords["config"]
    if not keywords:
        raise InputError(
            f"{config.name} has no settings for “{task.title}”.", "config", "Choose its task, and load it there."
        )
    if lacked := [name for name in keywords if name not in task.controls]:
        raise InputError(
            f"{config.name} sets {lacked[0]!r}, which needs a table.", "config", "Load it under “Analyse”."
        )
    entries = {}
    for name, control in task.controls.items():
        if name in keywords:
            entries[name] = control.filled(keywords[name])
        elif not isinstance(control, Choice) or "" in control.choices:
            entries[name] = [(name, "")]
    return entries
