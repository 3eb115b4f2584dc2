"""How options are declared: once each, in groups, for Python, the command line, the page and the reference.

    class CostOptions(Options, section="Costs"):
        cost_pool: Option[Number, float] = Option(parse.cost, "COST", "Cost of a test", "What one costs.", default=1)

The annotation gives what a caller may pass and then what a command reads, and mypy checks both. A command's options
are a class that inherits the groups it takes. A step of it is annotated with only the group that it needs.
"""

import copy
import inspect
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    NoReturn,
    Self,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    dataclass_transform,
    get_args,
    overload,
)

from poolwise.api.options import parsing as parse
from poolwise.errors import InputError, mention

Passed = TypeVar("Passed")
Parsed = TypeVar("Parsed", covariant=True)


def is_set(value: Any) -> bool:
    return not (value is None or value is False or (isinstance(value, tuple | list | dict) and not value))


class Side(NamedTuple):
    """One half of an entry such as WORD=MEANING. It offers a table's columns, the labels of the column that another
    option names, or else the option's choices. `blank` says what it means to leave it out, if that is allowed.
    """

    label: str
    columns_of: str = ""
    labels_of: str = ""
    blank: str | None = None


class Details(TypedDict, total=False):
    """What else an option may say of itself. `Option` explains each."""

    default: Any
    required: bool
    needs: tuple[str, ...]
    is_file: bool
    choices: Mapping[str, str]
    unit: str
    column_of: str
    or_number: bool
    usual_column: str
    sheet_of: str
    encoding_of: str
    levels: int
    section: str
    hint: str
    is_table: bool
    labels_of: str
    filters: str
    groups_of: str
    sides: tuple[Side, ...]
    divides: bool
    is_formula: bool


class Option(Generic[Passed, Parsed]):
    """One keyword, flag, config key and field of the page.

    `parser` takes the flag's text or a Python value, and raises ValueError to say what it must be. `label` is what
    the page calls the option, on its field and in messages. `help` names other options by `mention`.
    """

    name: str
    accepts: Any = bool
    """The type that a caller may pass, from the annotation."""
    repeats = False
    default: Any = None
    required = False
    needs: tuple[str, ...] = ()
    """It is refused without one of these options. The message names the first."""
    is_file = False
    """It names a file to read, which a result must not replace and a form must not name."""
    choices: Mapping[str, str] = {}
    """The values that the page lists, with its words for each."""
    is_table = True
    """That file holds a table."""
    unit = ""
    """What the page shows beside the number: one of `units`, or plain words."""
    hint = ""
    """What the page says under the field, where `help` is about how to write a flag."""
    column_of: str | None = None
    """It names a column, of the table that this other option gives."""
    or_number = False
    """A number may stand in for that column."""
    usual_column: str | None = None
    """The column that is looked for when none is named."""
    levels = 0
    """Its entries have an order, and there are up to this many."""
    sheet_of: str | None = None
    """It names a sheet, of the workbook that this other option gives."""
    encoding_of: str | None = None
    """It names the encoding of the file that this other option gives."""
    labels_of = ""
    """It is a label of the column that this other option names."""
    filters = ""
    """It chooses among the rows of the table that this other option gives."""
    groups_of = ""
    """It gives several labels one name: those of this other option's first column, or of any column of its table."""
    sides: tuple[Side, ...] = ()
    """Each of its entries is a pair."""
    is_formula = False
    """It is a model's formula, whose terms may be ticked among the columns."""
    divides = False
    """Its column divides the results, so it need not be a stratum as well."""
    section: str | None = None
    """The title under which the page folds it away: by default its group's. An empty one keeps it in view."""

    def __init__(
        self, parser: Callable[[Any], Parsed], metavar: str | None, label: str, help: str, **details: Unpack[Details]
    ) -> None:
        self.parser: Callable[[Any], Any] = parser
        self.metavar, self.label, self.help = metavar, label, help
        vars(self).update(details)

    def but(self, *, help: str = "", **details: Unpack[Details]) -> Self:
        """A copy, for a command in which the option differs a little."""
        changed = copy.copy(self)
        vars(changed).pop("_parsed_default", None)
        vars(changed).update(details, help=help or self.help)
        return changed

    @property
    def description(self) -> str:
        return f"{self.help} Default: {self.default}." if self.default else self.help

    def checked(self, value: Any) -> Any:
        return None if value is None else parse.checked(self.name, self.parser, value, self.metavar)

    @cached_property
    def _parsed_default(self) -> Any:
        return self.checked(self.default)

    @overload
    def __get__(self, options: None, group: type) -> Self: ...
    @overload
    def __get__(self, options: object, group: type) -> Parsed: ...
    def __get__(self, options: object, group: type) -> Any:
        # A value that was given is in the instance, where Python looks first.
        return self if options is None else self._parsed_default

    if TYPE_CHECKING:
        # Type checkers take the keyword's type from here.
        def __set__(self, options: object, value: Passed | None) -> None: ...


Declared: TypeAlias = Mapping[str, Option[Any, Any]]


def options_of(command: Callable[..., Any]) -> Declared:
    return vars(command)["options"]


class Repeated(Option[Passed, tuple[Parsed, ...]]):
    """A flag that may be given several times. In Python it takes one value, a list or a dict."""

    repeats = True

    def __init__(
        self, parser: Callable[[Any], Parsed], metavar: str, label: str, help: str, **details: Unpack[Details]
    ) -> None:
        any_parser: Callable[[Any], Any] = parser
        super().__init__(any_parser, metavar, label, help, **details)

    def checked(self, value: Any) -> tuple[Parsed, ...]:
        entries = [entry for entry in parse.entries_of(value) if entry is not None]
        return tuple(parse.checked(self.name, self.parser, entry, self.metavar) for entry in entries)


class Tables(Option[Passed, Parsed]):
    """One table or a list of them. A dict is one table, of columns."""

    repeats = True
    is_file = True

    def __init__(self, metavar: str, label: str, help: str, **details: Unpack[Details]) -> None:
        super().__init__(parse.anything, metavar, label, help, **details)

    def checked(self, value: Any) -> Any:
        return None if isinstance(value, list | tuple) and not value else value


class Switch(Option[bool, bool]):
    """A flag with no value."""

    default = False

    def __init__(self, label: str, help: str, **details: Unpack[Details]) -> None:
        super().__init__(parse.switch, None, label, help, **details)


def choice(names: Collection[str], metavar: str, label: str, help: str, **details: Unpack[Details]) -> Option[Any, Any]:
    """One of a few names, which the annotation gives as a Literal. `choices` may give the page words for them."""
    details.setdefault("choices", {name: name for name in names})
    return Option(parse.one_of(names), metavar, label, help, **details)


# Not `frozen_default`: mypy would then read an inherited option as the type that was passed.
@dataclass_transform(kw_only_default=True)
class Options:
    """A frozen group of options, all checked. `declared` holds them in the order of the class and its bases."""

    declared: ClassVar[Declared] = {}

    def __init_subclass__(cls, section: str = "", kw_only: bool = True) -> None:
        """`section` is the title under which the page folds the group away. `kw_only` is for type checkers."""
        for name, annotation in inspect.get_annotations(cls, eval_str=True).items():
            option = vars(cls)[name]
            option.name = name
            if not isinstance(option, Switch):
                option.accepts = get_args(annotation)[0]
            if option.section is None:
                option.section = section
        # The table comes first, and an option that is declared again keeps the place that it had in its group.
        names: dict[str, None] = {}
        for group in cls.__mro__:
            for name, value in vars(group).items():
                if isinstance(value, Option):
                    names.pop(name, None)
                    names[name] = None
        cls.declared = {name: getattr(cls, name) for name in sorted(names, key=lambda name: name != "data")}

    def __init__(self, **keywords: Any) -> None:
        vars(self).update({name: self.declared[name].checked(value) for name, value in keywords.items()})
        for option in self.declared.values():
            if option.required and not self.has(option):
                cause = "Give a file to read." if option.name == "data" else f"{mention(option.name)} is needed."
                raise InputError(cause, option.name)
        for option in self.declared.values():
            if option.needs and option.name in keywords:
                self._check_needs(option)

    def _check_needs(self, option: Option[Any, Any]) -> None:
        if not any(self.has(self.declared[name]) for name in option.needs if name in self.declared):
            needed = "a file to read" if option.needs[0] == "data" else mention(option.needs[0])
            self.refuse(option, reason=f"needs {needed}")

    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> NoReturn:
            raise AttributeError(f"{type(self).__name__} is frozen")

    def has(self, option: Option[Any, Any]) -> bool:
        return is_set(getattr(self, option.name))

    def refuse(self, *options: Option[Any, Any], reason: str, remedy: str = "") -> None:
        """Stop if any of the options was given, rather than ignore it.

        As in `options.refuse(StrataOptions.month_first, reason=f"cannot go with {mention('day_first')}")`.
        """
        for option in options:
            if self.has(option):
                raise InputError(f"{mention(option.name)} {reason}.", option.name, remedy)
