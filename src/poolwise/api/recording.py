"""What a call asked for, in words that go into its result: the command, the filters and the assay."""

import os
import re
from collections.abc import Mapping
from typing import Any

from poolwise.api.config.layers import FILTERS
from poolwise.api.options.declaring import Declared, Option, Options, is_set
from poolwise.api.options.parsing import entries_of, tables_in
from poolwise.api.options.typed_lists import has_thousands_shape
from poolwise.errors import as_flag, quoted
from poolwise.model.accuracy import Uncertain
from poolwise.model.dilution import Dilution
from poolwise.output.display import percent
from poolwise.output.record import Record
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.labels import as_typed
from poolwise.tables.rows.bounds import COMPARISONS

_FILTERED = {"where": "Rows", "traps_where": "Trap rows", "catch_where": "Catch"}
_CHOICE = re.compile(r"([^=!<>]+)=(.+)")
_ASSAY = ("sensitivity", "specificity", "dilution", "retest_sensitivity", "retest_specificity")


def record_of(command: str, options: Options, typed: Mapping[str, Any]) -> Record:
    """`typed` holds the options as they were given, a config file's included."""
    parsed = vars(options)
    filters = [
        f"{_FILTERED[name]} where " + " and ".join(map(str, parsed[name])) for name in FILTERS if parsed.get(name)
    ]
    accuracies = {name: getattr(options, name) for name in _ASSAY if getattr(options, name, None) is not None}
    return Record(
        _command_words(command, options.declared, _with_pools_for_each_size(typed, parsed)),
        "; ".join(filters),
        ", ".join(f"{name.replace('_', ' ')} {_accuracy_text(value)}" for name, value in accuracies.items()),
        perfect_test=all(value in (1, (1,)) for value in accuracies.values()),
        subject=_subject(typed["where"]) if parsed.get("where") else "",
    )


def _subject(filters: Any) -> str:
    """The labels that the filters ask for. What they leave out, and their ranges, are left to the small print.

    >>> _subject(["species=pipiens,tarsalis", "zone!=East", "size>=5", "Virus = WNV"])
    'species pipiens, tarsalis; Virus WNV'
    """
    choices = (_CHOICE.fullmatch(entry_text(entry)) for entry in entries_of(filters))
    return "; ".join(f"{choice[1].strip()} {choice[2].strip().replace(',', ', ')}" for choice in choices if choice)


def _with_pools_for_each_size(typed: Mapping[str, Any], parsed: Mapping[str, Any]) -> Mapping[str, Any]:
    """Python takes one number of pools for all sizes, and the command line does not."""
    positives, pools = parsed.get("positives"), parsed.get("pools")
    if isinstance(positives, tuple) and isinstance(pools, tuple) and len(pools) < len(positives):
        return {**typed, "pools": pools * len(positives)}
    return typed


def _command_words(command: str, declared: Declared, typed: Mapping[str, Any]) -> tuple[str, ...]:
    """A config file's options are written out, since the file may have changed by the time this is read."""
    words = ["poolwise", *command.split()]
    for name in [name for name in declared if name in typed]:
        option, value = declared[name], typed[name]
        if name == "config" or not is_set(value):
            continue
        if name == "data":
            words += [file_text(source, name) for source in tables_in(value)]
        elif option.is_file:
            words += [word for source in tables_in(value) for word in (as_flag(name), file_text(source, name))]
        elif option.metavar is None:
            words += [as_flag(name)] if value else []
        elif option.repeats:
            words += [word for entry in entries_of(value) for word in (as_flag(name), entry_text(entry))]
        else:
            words += [as_flag(name), value_text(option, value)]
    return tuple(words)


def file_text(source: Any, option: str) -> str:
    """A table in memory has no name, so the option's stands in for it, in capitals."""
    if callable(getattr(type(source), "read", None)):
        source = getattr(source, "name", None)
    if not isinstance(source, str | os.PathLike):
        return option.upper()
    text = str(source)
    return f"./{text}" if text.startswith("-") and text != "-" else text


def _items(value: Any) -> list[str]:
    is_sequence = hasattr(value, "__len__") and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    return [cells.text(item) for item in value] if is_sequence else [cells.text(value)]


def entry_text(entry: Any) -> str:
    if isinstance(entry, tuple) and len(entry) == 2:
        left = cells.text(entry[0])
        equals = "" if left.endswith(tuple(COMPARISONS)) else "="
        labels = _items(entry[1])
        return f"{left}{equals}{labels[0] if len(labels) == 1 else as_typed(labels)}"
    return str(entry)


def value_text(option: Option[Any, Any], value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return ",".join(map(entry_text, value.items()))
    is_range = ".." in (option.metavar or "").replace("...", "")
    text = (".." if is_range else ",").join(_items(value))
    could_be_one_number = has_thousands_shape(text) or text.startswith("0,")
    return text.replace(",", ", ") if could_be_one_number else text


def _accuracy_text(value: Any) -> str:
    if isinstance(value, str):
        return f"from the column {quoted(value)}"
    if isinstance(value, Uncertain | Dilution):
        return str(value)
    return " / ".join(percent(share, 6) for share in dict.fromkeys(value if isinstance(value, tuple) else (value,)))
