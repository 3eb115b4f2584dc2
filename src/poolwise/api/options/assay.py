"""How good the test is: its sensitivity and specificity, known or uncertain, and its loss to dilution."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.inputs import Number, Numbers, Pairs
from poolwise.api.options.units import CHANCE
from poolwise.errors import InputError, mention
from poolwise.inference.strata.priors import Beta
from poolwise.model.accuracy import Doubt, Uncertain
from poolwise.model.assay import LEAST_YOUDEN, Assay, needs_known_accuracy
from poolwise.model.dilution import CtDilution, Dilution, DilutionTable
from poolwise.tables.parsing.ct import MOST_CYCLES
from poolwise.tables.rows.fields import Field

Known = TypeVar("Known")

_BETA = re.compile(r"\s*beta\s*:", re.IGNORECASE)
_FIGURES = re.compile(r"[-\d.,%\s]*+[/\N{EN DASH}]?[-\d.,%\s]*+")
_STUDY_OR_RANGE = re.compile(r"\d[.,%\s]*(/|\.\.|-|\N{EN DASH})")
_SHAPE = parse.within(0.01, 1e9)
_SPECIMENS = parse.whole(0, 10**9)
_FORMS = "A number, a validation study such as 45/50, a range such as 0.6..0.95, or beta:A,B."
_SENSITIVITY = "Test sensitivity", f"The chance that an infected pool tests positive. {_FORMS}"
_SPECIFICITY = "Test specificity", f"The chance that a clean pool tests negative. {_FORMS}"
_SENSITIVITY_HINT = "Of infected pools, those that test positive. Or a validation study, as 47/50, or a range: 85..95."
_SPECIFICITY_HINT = "Of clean pools, those that test negative. Or a study or a range, likewise."
_DILUTION_FORMS = "must be DILUTION=SENSITIVITY,... as in 10=0.93,50=0.8, or ct:MEAN,SD,LIMIT"
# A table's first sensitivity may be the undiluted one, rounded up.
_ROUNDING = 0.005


def _is_uncertain(text: str) -> bool:
    return bool(_BETA.match(text) or (_FIGURES.fullmatch(text) and _STUDY_OR_RANGE.search(text)))


def _uncertain(text: str) -> Uncertain | float:
    if text.lower().startswith("beta"):
        if len(shape := parse.comma_numbers(text.partition(":")[2])) != 2:
            raise ValueError("must be beta:A,B")
        return Uncertain(text, *map(_SHAPE, shape))
    if "/" in text:
        right, tested = (_SPECIMENS(part.strip()) for part in text.split("/"))
        if not 0 < right <= tested:
            raise ValueError("must be the right results, at least 1, out of all the specimens tested, as in 45/50")
        return Uncertain(text, right + 1, tested - right + 1)
    low, high = parse.rising_range(text, parse.within(0, 1, "[]", parse.SHARE_HINT), "0.6..0.95")
    return Uncertain(text, low=low, high=high) if low < high else parse.accuracy(low)


def _or_uncertain(known: parse.Parser[Known]) -> parse.Parser[Known | Uncertain]:
    def parser(value: Any) -> Known | Uncertain:
        value = str(value) if isinstance(value, Beta) else value
        if not (isinstance(value, str) and _is_uncertain(value)):
            return known(value)
        found = _uncertain(value.strip())
        return found if isinstance(found, Uncertain) else known(found)

    return parser


def _dilution_table(points: list[tuple[Any, Any]]) -> DilutionTable:
    if any("/" in str(sensitivity) for _, sensitivity in points):
        raise ValueError("takes each sensitivity as a known share, such as 0.93 for 28/30")
    table = sorted((parse.size_or_fraction(d), parse.accuracy(sensitivity)) for d, sensitivity in points)
    dilutions, sensitivities = zip(*table, strict=True)
    if dilutions[0] == 1:
        raise ValueError(f"must start above 1: the undiluted sensitivity is {mention('sensitivity')}")
    if len(set(dilutions)) < len(dilutions):
        raise ValueError("gives one dilution twice")
    if (np.diff(sensitivities) > 0).any():
        raise ValueError("has a sensitivity that rises with dilution. Give those dilutions their combined one")
    return DilutionTable(dilutions, sensitivities)


def _dilution(value: Any) -> Dilution:
    if isinstance(value, Mapping) and value:
        return _dilution_table(list(value.items()))
    text = "".join(",".join(map(str, parse.entries_of(value))).lower().split())
    if text.startswith("ct:") and len(numbers := parse.comma_numbers(text[3:])) == 3:
        return CtDilution(*map(parse.within(0, MOST_CYCLES, "(]"), numbers))
    points = [entry.split("=") for entry in re.split("[,;]", text)]
    if any(len(point) != 2 for point in points):
        raise ValueError(_DILUTION_FORMS + ", with a dot for decimals")
    return _dilution_table([(dilution, sensitivity) for dilution, sensitivity in points])


def _typical(value: Any) -> Any:
    return value.mean if isinstance(value, Uncertain) else value


class AnyAssay(Options, section="Test accuracy"):
    """What both groups of options share."""

    dilution: Option[Pairs, Dilution | None] = Option(
        _dilution, "CURVE", "Loss to dilution",
        "The sensitivity at each dilution, as in 10=0.93,50=0.8; or ct:MEAN,SD,LIMIT from single specimens' Cts.",
        hint="The sensitivity at each pool size, as 10=93%, 50=80%. Or from Cts, as ct:MEAN,SD,LIMIT.",
    )  # fmt: skip

    @property
    def _accuracy(self) -> tuple[Any, Any]:
        raise NotImplementedError

    @property
    def doubt(self) -> Doubt | None:
        uncertain = [each if isinstance(each, Uncertain) else None for each in self._accuracy]
        return Doubt(*uncertain) if any(uncertain) else None

    def need_known_accuracy(self, what: str) -> None:
        if self.doubt:
            raise needs_known_accuracy(what)

    def _curve(self, undiluted: Any) -> Dilution | None:
        """A table's sensitivities become shares of the undiluted one, and so move with it if it is uncertain."""
        if not isinstance(self.dilution, DilutionTable):
            return self.dilution
        if isinstance(undiluted, str) or (isinstance(undiluted, tuple) and len(set(undiluted)) > 1):
            cause = f"A table for {mention('dilution')} describes one test, but {mention('sensitivity')} gives several."
            raise InputError(cause, "dilution", "Give one sensitivity, or take each test's pools by themselves.")
        undiluted = undiluted.likeliest if isinstance(undiluted, Uncertain) else float(np.min(undiluted))
        if self.dilution.sensitivities[0] > undiluted + _ROUNDING:
            raise InputError(
                f"{mention('dilution')} gives a diluted specimen the sensitivity {self.dilution.sensitivities[0]:g}, "
                f"which is above the {undiluted:.3g} of {mention('sensitivity')} (for a range, its middle).",
                "dilution",
                "Dilution cannot raise it, so give both the share that their studies found together.",
            )
        return replace(self.dilution, undiluted=undiluted)

    @property
    def assay(self) -> Assay:
        """Where a column holds an accuracy, 1 stands in for it; and where a list does, its least."""
        se, sp = (1.0 if isinstance(each, str) else float(np.min(_typical(each))) for each in self._accuracy)
        assay = Assay(se, sp, self._curve(self._accuracy[0]), self.doubt)
        if assay.youden <= LEAST_YOUDEN:
            both = f"{mention('sensitivity')} and {mention('specificity')}"
            raise InputError(f"{both} must add up to more than 1, or the test says nothing.", "sensitivity")
        return assay


class AssayOptions(AnyAssay, section="Test accuracy"):
    """One test for all pools, as in a plan."""

    sensitivity: Option[Number | Beta, float | Uncertain] = Option(
        _or_uncertain(parse.accuracy), "P", *_SENSITIVITY, default=1.0, unit=CHANCE, hint=_SENSITIVITY_HINT
    )
    specificity: Option[Number | Beta, float | Uncertain] = Option(
        _or_uncertain(parse.accuracy), "P", *_SPECIFICITY, default=1.0, unit=CHANCE, hint=_SPECIFICITY_HINT
    )
    dilution: Option[Pairs, Dilution | None] = AnyAssay.dilution.but()

    @property
    def _accuracy(self) -> tuple[Any, Any]:
        return self.sensitivity, self.specificity


_COLUMN = _or_uncertain(parse.column_or(parse.accuracy))


class AssayColumnOptions(AnyAssay, section="Test accuracy"):
    """A test that may differ from pool to pool."""

    sensitivity: Option[Numbers | Beta, Field | Uncertain] = Option(
        _COLUMN, "COL|P", *_SENSITIVITY,
        default=1.0, column_of="data", or_number=True, unit=CHANCE, hint=_SENSITIVITY_HINT,
    )  # fmt: skip
    specificity: Option[Numbers | Beta, Field | Uncertain] = Option(
        _COLUMN, "COL|P", *_SPECIFICITY,
        default=1.0, column_of="data", or_number=True, unit=CHANCE, hint=_SPECIFICITY_HINT,
    )  # fmt: skip
    dilution: Option[Pairs, Dilution | None] = AnyAssay.dilution.but()

    @property
    def _accuracy(self) -> tuple[Any, Any]:
        return self.sensitivity, self.specificity

    @property
    def accuracy_fields(self) -> tuple[Field, Field]:
        """With its mean for one that is uncertain."""
        se, sp = ((each.mean,) if isinstance(each, Uncertain) else each for each in self._accuracy)
        return se, sp
