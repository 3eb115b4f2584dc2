"""Giving several labels one name."""

from collections.abc import Mapping, Sequence

from poolwise.errors import InputError, listed, mention, quoted
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.labels import Labels, Match, as_typed
from poolwise.tables.strata.grouping import Merge


def _check_spellings(merge: Merge, name: str, match: Match, named: set[str]) -> None:
    for value, spellings in match.other_spellings.items():
        if others := [label for label in spellings if label not in named]:
            together = f"{merge.new}={as_typed([*merge.old, *others])}"
            apart = f"{others[0]}={as_typed(others[:1])}"
            raise InputError(
                f"Column {quoted(name)} has {listed(others)}, which may be {quoted(value)} spelled another way.",
                "merge",
                f"If so, give {mention('merge', together)} instead; if not, add {mention('merge', apart)} to keep it "
                "apart.",
            )


def merged_labels(columns: Mapping[str, Column], merges: Sequence[Merge], notices: list[str]) -> dict[str, Column]:
    result = dict(columns)
    named = {cells.text(label) for merge in merges for label in (*merge.old, merge.new)}
    new_names: dict[tuple[str, str], str] = {}
    for merge in merges:
        names = [name for name in result if merge.column is None or cells.key(name) == cells.key(merge.column)]
        if not names:
            raise InputError(
                f"{mention('merge')} must be about a column that makes the strata.",
                "merge",
                f"Name that column with {mention('by')}.",
            )
        for name in names:
            for label in Labels(columns[name].items).match(merge.old).labels:
                if new_names.setdefault((name, label), merge.new) != merge.new:
                    raise InputError(
                        f"{mention('merge')} gives the label {quoted(label)} two new names.", "merge", "Give it one."
                    )
        labels = {name: Labels(result[name].items) for name in names}
        matches = {name: labels[name].match(merge.old) for name in names}
        holders = [name for name, match in matches.items() if match.labels or match.other_spellings]
        if len(holders) > 1:
            raise InputError(
                f"{listed(holders)} all hold labels to merge into {quoted(merge.new)}.",
                "merge",
                f"Say which column: {mention('merge', 'COLUMN:NEW=OLD,OLD')}.",
            )
        name = (holders or names)[0]
        column, match = result[name], matches[name]
        rows = labels[name].rows(column.codes)
        unused = {label for label, count in rows.items() if not count}
        if merge.any_spelling:
            keys = set(map(cells.key, merge.old))
            match.labels |= {label for label in rows if cells.key(label) in keys}
        else:
            _check_spellings(merge, name, match, named | match.labels | unused)
        if match.unseen:
            notices.append(f"No row has the label {listed(match.unseen)} that {mention('merge')} names.")
        if holders:
            merged = zip(column.items, labels[name].marked(match.labels), strict=True)
            result[name] = Column(column.codes, [merge.new if is_merged else value for value, is_merged in merged])
    return result
