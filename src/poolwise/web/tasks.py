"""What the page can do. Each task is a command, whose form is read into that command's keywords."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from werkzeug.datastructures import MultiDict

from poolwise.api import registry
from poolwise.api.options.declaring import Declared, Option, options_of
from poolwise.api.options.source import SourceOptions
from poolwise.api.registry import Entry
from poolwise.errors import InputError, mention


@dataclass(frozen=True, eq=False)
class Task:
    """`typed_counts` are the options that stand in for a table, in a task that reads none."""

    entry: Entry
    typed_counts: tuple[Option[Any, Any], ...] = ()

    @property
    def name(self) -> str:
        return self.entry.name

    @cached_property
    def options(self) -> Declared:
        """All of the command's that can serve here. The page takes no config file, boundaries or tables to join."""
        declared = options_of(self.entry.function)
        offered = {option.name: option for option in self.typed_counts}
        for name, option in declared.items():
            lacks_its_table = name == "data" and bool(self.typed_counts)
            # Columns such as the latitude and the longitude need each other, so neither can come first.
            is_a_column = option.column_of in offered and "join" not in option.needs
            can_be_met = not option.needs or is_a_column or any(needed in offered for needed in option.needs)
            if name not in ("config", "areas", "join") and not lacks_its_table and can_be_met:
                offered[name] = option
        return offered

    def spelling(self, name: str, value: str | None = None) -> str:
        """An option in a message, by the label of its field."""
        option = self.options.get(name)
        label = f"“{option.label if option else name.replace('_', ' ')}”"
        if value is None:
            return label
        return f"{label} set to {option.choices.get(value, value) if option else value}"

    def keywords(self, form: MultiDict[str, str]) -> dict[str, Any]:
        """The fields that were filled in, as the flags' own text. Files come by upload: no form may name a path."""
        found: dict[str, Any] = {}
        for name, option in self.options.items():
            values = _values(option, form)
            if option.is_file or not values:
                continue
            if option.metavar is None:
                found[name] = True
            elif option.repeats:
                found[name] = values
            elif len(values) == 1:
                found[name] = values[0]
            else:
                raise InputError(f"{mention(name)} takes one value.", name, "Choose one.")
        return found


def _values(option: Option[Any, Any], form: MultiDict[str, str]) -> list[str]:
    values = form.getlist(option.name)
    if option.or_number and form.get(f"{option.name}_number", "").strip():
        values = [form[f"{option.name}_number"]]
    if option.repeats and not option.column_of:
        values = [line for value in values for line in value.splitlines()]
    if option is SourceOptions.label:
        # The form also asks what each unknown result word means.
        answers = zip(form.getlist("word"), form.getlist("meaning"), strict=False)
        values += [f"{word}={meaning}" for word, meaning in answers if meaning]
    return [value.strip() for value in values if value.strip()]


_OFFERED = [entry for entry in registry.COMMANDS if entry.page_title]
FILE_TASKS = {entry.name: Task(entry) for entry in _OFFERED if entry not in registry.PLANS}
PLANS = {entry.function_name: Task(entry) for entry in _OFFERED if entry in registry.PLANS}
CALCULATOR = Task(FILE_TASKS["estimate"].entry, (SourceOptions.positives, SourceOptions.pools, SourceOptions.size))
