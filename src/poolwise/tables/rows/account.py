"""What became of each row of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from poolwise.numerics.arrays import Ints


@dataclass(frozen=True)
class RowAccount:
    """Where each row of a table went: used + skipped + filtered = read. Wholly empty rows are not rows.

    `is_stacked` says that the rows went below those of the account before, as one table.
    """

    source: str
    read: int
    filtered: int
    skipped_rows: Mapping[str, Ints] = field(repr=False)
    is_stacked: bool = field(default=False, repr=False)

    @property
    def skipped(self) -> Mapping[str, int]:
        return {reason: len(rows) for reason, rows in self.skipped_rows.items()}

    @property
    def used(self) -> int:
        return self.read - self.filtered - sum(self.skipped.values())

    def __str__(self) -> str:
        rows = "row" if self.read == 1 else "rows"
        parts = [f"{self.read:,} {rows} read", f"{self.used:,} used"]
        if reasons := ", ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items()):
            parts.append(f"{sum(self.skipped.values()):,} skipped ({reasons})")
        if self.filtered:
            parts.append(f"{self.filtered:,} filtered out")
        return f"{self.source}: {', '.join(parts)}."
