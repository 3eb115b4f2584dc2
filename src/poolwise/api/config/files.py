"""Config files: which of a file's options apply to a command. `layers.py` says how two layers combine.

Options come in layers: the top of the file, then `[plan]`, then the command's own table, then the call.
"""

import difflib
import io
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from poolwise.api import registry
from poolwise.api.config.layers import Layer, overlaid
from poolwise.api.options.declaring import is_set, options_of
from poolwise.errors import InputError, listed, mention, quoted

OUTPUT_KEYS = ("output", "format")
PLANS = tuple(entry.function_name for entry in registry.PLANS)
# Each may have a table in the file, but for the one that takes no config.
_COMMANDS = tuple(name for name in registry.BY_FUNCTION_NAME if name != "example")

# A shared key that a command lacks is passed over, but not these. Each would have changed the answer of a
# command that takes any of the options beside it.
_VITAL_TO = {
    "cluster": ("data",),
    "merge": ("data",),
    "prior_absent": ("prior",),
    "icc": ("prevalence", "good"),
}
# In these commands a shared key is idle without another.
_IDLE_WITHOUT = {
    ("regress", "per"): ("predict", "curve"),
    ("accept", "pools"): ("accept",),
    ("risk", "seed"): ("simulate",),
    ("reproduce", "seed"): ("simulate",),
}


@dataclass(frozen=True)
class Configured:
    """A call's keywords with the file's filled in. `destination` holds the file's `output` and `format`."""

    keywords: Layer
    destination: Layer = field(default_factory=dict)
    notices: tuple[str, ...] = ()


def configured(command: str, call: Layer) -> Configured:
    """`command` is the name of its function."""
    if call.get("config") is None:
        return Configured(call)
    file = _ConfigFile(call["config"], command)
    shared, own = file.layers()
    settled = own.keys() | call.keys()
    merged: Layer = {}
    passed_over: list[str] = []
    for layer in shared:
        idle = file.passed_over(layer, settled)
        passed_over += idle
        merged = overlaid(merged, {key: value for key, value in layer.items() if key not in idle}, command)
    merged = overlaid(merged, own, command)
    if command == "estimate":
        file.check_threshold_keeps_its_units(merged, call)
    merged = overlaid(merged, call, command)
    destination = {key: merged.pop(key) for key in OUTPUT_KEYS if key in merged and key not in file.takes}
    notices = []
    if unused := [key for key in dict.fromkeys(passed_over) if key not in settled]:
        names = listed("file" if key == "data" else key for key in unused)
        notices.append(f"{file.name}: passed over {names}, as meant for another command than {file.typed}.")
    return Configured(merged, destination, tuple(notices))


def _keywords_of(name: str) -> set[str]:
    return set(options_of(registry.BY_FUNCTION_NAME[name].function)) - {"config"}


def _is_bare_number(threshold: Any) -> bool:
    """Such a threshold is in the units of `per`."""
    return threshold is not None and "%" not in str(threshold)


class _ConfigFile:
    """One file, as one command reads it."""

    def __init__(self, path: Any, command: str) -> None:
        import tomllib

        try:
            is_open = isinstance(path, io.BytesIO)
            self._path = Path(getattr(path, "name", "config") if is_open else path).expanduser()
            self._document = tomllib.loads(
                (path.getvalue() if is_open else self._path.read_bytes()).decode("utf-8-sig")
            )
        except (OSError, ValueError, TypeError) as error:
            name, problem = path.name if is_open else str(path), getattr(error, "strerror", error)
            raise InputError(f"Cannot read the config file {name!r}: {problem}.", "config") from None
        self.name, self._command = self._path.name, command
        entry = registry.BY_FUNCTION_NAME[command]
        self.typed = entry.name
        self._own_table = "[" + self.typed.replace(" ", ".") + "]"
        self.takes = _keywords_of(command)
        self._paths = {"output", *(name for name, option in options_of(entry.function).items() if option.is_file)}

    def layers(self) -> tuple[list[Layer], Layer]:
        """The layers that this command shares with others, lowest first, and its own."""
        top, tables = self._split(self._document, (*_COMMANDS, "plan"))
        every_plan, plan_tables = self._split(tables.get("plan", {}), PLANS)
        if stray := [key for key, value in every_plan.items() if isinstance(value, dict)]:
            raise self._unknown(f"the table [plan.{stray[0]}], which is no plan", stray[0], PLANS)
        self._check_known(top, _COMMANDS, "command")
        shared = [top]
        if self._command in PLANS:
            self._check_known(every_plan, PLANS, "plan")
            shared.append(every_plan)
        own: Layer = {}
        for home in (tables, plan_tables):
            own = overlaid(own, self._split(home.get(self._command, {}), ())[0], self._command)
        for key in own:
            if key not in self.takes and key not in OUTPUT_KEYS:
                problem = f"{quoted(key)} under {self._own_table}, which {self.typed} does not take"
                raise self._unknown(problem, key, self.takes)
        return shared, own

    def _split(self, table: Mapping[str, Any], table_names: Collection[str]) -> tuple[Layer, dict[str, Layer]]:
        """A table's options under their keywords, and the commands' tables inside it."""
        entries: Layer = {}
        for written, value in table.items():
            key = "data" if written == "file" else written.replace("-", "_")
            if entries.setdefault(key, value) != value:
                raise InputError(f"{self.name} sets {quoted(written)} twice, in two spellings.", "config", "Keep one.")
        tables = {key: value for key, value in entries.items() if key in table_names and isinstance(value, dict)}
        options = {key: value for key, value in entries.items() if key not in tables}
        for key in options.keys() & self._paths:
            options[key] = self._beside(options[key])
        return options, tables

    def _beside(self, path: Any) -> Any:
        if isinstance(path, list):
            return [self._beside(each) for each in path]
        return path if path == "-" else str(self._path.parent / os.path.expanduser(str(path)))

    def _check_known(self, layer: Layer, commands: Collection[str], noun: str) -> None:
        # The other commands are loaded only for a key that this one lacks.
        if not (others := [key for key in layer if key not in self.takes and key not in OUTPUT_KEYS]):
            return
        known = {key for name in commands for key in _keywords_of(name)}
        for key in others:
            if key not in known and isinstance(layer[key], dict):
                raise self._unknown(f"the table [{key}], which is no {noun}", key, [*commands, "plan", "where"])
            if key not in known:
                raise self._unknown(f"{quoted(key)}, which no {noun} takes", key, [*known, "file", *OUTPUT_KEYS])

    def _unknown(self, problem: str, key: str, known: Collection[str]) -> InputError:
        nearest = difflib.get_close_matches(key.lower(), sorted(known), n=1)
        advice = (
            f"Did you mean {quoted(nearest[0])}?" if nearest else "Remove it, or see the reference for the options."
        )
        return InputError(f"{self.name} has {problem}.", "config", advice)

    def passed_over(self, layer: Layer, settled: Collection[str]) -> list[str]:
        """The keys of a shared layer that are for other commands. `settled` are the keys of the layers above."""
        lacked = [key for key in layer if key not in self.takes and key not in OUTPUT_KEYS]
        for key in lacked:
            # A regression's prior is of another kind, which prior_absent does not bear on.
            takes = self.takes - {"prior"} if self._command == "regress" else self.takes
            if is_set(layer[key]) and takes.intersection(_VITAL_TO.get(key, ())):
                raise self._cannot_pass_over(key)
        idle = lacked + [key for key in layer if key in self.takes and self._means_something_else(key, layer)]
        for (command, key), needed in _IDLE_WITHOUT.items():
            if command == self._command and key in layer and not {*needed} & {*layer, *settled}:
                idle.append(key)
        uses_threshold = "threshold" in self.takes and not {"threshold", "versus"} & {*idle, *settled}
        if self._command in PLANS and "per" in lacked and uses_threshold and _is_bare_number(layer.get("threshold")):
            raise InputError(
                f"In {self.name} the threshold is in the units of 'per', which {self.typed} does not take.",
                "threshold",
                f"Give {mention('threshold')} as a percentage.",
            )
        # Another command's layer names that command's files, which this result must not replace.
        if "output" in layer and (idle or not self._can_write(layer["output"])):
            idle.append("output")
        return idle

    def _means_something_else(self, key: str, layer: Layer) -> bool:
        """Whether the key has another sense in the command that its neighbours are for."""
        if key == "prior":
            return (self._command == "regress") != (str(layer[key]).strip().lower() == "weak")
        if key in ("threshold", "catch"):
            # With no trap table, the catches are a column of the pool table. A plan's catch is a number.
            names_catches = bool(layer.keys() & {"traps", "visit"}) or any(
                map(str.isalpha, str(layer.get("catch", "")))
            )
            return names_catches and "traps" not in self.takes
        if "data" in self.takes:
            return key == "pools" and "prevalence" in layer and "positives" not in layer
        names_a_column = isinstance(layer[key], str) and any(map(str.isalpha, layer[key]))
        if key == "size":
            return names_a_column and "data" in layer
        return key == "pools" and "positives" in layer

    def _can_write(self, output: Any) -> bool:
        if self._command == "reproduce":
            return isinstance(output, str) and (not Path(output).suffix or os.path.isdir(output))
        return self._command != "serve"

    def _cannot_pass_over(self, key: str) -> InputError:
        return InputError(
            f"{self.name} has {quoted(key)}, which {self.typed} does not take, and leaving it out would change the "
            "answer.",
            "config",
            "To run without it, move it under the table of the command that it is for.",
        )

    def check_threshold_keeps_its_units(self, from_file: Layer, call: Layer) -> None:
        if "threshold" in call or not _is_bare_number(from_file.get("threshold")):
            return
        if "per" in call and "per" in from_file and str(call["per"]) != str(from_file["per"]):
            raise InputError(
                f"The threshold in {self.name} is per {from_file['per']}, and {mention('per')} would change what it "
                "means.",
                "threshold",
                f"Give {mention('threshold')} as well, in the new units.",
            )
