"""The words of a table's `note` column."""

import numpy as np

from poolwise.errors import worded
from poolwise.inference.strata.method import Method
from poolwise.inference.strata.notes import Note
from poolwise.numerics.arrays import Flags, Ints, Texts

UNBOUNDED = "the data set no upper limit: every pool may be infected"
_WORDS = {
    Note.NO_POSITIVES: "no positives",
    Note.ALL_POSITIVE: "all positive",
    Note.NOT_TESTED: "not tested",
    Note.PREDICTED: "predicted",
    Note.FORECAST: "forecast",
    Note.MISFIT: "results do not fit the sensitivity and specificity: likelihood limits shown",
    Note.ONE_CLUSTER: "one cluster: the spread between clusters is the prior's",
    Note.ONE_POOL_A_CLUSTER: "one pool a cluster: the spread between clusters is mostly the prior's",
    Note.MIXED: "mixed pools",
    Note.NOT_TOLD_APART: "cannot be told apart from the strata that share its pools",
    Note.WEIGHTED: "weighted",
    Note.PART_UNTESTED: "part of the population was not tested",
    Note.NO_POPULATION: "no population",
    Note.UNBOUNDED: UNBOUNDED,
    Note.TOO_FEW_POSITIVES: "fewer positives than false alarms alone would give: check the specificity",
    Note.OUTSIDE: "the estimate is outside its interval, as their methods disagree here: see the mle estimator",
}


def _in_plain_words(option: str, value: str | None) -> str:
    return f"the {value} {option}" if value else option


def _words(note: Note, method: Method) -> str:
    if note is Note.NO_INTERVAL:
        assert method.rule
        assert method.rule.need
        # A cell is data, which reads the same whichever interface made it, and so it spells no flag.
        return worded(f"{method.interval} {method.rule.need.lack}: use {method.rule.need.instead}", _in_plain_words)
    return _WORDS[note]


def note_texts(notes: Ints, method: Method) -> Texts:
    """Each stratum's notes as one text, or None. `method` is the one that was asked for."""
    texts = np.full(int(notes.max(initial=0)) + 1, None, dtype=object)
    for bits in np.flatnonzero(np.bincount(notes)).tolist():
        texts[bits] = "; ".join(_words(note, method) for note in Note(bits)) or None
    return texts[notes]


def add_note(texts: Texts, where: Flags | Ints, text: str) -> None:
    texts[where] = [f"{earlier}; {text}" if earlier else text for earlier in texts[where]]
