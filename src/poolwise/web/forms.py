"""The fields of a form, drawn from the options of the tasks that share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from poolwise.api.options.declaring import Option
from poolwise.errors import worded
from poolwise.web.tasks import Task


@dataclass
class Field:
    """`tasks` names those that take the option. Each of the `hints` is for some of them."""

    option: Option[Any, Any]
    required: bool
    tasks: list[str] = field(default_factory=list)
    hints: dict[str, list[str]] = field(default_factory=dict)

    @property
    def choices(self) -> dict[str, str]:
        """What a list offers. The default comes first and is sent as a blank, which asks for nothing."""
        others = dict(self.option.choices)
        return {"": others.pop(str(self.option.default), "the default"), **others}


@dataclass
class Form:
    """In view are the fields for all of the tasks, and then those for some. The rest are folded under titles."""

    for_all: list[Field] = field(default_factory=list)
    for_some: list[Field] = field(default_factory=list)
    sections: dict[str, list[Field]] = field(default_factory=dict)


def form_of(tasks: Sequence[Task]) -> Form:
    form = Form()
    for each in _fields(tasks):
        if each.option.section and not each.required:
            form.sections.setdefault(each.option.section, []).append(each)
        elif len(each.tasks) == len(tasks):
            form.for_all.append(each)
        else:
            form.for_some.append(each)
    return form


def _fields(tasks: Sequence[Task]) -> list[Field]:
    """One field for each name. The table of pools has none, since it is chosen before the form is shown."""
    fields: dict[str, Field] = {}
    for task in tasks:
        for name, option in task.options.items():
            if name == "data":
                continue
            is_typed_count = option in task.typed_counts
            # The total of individuals may take the place of the size.
            is_required = option.required or (is_typed_count and name != "size")
            found = fields.setdefault(name, Field(option, is_required))
            found.tasks.append(task.name)
            # The help of a count speaks of columns, and there is no table.
            if not is_typed_count:
                found.hints.setdefault(worded(option.help, task.spelling), []).append(task.name)
    return list(fields.values())
