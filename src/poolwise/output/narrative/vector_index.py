"""What `vector-index` says."""

from collections.abc import Sequence

import numpy as np

from poolwise.errors import listed
from poolwise.inference.index_strata import TrappedStrata, VectorIndex
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.notes import Note
from poolwise.numerics.arrays import Flags, Floats, Texts
from poolwise.output.display import BLANK, counted, sentences, shown
from poolwise.output.narrative.answers import highest_words, verdicts_words
from poolwise.output.narrative.estimate import by_strata_words
from poolwise.output.narrative.methods import interval_words
from poolwise.output.narrative.notes import add_note, note_texts
from poolwise.output.narrative.tested import positive_words
from poolwise.output.table import ResultTable
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.column import Column
from poolwise.tables.strata.strata import Strata

INDEX_UNIT = "infected vectors per trap night"
OVERDRAWN, UNEVEN = "more tested than caught", "covers strata that lack pools or traps"
_UNTESTED = "caught but not tested"
_EXAMPLES = 3


def title(strata: Sequence[str]) -> str:
    return by_strata_words("Vector index", strata)


def summary(
    surveyed: TrappedStrata,
    table: ResultTable,
    is_total: Flags,
    method: Method,
    threshold: float | None,
    target: Column | None,
) -> str:
    """`surveyed` has no roll-ups. `is_total` says which of the table's strata are.

    `target` gives the target of each of the surveyed strata, if there are several. All have the same visits.
    """
    counts, catches = surveyed.counts, surveyed.catches
    caught, nights = catches.count.sum(), catches.effort.sum()
    if target:
        of_visit = target.codes[catches.stratum]
        counted_once = of_visit == of_visit[0]
        caught, nights = catches.count[counted_once[catches.visit]].sum(), catches.effort[counted_once].sum()
        target = target.take(np.repeat(np.arange(catches.strata), catches.species))
    sampled = f"{caught:,.0f} caught in {counted(nights, 'trap night')}; {positive_words(counts, target)}."
    # A stratum's last row is its total over species, or its only one.
    rows = np.arange(len(table)).reshape(len(is_total), -1)[~is_total, -1]
    places = table.labels[:-1] if len(table) > len(is_total) else table.labels

    def figures(row: int) -> str:
        index, lower, upper = (shown(float(table[name][row]), 3) for name in ("vector_index", "lower", "upper"))
        return f"{index} {INDEX_UNIT} ({interval_words(method, lower, upper)})"

    answer = highest_words(table, rows, "vector_index", "vector index", places, figures)
    return sentences(answer, verdicts_words(table, rows, shown(threshold)) if threshold else "", sampled)


def index_words(by_species: bool) -> str:
    species = "summed over species" if by_species else "with the species merged first"
    return (
        "Abundance is the catch per trap night, with empty traps counted. The vector index is abundance times "
        f"infection rate, {species}. Its limits combine those of the rate with the spread of catches between trap "
        "visits, by the method of variance estimates recovery."
    )


def index_notes(found: VectorIndex, caught: Floats, species: Column) -> Texts:
    """A (strata, species + 1) table, as `caught` is."""
    untested = found.untested[:, :-1]
    rate_notes = found.rates.notes.reshape(untested.shape)
    # That nothing was tested goes without saying where nothing was caught.
    rate_notes = np.where((caught[:, :-1] == 0) & (rate_notes == Note.NOT_TESTED), 0, rate_notes)
    notes = np.full(caught.shape, None, dtype=object)
    notes[:, :-1] = note_texts(rate_notes.ravel(), found.rates.methods[0]).reshape(untested.shape)
    notes[found.untested] = _UNTESTED
    names = [cells.text(name) or BLANK for name in species.items]
    for stratum in np.flatnonzero(untested.any(axis=1)):
        lacking = ", ".join(names[kind] for kind in np.flatnonzero(untested[stratum]))
        notes[stratum, -1] = f"lacks {lacking}: {_UNTESTED}"
    for note, text in ((Note.FORECAST, "forecast"), (Note.PREDICTED, "includes a predicted rate")):
        has_it = rate_notes & note > 0
        add_note(notes[:, -1], (has_it & ~(caught[:, :-1] == 0)).any(axis=1), text)
    add_note(notes, caught == 0, "not caught")
    add_note(notes, np.isnan(caught), "no trap data")
    add_note(notes, found.overdrawn, OVERDRAWN)
    add_note(notes, found.uneven, UNEVEN)
    return notes


def unmatched_notices(strata: Strata, surveyed: TrappedStrata) -> tuple[str, ...]:
    trapped, tested = surveyed.trapped, surveyed.tested
    notices = []
    for where, has, lacks in ((tested & ~trapped, "pool", "trap"), (trapped & ~tested, "trap", "pool")):
        if where.any() and strata.columns:
            labels = strata.take(np.flatnonzero(where)[:_EXAMPLES]).labels().values()
            examples = listed(" / ".join(map(shown, row)) for row in zip(*labels, strict=True))
            notices.append(
                f"Only in the {has} table, with no {lacks} data: {counted(where.sum(), 'stratum')}, such as {examples}."
            )
    return tuple(notices)
