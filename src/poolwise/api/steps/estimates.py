"""What `estimate` has found, before it is put into a table and words."""

from dataclasses import dataclass

from poolwise.inference.strata.method import Estimates
from poolwise.model.assay import Assay
from poolwise.model.counts import Counts
from poolwise.numerics.arrays import Flags
from poolwise.tables.strata.strata import Strata


@dataclass(frozen=True)
class Estimation:
    """`estimates` has an entry for each method. The verdicts of rows `not_tallied`, such as totals, are not counted.

    `summary` and `method` are sentences to add to the usual ones. With weights, `whole` is the headline
    of the whole population, and `totals` says how totals were made. `model` is said of the likelihood.
    `answer` opens the summary, in place of the usual sentence.
    """

    strata: Strata
    counts: Counts
    estimates: list[Estimates]
    not_tallied: Flags | None
    notices: tuple[str, ...]
    summary: str = ""
    method: str = ""
    whole: str = ""
    totals: str = ""
    model: str = ""
    answer: str = ""


def common_assay(counts: Counts) -> Assay | None:
    """The test that all of the pools had, if there is one."""
    se, sp = counts.sensitivity, counts.specificity
    if not len(se) or (se != se[0]).any() or (sp != sp[0]).any():
        return None
    return Assay(float(se[0]), float(sp[0]), counts.dilution, counts.doubt)
