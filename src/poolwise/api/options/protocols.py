"""Retests, and pools that mix strata."""

from typing import Literal

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, Repeated, Switch, choice
from poolwise.api.options.inputs import Names, Number
from poolwise.api.options.units import CHANCE
from poolwise.errors import InputError, mention

SECTION = "Retests and mixed pools"
_RETEST_HELP = "For the retest, where it differs from the pool's test."


class RetestOptions(Options, section=SECTION):
    test_id: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Test id",
        "For any protocol of retests, with one row for each test and member; several columns make one id.",
        needs=("individual_id",), column_of="data",
    )  # fmt: skip
    individual_id: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Individual id", f"With {mention('test_id')}, who the row's member is.",
        needs=("test_id",), column_of="data",
    )  # fmt: skip
    retest: Option[str, str | None] = Option(
        parse.name, "COL", "Retest result",
        f"With {mention('pool_id')}, individuals' own results; blank where not retested.",
        needs=("data",), column_of="data",
    )  # fmt: skip
    retest_sensitivity: Option[Number, float | None] = Option(
        parse.accuracy, "P", "Retest sensitivity", _RETEST_HELP, needs=("retest",), unit=CHANCE
    )
    retest_specificity: Option[Number, float | None] = Option(
        parse.accuracy, "P", "Retest specificity", _RETEST_HELP, needs=("retest",), unit=CHANCE
    )

    @property
    def has_retests(self) -> bool:
        return bool(self.test_id or self.retest)

    def need_independent_pools(self, what: str, instead: str = "") -> None:
        """Stop for something that would take each test as another pool's."""
        if self.test_id:
            option, without = "test_id", f"give the first pools alone, with {mention('pool_id')} and {mention('where')}"
        elif self.retest:
            option, without = "retest", f"leave {mention('retest')} out, to use the pools alone"
        else:
            return
        remedy = f"{instead}, or {without}." if instead else f"{without[0].upper()}{without[1:]}."
        raise InputError(f"{what} needs independent pools, and cannot allow for retests.", option, remedy)


class MixedPoolOptions(Options, section=SECTION):
    mixed_pools: Switch = Switch(
        "Pools mix strata", "A pool's members may be of several strata, which are then estimated together.",
        needs=("pool_id", "test_id"),
    )  # fmt: skip
    members: Option[str, str | None] = Option(
        parse.name, "COL", "Members in a row",
        f"With {mention('mixed_pools')}, how many of its pool's members each row stands for (default: one).",
        needs=("mixed_pools",), column_of="data",
    )  # fmt: skip


class ShowOption(Options, section=SECTION):
    show: Option[Literal["individuals"], str | None] = choice(
        ("individuals",), "individuals", "Show",
        "Give each individual's chance of being infected, in place of the strata.",
        needs=("test_id", "retest"), choices={"individuals": "each individual's chance"},
    )  # fmt: skip
