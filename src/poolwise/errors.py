"""The one error that users are meant to see, as data that each interface puts in its own words."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

MAX_SIZE = 10**6
MAX_POOLS = 10**12
MAX_OUTCOMES = 10**7

Spelling: TypeAlias = Callable[[str, str | None], str]
"""How an interface names an option, given its keyword and perhaps a value for it."""

# Unicode's noncharacters are meant for a program's internal use, and `quoted` escapes any in a user's text.
_START, _VALUE, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_MENTION = re.compile(f"{_START}(\\w+)(?:{_VALUE}([^{_END}]*))?{_END}")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def mention(option: str, value: object = None) -> str:
    """An option, and perhaps a value for it, to be put in a message and spelled by whoever shows that."""
    if value is None:
        return f"{_START}{option}{_END}"
    return f"{_START}{option}{_VALUE}{str(value).replace(_END, '')}{_END}"


def as_flag(option: str, value: str | None = None) -> str:
    """The command line's spelling.

    >>> as_flag("pool_id", "Tube no")
    "--pool-id 'Tube no'"
    """
    flag = "--" + option.replace("_", "-")
    return flag if value is None else f"{flag} {shlex.quote(value)}"


def as_keyword(option: str, value: str | None = None) -> str:
    """Python's spelling.

    >>> as_keyword("pool_id", "Tube no"), as_keyword("nights", "1"), as_keyword("by")
    ("pool_id='Tube no'", 'nights=1', '`by`')
    """
    if value is None:
        return f"`{option}`"
    return f"{option}={value if _NUMBER.fullmatch(value) else repr(value)}"


def worded(text: str, spelling: Spelling) -> str:
    """The text with each of its mentions spelled out."""
    return _MENTION.sub(lambda found: spelling(found[1], found[2]), text)


class InputError(ValueError):
    """Input that poolwise cannot use.

    `option` is the keyword at fault, where there is one. `cause` says what is wrong, and `remedy` what to do next.
    `words` are the result words that were not known.
    """

    def __init__(self, cause: str, option: str | None = None, remedy: str = "") -> None:
        super().__init__(cause, option, remedy)
        self.option = option
        self.words: list[str] = []
        self._cause, self._remedy = cause, remedy

    @property
    def cause(self) -> str:
        return worded(self._cause, as_keyword)

    @property
    def remedy(self) -> str:
        return worded(self._remedy, as_keyword)

    def worded(self, spelling: Spelling) -> str:
        """The cause and the remedy, for an interface that spells options in that way."""
        return worded(f"{self._cause} {self._remedy}".strip(), spelling)

    def renamed(self, options: dict[str, str]) -> "InputError":
        """The same error about other options, as when a reader of tables has served the trap table."""

        def respell(option: str, value: str | None) -> str:
            return mention(options.get(option, option), value)

        option = options.get(self.option or "", self.option)
        error = InputError(worded(self._cause, respell), option, worded(self._remedy, respell))
        error.words = self.words
        return error

    def about(self, option: str) -> "InputError":
        """The same words, to be shown beside another option."""
        return InputError(self._cause, option, self._remedy)

    def advising(self, remedy: str) -> "InputError":
        """The same error with a further way on."""
        error = InputError(self._cause, self.option, f"{self._remedy} {remedy}".strip())
        error.words = self.words
        return error

    def __str__(self) -> str:
        return self.worded(as_keyword)

    def __repr__(self) -> str:
        return f"InputError({str(self)!r})"


@contextmanager
def options_renamed(options: dict[str, str]) -> Iterator[None]:
    """The readers of tables and cells advise the pool table's options. For another table they must be its own."""
    try:
        yield
    except InputError as error:
        raise error.renamed(options) from None


def quoted(value: object) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 30) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(quoted(item) for item in items[:most]) + rest
