"""What was asked for, which every file that has room carries beside its numbers."""

from dataclasses import dataclass

from poolwise.output.shells import for_this_system


@dataclass(frozen=True)
class Record:
    """`words` are those of the command that repeats the result. `filters` and `assay` are phrases, or empty.

    `subject` is what the filters chose, such as a species or a virus, as a title names it.
    """

    words: tuple[str, ...] = ()
    filters: str = ""
    assay: str = ""
    perfect_test: bool = True
    subject: str = ""

    @property
    def command(self) -> str:
        """Quoted for PowerShell on Windows, and elsewhere for a POSIX shell."""
        return for_this_system(self.words)

    @property
    def entries(self) -> dict[str, str]:
        named = {"Filters": self.filters, "Assay": self.assay, "Command": self.command}
        return {label: text for label, text in named.items() if text}

    @property
    def caption(self) -> str:
        """What a reader of the table or plot alone would otherwise assume wrongly: all rows, and a perfect test."""
        parts = [self.filters] if self.filters else []
        if not self.perfect_test:
            parts.append(f"Test {self.assay}")
        return " ".join(f"{part}." for part in parts)
