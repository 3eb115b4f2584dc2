"""A command's words as a line that a shell reads back as just those words."""

import os
import re
import shlex
from collections.abc import Callable, Sequence

# Anything else may be an operator, a variable, a list or a number to PowerShell.
_PLAIN = re.compile(r"--?[a-z][a-z-]*|[A-Za-z][\w.-]*|[1-9]\d{0,8}|0", re.ASCII)
# PowerShell takes the typographic single quotes for plain ones (about_Quoting_Rules).
_QUOTES = re.compile("['\u2018\u2019\u201a\u201b]")


def for_powershell(words: Sequence[str]) -> str:
    """
    >>> print(for_powershell(["poolwise", "R&D.csv", "--label", ">40=negative", "--title", "Bob's"]))
    poolwise 'R&D.csv' --label '>40=negative' --title 'Bob''s'
    """
    return " ".join(word if _PLAIN.fullmatch(word) else "'" + _QUOTES.sub(r"\g<0>\g<0>", word) + "'" for word in words)


SHELLS: dict[str, Callable[[Sequence[str]], str]] = {"macOS and Linux": shlex.join, "PowerShell": for_powershell}
for_this_system = for_powershell if os.name == "nt" else shlex.join
