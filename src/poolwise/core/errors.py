"""The one error that users are meant to see, and the limits that it enforces."""

from collections.abc import Iterable

MAX_SIZE = 10**6
MAX_POOLS = 10**12
MAX_OUTCOMES = 10**7


class InputError(ValueError):
    """Input that poolwise cannot use. The message names the cause and the next step.

    `option` is the keyword at fault, where there is one. `words` are the result words that were not known.
    """

    def __init__(self, message: str, option: str | None = None) -> None:
        super().__init__(message)
        self.option = option
        self.words: list[str] = []


def flag(option: str) -> str:
    """A keyword as the command line spells it, which is how messages name it everywhere."""
    return "--" + option.replace("_", "-")


def quoted(value: object) -> str:
    """A user's value, short and with control characters escaped, for a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 30) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(quoted(item) for item in items[:most]) + rest
