"""Which of a table's first rows is its header."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from poolwise.tables.parsing import cells

HEADER_SEARCH_ROWS = 200
# A column that is filled in fewer rows than this holds notes beside the table.
_LEAST_FILLED = 1 / 3


def _has_letters(key: str) -> bool:
    return any(map(str.isalpha, key))


def find_header(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The first row that holds all the names or else the likeliest header: how well it fits, and its index.

    The fit is the number of names that the row holds, then its number of titles. The likeliest header has the most
    words that stand over a filled column and do not come again in it.
    """
    wanted = set(map(cells.key, names))
    keys: list[dict[int, str]] = []
    found: tuple[tuple[int, int], int] | None = None
    for index, row in enumerate(rows[:HEADER_SEARCH_ROWS]):
        keys.append({position: key for position, cell in enumerate(row) if cell != "" and (key := cells.key(cell))})
        titles = set(keys[-1].values())
        # A title may be a column's name. Then the header is the next row, which has that name and more.
        if wanted and wanted <= titles and (found is None or len(titles) > found[0][1]):
            found = (len(wanted), len(titles)), index
        elif found and titles:
            break
    if found:
        return found
    if not keys:
        return (-1, -1), 0
    filled = Counter(position for row in keys for position in row)
    occurrences = Counter(cell for row in keys for cell in row.items())
    least = _LEAST_FILLED * max(filled.values(), default=0)

    def likelihood(index: int) -> tuple[int, int, bool]:
        words = [cell for cell in keys[index].items() if _has_letters(cell[1])]
        heading = sum(filled[position] >= least and occurrences[position, key] == 1 for position, key in words)
        return len(wanted.intersection(keys[index].values())), heading, bool(words)

    best = max(range(len(keys)), key=likelihood)
    return (likelihood(best)[0], sum(map(_has_letters, set(keys[best].values())))), best
