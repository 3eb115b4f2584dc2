"""A task's form as the browser has filled it in: what to draw, and the keywords of its command."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from werkzeug.datastructures import MultiDict

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Side
from poolwise.api.options.strata import SurveyOptions
from poolwise.api.options.traps import TrapOptions
from poolwise.api.options.units import IN_PER, INDEX, INDEX_OR_PER, unit_words
from poolwise.api.suggestions import suggested
from poolwise.errors import InputError, listed, mention, quoted, worded
from poolwise.web.attachments import Attachments
from poolwise.web.controls import Columns, Control, Entries, Filters, Pairs, Rows
from poolwise.web.tasks import Task
from poolwise.web.uploads import Upload

_MOST_UNKNOWN_WORDS = 20


@dataclass
class Layout:
    """The three steps that are in view, and the sections that are folded away."""

    tables: list[Control] = field(default_factory=list)
    columns: list[Control] = field(default_factory=list)
    choices: list[Control] = field(default_factory=list)
    sections: dict[str, list[Control]] = field(default_factory=dict)


class Form:
    """An option with no entry at all has not been touched, and may get a suggestion."""

    def __init__(self, task: Task, entries: Entries, held: Callable[[str], Upload | None]) -> None:
        self.task, self.entries = task, MultiDict(entries)
        self.attachments = Attachments(task, entries, held)
        self.error: InputError | None = None
        self.suggested: set[str] = set()
        self.remarks: dict[str, str] = {}
        self._usual: set[str] = set()
        self._unknown_words: list[str] = []

    def keywords(self) -> dict[str, Any]:
        """Exactly what the form shows."""
        found = self.attachments.files()
        for name, control in self.task.controls.items():
            if not control.option.is_file and (value := control.value(self.entries)) is not None:
                found[name] = value
        self._check_columns_are_chosen(found)
        self._check_no_new_label()
        return self._without_doubled_strata(found)

    def _check_columns_are_chosen(self, keywords: dict[str, Any]) -> None:
        """A blank stands for the usual column, if the table has that."""
        if "data" not in keywords:
            return
        known = keywords.keys() | {name for name in ("size", "result") if self.attachments.named("data", name)}
        if not known & {"size", "individuals", "pool_id", "test_id"}:
            raise InputError("Choose the column that holds the pool size, or type one size for all pools.", "size")
        if not known & {"result", "positives", "formula"}:
            raise InputError("Choose the column that holds each pool's result.", "result")

    def _check_no_new_label(self) -> None:
        """A filter from an earlier file must not pass judgement on a label that its user has never seen."""
        for name, control in self.task.controls.items():
            for row in control.rows(self.entries) if isinstance(control, Filters) else []:
                labels = self.attachments.labels(control.option.filters, row["column"][0]) or []
                if row["seen"] and (new := set(labels) - {*json.loads(row["seen"][0]), *row["labels"]}):
                    cause = (
                        f"{quoted(row['column'][0])} has {listed(sorted(new), 8)}, new since {mention(name)} was set."
                    )
                    raise InputError(cause, name, "Check the ticks, and ask again.")

    def _keep_in_its_unit(self, name: str) -> None:
        """A threshold keeps its meaning when the unit of prevalence changes. Between that and an index it has none."""
        text, was, unit = self.entries.get(name, "").strip(), self.entries.get(f"{name}.unit"), self.unit_key(name)
        if not text or was in (None, unit):
            return
        if INDEX in (was, unit):
            self.entries[name] = ""
            self.remarks[name] = (
                f"It was {text} {unit_words(IN_PER, was, False) if unit == INDEX else was}. Give it again in this unit."
            )
        elif "%" not in text:
            with suppress(ValueError):
                self.entries[name] = f"{parse.number(text) * float(unit) / float(was or 1):.10g}"

    def unit_key(self, name: str) -> str:
        """Of an option whose unit depends on others: the index's, or per how many. Empty for any other."""
        unit = self.task.options[name].unit
        if unit == INDEX_OR_PER and self._has_catches:
            return INDEX
        return self.entries.get("per") or "1" if unit in (IN_PER, INDEX_OR_PER) else ""

    def of_table(self, table: str) -> list[str]:
        """The options that mean nothing once that further table is removed."""
        return [
            name
            for name, option in self.task.options.items()
            if table != "data"
            and (
                table in (option.column_of, option.filters, *option.needs)
                or any(s.columns_of == table for s in option.sides)
            )
        ]

    def _without_doubled_strata(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """A column that is compared, or that names species or clusters, divides the results already."""
        dividers = {name: keywords.get(name, []) for name, option in self.task.options.items() if option.divides}
        columns = {name: value if isinstance(value, list) else [value] for name, value in dividers.items()}
        by = keywords.get("by", [])
        if set(by) & set(columns.get("cluster", [])) and "per_cluster" in self.task.options:
            keywords["per_cluster"] = True
        if by:
            keywords["by"] = [name for name in by if not any(name in each for each in columns.values())]
        return keywords

    def _values(self) -> dict[str, Any]:
        """Of the options that were touched, as far as they can be read."""
        touched = {key.partition(".")[0] for key in self.entries}
        values: dict[str, Any] = {}
        for name in touched & self.task.controls.keys():
            values[name] = None
            with suppress(InputError):
                values[name] = self.task.controls[name].value(self.entries)
        return values

    def _fill(self, name: str, value: Any) -> None:
        for key in [key for key in self.entries if key.partition(".")[0] == name]:
            del self.entries[key]
        for key, text in self.task.controls[name].filled(value):
            self.entries.add(key, text)

    def _is_stale(self, control: Control) -> bool:
        """Whether it names only columns, or a sheet, that another file had."""
        option, names = control.option, control.texts(self.entries)
        if option.sheet_of:
            return not set(names) & set(self.attachments.by_option[option.sheet_of].sheets)
        is_columns = isinstance(control, Columns) and bool(names)
        return is_columns and not any(self.attachments.named(option.column_of or "", name) for name in names)

    def suggest(self) -> None:
        """A choice that the file lacks gives way to a suggestion. With none it stays, and is shown as lacking."""
        task, previews = self.task, self.attachments.first_previews
        given = {name: value for name, value in self._values().items() if not self._is_stale(task.controls[name])}
        self._usual = set(suggested(task.entry.function_name, task.options, {}, previews))
        found = suggested(task.entry.function_name, task.options, given, previews)
        for name, option in task.options.items():
            if option.sheet_of and name not in given:
                found[name] = self.attachments.by_option[option.sheet_of].sheets[:1]
        for name, value in found.items():
            self._fill(name, value)
        self.suggested = {name for name, value in found.items() if value}
        if "per" in task.options and "per" not in given and not task.options["per"].needs:
            self._fill("per", 1000 if self._has_catches else 100)
        for name in filter(self.unit_key, task.options):
            self._keep_in_its_unit(name)

    @property
    def _has_catches(self) -> bool:
        values = self._values()
        return self.task.entry.name == "vector-index" or bool(values.get("traps") or values.get("catch"))

    def show(self, error: InputError) -> None:
        """Result words that were not known each get a row, in which to say what they mean."""
        self.error = error
        if error.words and isinstance(control := self.task.controls.get("label"), Pairs):
            self._unknown_words = error.words
            known = {word for row in control.rows(self.entries) for word in row["left"]}
            for at, word in enumerate(word for word in error.words[:_MOST_UNKNOWN_WORDS] if word not in known):
                self.entries.update({f"label.new{at}.left": word, f"label.new{at}.asked": "yes"})
            self.error = error.about("label")

    def rows(self, control: Rows) -> list[dict[str, list[str]]]:
        """Less any question about a word that is no longer in the way."""
        rows = control.rows(self.entries)
        return [
            row for row in rows if not row.get("asked") or any(row["right"]) or row["left"][0] in self._unknown_words
        ]

    def labels_of(self, name: str) -> list[str]:
        """Of the columns that an option names."""
        control = self.task.controls.get(name)
        columns = control.texts(self.entries) if control else []
        return list(dict.fromkeys(each for column in columns for each in self.attachments.labels("data", column) or []))

    def offered(self, option: Option[Any, Any], side: Side) -> list[str] | dict[str, str]:
        if side.columns_of:
            return self.attachments.columns(side.columns_of)
        return list(filter(None, self.labels_of(side.labels_of))) if side.labels_of else dict(option.choices)

    def unit(self, option: Option[Any, Any]) -> str:
        return unit_words(option.unit, self.entries.get("per") or "1", self._has_catches)

    def hint(self, option: Option[Any, Any]) -> str:
        return worded(option.hint or option.help, self.task.spelling).strip()

    def is_set(self, control: Control) -> bool:
        return bool(
            self.rows(control)
            if isinstance(control, Rows)
            else control.texts(self.entries) or control.texts(self.entries, ".number")
        )

    def is_at_fault(self, control: Control) -> bool:
        return self.error is not None and self.error.option == control.name

    @property
    def waits_for_pools(self) -> bool:
        return self.task.reads_pools and not self.attachments.by_option["data"].previews

    def layout(self) -> Layout:
        """What is suggested comes into view. What is about a table that is not there stays out of it."""
        layout = Layout()
        for name, control in self.task.controls.items():
            option, section = control.option, control.option.section
            if option.sheet_of:
                continue
            if option.column_of == "traps" and not self.attachments.by_option["traps"].uploads:
                section = TrapOptions.nights.section
            if name in self._usual or name in self.suggested:
                layout.columns.append(control)
            elif self.waits_for_pools and option.encoding_of == "data" and self.attachments.by_option["data"].error:
                layout.sections[section or ""] = [control]
            elif self.waits_for_pools and (section or not option.is_file):
                continue
            elif section and not option.required:
                layout.sections.setdefault(section, []).append(control)
            elif option.is_file:
                layout.tables.append(control)
            elif option.column_of and self.task.reads_pools and not option.required:
                layout.columns.append(control)
            else:
                layout.choices.append(control)
        # The pool table's own columns come first, and the trap table's last.
        layout.columns.sort(
            key=lambda each: (each.name in TrapOptions.declared, each.name not in SurveyOptions.declared)
        )
        return layout

    def sheet_control(self, table: str) -> Control | None:
        return next((each for each in self.task.controls.values() if each.option.sheet_of == table), None)
