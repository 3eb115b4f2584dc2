"""How each kind of option is typed on the page: a form's entries as the option's value, and the other way round.

An option's entries are named after it: `size`, `size.number`, or `where.0.column` for a part of its first row.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, TypeAlias

from werkzeug.datastructures import MultiDict

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option
from poolwise.api.recording import value_text
from poolwise.errors import InputError, mention, quoted
from poolwise.web.units import in_unit, with_unit

Entries: TypeAlias = MultiDict[str, str]
Filled: TypeAlias = list[tuple[str, str]]

COMPARISONS = {"=": "is", "!=": "is not", ">=": "is at least", ">": "is above", "<=": "is at most", "<": "is below"}


class Control:
    """One line of text. `kind` names the macro that draws it."""

    kind: ClassVar[str] = "text"

    def __init__(self, option: Option[Any, Any]) -> None:
        self.option, self.name = option, option.name

    def texts(self, entries: Entries, part: str = "") -> list[str]:
        return [text.strip() for text in entries.getlist(self.name + part) if text.strip()]

    def _typed(self, text: str) -> str:
        """What is typed is never a column's name, since columns are chosen from a list."""
        value = with_unit(self.option, text)
        if self.option.or_number and isinstance(self.option.checked(value), str):
            raise InputError(f"{mention(self.name)} {quoted(text)} must be a number.", self.name)
        return value

    def value(self, entries: Entries) -> Any:
        """As the command takes it; None if nothing was given."""
        texts = self.texts(entries)
        if len(texts) > 1:
            raise InputError(f"{mention(self.name)} takes one value.", self.name, "Choose one.")
        return self._typed(texts[0]) if texts else None

    def filled(self, value: Any) -> Filled:
        """The entries that give that value."""
        return [(self.name, in_unit(self.option, self._spaced(value)))]

    def _spaced(self, value: Any) -> str:
        """With a space after each comma of a list, where it cannot be taken for a decimal mark."""
        text, parsed = value_text(self.option, value), self.option.checked(value)
        is_list = type(parsed) is tuple and len(parsed) > 1 and text.count(",") == len(parsed) - 1
        return ", ".join(part.strip() for part in text.split(",")) if is_list else text

    @property
    def placeholder(self) -> str:
        """The default, in the field's unit."""
        return in_unit(self.option, value_text(self.option, self.option.default)) if self.option.default else ""

    def spoken(self, value: str) -> str:
        """A value that a message advises, as it would be set here."""
        return f"set to {in_unit(self.option, value)}" if self.option.metavar else "ticked"


class Choice(Control):
    kind = "choice"

    def filled(self, value: Any) -> Filled:
        text = value_text(self.option, value)
        return [(self.name, "" if text == str(self.option.default) else text)]

    def spoken(self, value: str) -> str:
        return f"set to “{self.option.choices.get(value, value)}”"

    @property
    def choices(self) -> dict[str, str]:
        """The default comes first and is sent as a blank, which asks for nothing."""
        others, default = dict(self.option.choices), self.option.default
        if default is not None and str(default) not in others:
            return others
        return {"": others.pop(str(default), "the usual"), **others}


class Label(Control):
    """One of the labels of the column that another option names."""

    kind = "label"


class Formula(Control):
    """Typed, or made of the columns that are ticked."""

    kind = "formula"

    def value(self, entries: Entries) -> Any:
        typed, terms = super().value(entries), self.texts(entries, ".terms")
        if typed and terms:
            raise InputError(f"{mention(self.name)} is both ticked and written.", self.name, "Clear one of them.")
        outcome = entries.get("positives") or entries.get("result") or "result"
        named = [name if name.isidentifier() else f"`{name}`" for name in (outcome, *terms)]
        return f"{named[0]} ~ {' + '.join(named[1:])}" if terms else typed


class Switch(Control):
    kind = "switch"

    def value(self, entries: Entries) -> Any:
        return True if self.texts(entries) else None

    def filled(self, value: Any) -> Filled:
        return [(self.name, "on" if value else "")]


class Lines(Control):
    kind = "lines"

    def value(self, entries: Entries) -> Any:
        return [line.strip() for text in self.texts(entries) for line in text.splitlines() if line.strip()] or None

    def filled(self, value: Any) -> Filled:
        return [(self.name, "\n".join(map(str, parse.entries_of(value))))]


class Files(Control):
    """Each entry is an upload's key, a slash, and its name. No entry can name a path."""

    kind = "files"

    def filled(self, value: Any) -> Filled:
        return [(self.name, "/" + str(path).replace("\\", "/").rpartition("/")[2]) for path in parse.tables_in(value)]


class Columns(Control):
    """One column or sheet, or several, or a number in a column's place."""

    kind = "columns"

    def value(self, entries: Entries) -> Any:
        if numbers := self.texts(entries, ".number"):
            return self._typed(numbers[0])
        names = list(dict.fromkeys(self.texts(entries)))
        if self.option.or_number:
            names = list(map(parse.as_column, names))
        return (names if self.option.repeats else names[0]) if names else None

    def filled(self, value: Any) -> Filled:
        if not self.option.or_number:
            return [(self.name, str(name)) for name in parse.entries_of(value)]
        if isinstance(column := self.option.checked(value), str):
            return [(self.name, column)]
        return [(f"{self.name}.number", in_unit(self.option, value_text(self.option, value)))]

    def spoken(self, value: str) -> str:
        return f"set to {quoted(value)}"


class Rows(Control):
    """An option that repeats, with a row of `parts` for each of its entries. A row counts once its first is set."""

    parts: ClassVar[tuple[str, ...]]

    def rows(self, entries: Entries) -> list[dict[str, list[str]]]:
        prefixes = dict.fromkeys(key.rpartition(".")[0] for key in entries if key.startswith(f"{self.name}."))
        rows = [{part: entries.getlist(f"{prefix}.{part}") for part in self.parts} for prefix in prefixes]
        return [row for row in rows if self._is_begun(row)]

    def _is_begun(self, row: dict[str, list[str]]) -> bool:
        return any(row[self.parts[0]])

    def _entry(self, row: dict[str, list[str]]) -> Any:
        raise NotImplementedError

    def _row(self, parsed: Any) -> Iterator[tuple[str, str]]:
        raise NotImplementedError

    def _unfinished(self, what: str) -> InputError:
        return InputError(f"{mention(self.name)} lacks {what}.", self.name, "Fill it in, or remove that line.")

    def value(self, entries: Entries) -> Any:
        return [entry for row in self.rows(entries) if (entry := self._entry(row))] or None

    def filled(self, value: Any) -> Filled:
        numbered = enumerate(self.option.checked(value))
        return [(f"{self.name}.{at}.{part}", text) for at, parsed in numbered for part, text in self._row(parsed)]


def _one(texts: list[str]) -> str:
    return texts[0].strip() if texts else ""


class Filters(Rows):
    """`seen` holds the labels that were on offer when a line was last set."""

    kind, parts = "filters", ("column", "how", "labels", "typed", "seen")

    def _entry(self, row: dict[str, list[str]]) -> Any:
        column, how, typed = _one(row["column"]), _one(row["how"]) or "=", _one(row["typed"])
        if how not in ("=", "!=") and typed:
            return column + how + typed
        labels = [*row["labels"], *(label.strip() for label in typed.split(",") if label.strip())]
        if how not in ("=", "!=") or not labels:
            raise self._unfinished(f"a value for {quoted(column)}")
        return column + how.removesuffix("="), labels

    def _row(self, parsed: Any) -> Iterator[tuple[str, str]]:
        yield "column", parsed.column
        yield "how", parsed.bound.comparison if parsed.bound else "!=" if parsed.negated else "="
        yield from (("typed" if parsed.bound else "labels", label) for label in parsed.values)

    def spoken(self, value: str) -> str:
        try:
            rule = parse.row_filter(value)
        except ValueError:
            return f"set to {value}"
        how = COMPARISONS[dict(self._row(rule))["how"]]
        return f"{quoted(rule.column)} {how} {' or '.join(quoted(label) for label in rule.values)}"


class Groups(Rows):
    """Several labels under one name."""

    kind, parts = "groups", ("name", "column", "labels")

    def _is_begun(self, row: dict[str, list[str]]) -> bool:
        return any(row["name"] + row["column"]) or bool(row["labels"])

    def _entry(self, row: dict[str, list[str]]) -> Any:
        name, column = _one(row["name"]), _one(row["column"])
        if not name or not row["labels"]:
            raise self._unfinished("its labels" if name else "a name")
        return f"{column}:{name}" if column else name, row["labels"]

    def _row(self, parsed: Any) -> Iterator[tuple[str, str]]:
        yield from (("name", parsed.new), ("column", parsed.column or ""))
        yield from (("labels", label) for label in parsed.old)

    def spoken(self, value: str) -> str:
        name, _, labels = value.partition("=")
        return f"with {labels.replace(',', ', ')} as {quoted(name.rpartition(':')[2])}"


class Pairs(Rows):
    """Two choices, as the option's `sides` describe them. A row that the page has `asked` for may be left open."""

    kind, parts = "pairs", ("left", "right", "asked")

    def _is_begun(self, row: dict[str, list[str]]) -> bool:
        return any(row["left"] + row["right"]) or bool(row["asked"])

    def _entry(self, row: dict[str, list[str]]) -> Any:
        left, right = _one(row["left"]), _one(row["right"])
        if row["asked"] and not right:
            # The command asks again, if that word is still there.
            return None
        for side, text in zip(self.option.sides, (left, right), strict=True):
            if not text and side.blank is None:
                raise self._unfinished(f"a choice for {quoted(left or right)}")
        # A pair of columns may be one name. A blank word is a word.
        return (left, right) if (left and right) or self.option.choices else left or right

    def _row(self, parsed: Any) -> Iterator[tuple[str, str]]:
        left, right = parsed
        if isinstance(right, bool):
            right = list(self.option.choices)[0 if right else 1]
        yield from (("left", left or ""), ("right", right))

    def spoken(self, value: str) -> str:
        left, equals, right = value.rpartition("=")
        if right.isupper() and right.startswith(("NAME", "COL")):
            return "with a line for " + ("each" if left.isupper() else quoted(left))
        return (
            f"with {quoted(left)} as “{self.option.choices.get(right, right)}”" if equals else f"set to {quoted(right)}"
        )


def control_of(option: Option[Any, Any], has_a_table: bool = True) -> Control:
    """With no table, a number is typed where a column would be chosen."""
    kinds: list[tuple[object, type[Control]]] = [
        (option.is_file, Files),
        (option.is_formula, Formula),
        (option.sides, Pairs),
        (option.filters, Filters),
        (option.groups_of, Groups),
        ((option.column_of or option.sheet_of) and has_a_table, Columns),
        (option.labels_of, Label),
        (option.metavar is None, Switch),
        (option.repeats, Lines),
        (option.choices, Choice),
    ]
    return next((kind for applies, kind in kinds if applies), Control)(option)
