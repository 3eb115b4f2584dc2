"""The files that a form holds, and the columns and labels that they offer to its fields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from poolwise.api.options.declaring import Option
from poolwise.api.preview import Preview
from poolwise.errors import InputError, mention
from poolwise.web.controls import Entries
from poolwise.web.tasks import Task
from poolwise.web.uploads import Upload


@dataclass
class Attachment:
    """What one option was given. `missing` names the files that the server no longer holds."""

    uploads: list[Upload] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
    """The choice of them, if there is one. Unless the form makes it, the first is used."""
    previews: list[Preview] = field(default_factory=list)
    error: InputError | None = None


class Attachments:
    def __init__(self, task: Task, entries: Entries, held: Callable[[str], Upload | None]) -> None:
        self._task, self._entries = task, entries
        self.by_option = {name: self._read(option, held) for name, option in task.options.items() if option.is_file}

    def _texts_of(self, is_wanted: Callable[[Option[Any, Any]], bool]) -> list[str]:
        controls = [control for control in self._task.controls.values() if is_wanted(control.option)]
        return [text for control in controls for text in control.texts(self._entries)]

    def _read(self, option: Option[Any, Any], held: Callable[[str], Upload | None]) -> Attachment:
        found = Attachment()
        for entry in self._task.controls[option.name].texts(self._entries):
            key, _, name = entry.partition("/")
            if upload := held(key):
                found.uploads.append(upload)
            else:
                found.missing.append(name)
        if found.uploads and option.is_table:
            try:
                self._look(option, found)
            except InputError as error:
                found.error = error.about(option.name)
        return found

    def _look(self, option: Option[Any, Any], found: Attachment) -> None:
        sheets = list(dict.fromkeys(sheet for upload in found.uploads for sheet in upload.sheets))
        found.sheets = sheets if len(sheets) > 1 else []
        chosen = [sheet for sheet in self._texts_of(lambda other: other.sheet_of == option.name) if sheet in sheets]
        encoding = next(iter(self._texts_of(lambda other: other.encoding_of == option.name)), None)
        header = self._entries.get(f"{option.name}.header", type=int)
        # Joined tables stand side by side, and any others are stacked.
        groups = [[upload] for upload in found.uploads] if option.name == "join" else [found.uploads]
        for files in groups:
            held_sheets = [sheet for file in files for sheet in file.sheets]
            used = [sheet for sheet in chosen if sheet in held_sheets] or (held_sheets[:1] if found.sheets else [])
            key = tuple(map(id, files)), tuple(used), encoding, header
            if not (preview := files[0].looks.get(key)):
                preview = Preview(files, used, encoding, header if len(groups) == 1 else None)
                files[0].looks.clear()
                files[0].looks[key] = preview
            found.previews.append(preview)

    @property
    def first_previews(self) -> dict[str, Preview]:
        return {name: found.previews[0] for name, found in self.by_option.items() if found.previews}

    def _previews(self, table: str) -> list[Preview]:
        """Without a trap table, the catches are in the pool table. Either gains the columns of joined ones."""
        own, joined = (self.by_option[name].previews if name in self.by_option else [] for name in (table, "join"))
        if table == "traps" and not own:
            return self._previews("data")
        return own + joined if table in ("data", "traps") else own

    def columns(self, table: str) -> list[str]:
        return list(dict.fromkeys(title for preview in self._previews(table) for title in preview.columns))

    def named(self, table: str, name: str) -> str | None:
        return next(filter(None, (preview.named(name) for preview in self._previews(table))), None)

    def labels(self, table: str, column: str) -> list[str] | None:
        """None if there is no such column, or its labels are too many to list."""
        for preview in self._previews(table):
            if title := preview.named(column):
                return preview.labels(title)
        return None

    def files(self) -> dict[str, Any]:
        """As the command takes them."""
        opened: dict[str, Any] = {}
        for name, found in self.by_option.items():
            if found.missing:
                raise InputError(
                    f"{mention(name)} lacks {', '.join(found.missing)}.", name, "Drop it here, or remove it."
                )
            if found.error:
                raise found.error
            if found.uploads:
                files = [upload.opened() for upload in found.uploads]
                opened[name] = files if len(files) > 1 else files[0]
        return opened

    @property
    def uploads(self) -> list[Upload]:
        return [upload for found in self.by_option.values() for upload in found.uploads]
