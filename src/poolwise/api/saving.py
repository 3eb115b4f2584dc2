"""A call's options, saved as a config file."""

from collections.abc import Mapping
from typing import Any

from poolwise.api.options.declaring import is_set, options_of
from poolwise.api.options.parsing import entries_of, tables_in
from poolwise.api.recording import entry_text, file_text
from poolwise.api.registry import Entry


def config_text(entry: Entry, typed: Mapping[str, Any]) -> str:
    """Under the command's own table, so that other commands' options can be added beside it."""
    import tomli_w

    table: dict[str, Any] = {}
    for name, option in options_of(entry.function).items():
        if not is_set(value := typed.get(name)):
            continue
        if option.is_file:
            paths = [file_text(source, name) for source in tables_in(value)]
            table["file" if name == "data" else name] = paths if len(paths) > 1 else paths[0]
        else:
            table[name] = list(map(entry_text, entries_of(value))) if option.repeats else value
    for word in reversed(entry.name.split()):
        table = {word: table}
    return f"# Run it with: poolwise {entry.name} --config THIS_FILE\n\n{tomli_w.dumps(table)}"
