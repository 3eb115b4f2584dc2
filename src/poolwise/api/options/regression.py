"""The options of `regress`."""

from typing import Literal, TypeAlias, get_args

from poolwise.api.options import parsing as parse
from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.declaring import Option, Options, Repeated, Switch, choice
from poolwise.api.options.inputs import Names, Number, Table
from poolwise.api.options.method import LevelOption
from poolwise.api.options.source import ConfigOption, NeededData, SourceOptions
from poolwise.api.options.strata import StrataOptions
from poolwise.model.links import LINKS
from poolwise.tables.formula.parser import Formula, parse_formula

LinkName: TypeAlias = Literal["logit", "cloglog", "probit"]
Whom: TypeAlias = Literal["population", "known", "new"]
Shown: TypeAlias = Literal["effects", "fitted", "covariance", "individuals"]

_SHOWN = {
    "effects": "each cluster's effect",
    "fitted": "each row's fit",
    "covariance": "the covariance of the terms",
    "individuals": "each individual's chance",
}


class DateOrderOptions(Options, section="Dates"):
    """For ranges and keys, where there are no strata."""

    day_first: Switch = StrataOptions.day_first.but(needs=("data",))
    month_first: Switch = StrataOptions.month_first.but(needs=("data",))


class FitOptions(NeededData, SourceOptions, DateOrderOptions, LevelOption, AssayColumnOptions):
    """With only these, the result is sure to be the fit itself."""

    formula: Option[str, Formula] = Option(
        parse_formula, "FORMULA", "Formula", 'Such as "result ~ region + log(rain) + s(week) + (1 | site)".',
        required=True, is_formula=True,
        hint="Tick the columns that may explain the result. Or write a formula, as result ~ region * rain.",
    )  # fmt: skip
    link: Option[LinkName, LinkName] = choice(
        LINKS, "NAME", "Link", "logit, cloglog or probit, on an individual's prevalence.",
        default="logit", section="Method", hint="The scale on which effects add.",
    )  # fmt: skip
    cluster: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Clusters",
        "Give each of this column's clusters a random intercept; a further one lies within it.",
        column_of="data", hint="Such as villages, whose pools are alike. A further one lies within the first.",
    )  # fmt: skip
    prior: Option[Literal["weak"], str | None] = choice(
        ("weak",), "weak", "Prior", "Fit with weak priors, which answers under separation and with few clusters.",
        section="Method", choices={"weak": "weak priors"},
        hint="Weak priors give an answer with few clusters, or where a group has no positives.",
    )  # fmt: skip
    against: Option[str, Formula | None] = Option(
        parse_formula, "FORMULA", "Nested formula", "Add the likelihood-ratio test against this nested formula.",
        section="Method",
    )  # fmt: skip


class PredictOptions(Options, section="Predictions"):
    predict: Option[Table, Table] = Option(
        parse.anything, "FILE", "Rows to predict",
        "Give the prevalence for each row of this table, in place of the terms.", is_file=True,
    )  # fmt: skip
    per: Option[Number, float | None] = Option(
        parse.positive, "N", "Per", "Give predictions and curves per N individuals.",
        needs=("predict", "curve"), unit="individuals",
    )  # fmt: skip
    curve: Option[str, str | None] = Option(
        parse.name, "COL", "Curve", "Give the prevalence over this covariate's range, in place of the terms.",
        column_of="data",
    )  # fmt: skip
    predict_for: Option[Whom, Whom | None] = choice(
        get_args(Whom), "NAME", "Predict for",
        "population (the default: the mean over clusters), known (the rows' own clusters) or new (one more cluster).",
        needs=("predict", "curve"), hint="Whose prevalence is predicted.",
        choices={"population": "the mean over clusters", "known": "the rows' own clusters", "new": "one more cluster"},
    )  # fmt: skip
    show: Option[Shown, Shown | None] = choice(
        get_args(Shown), "NAME", "Show", "effects, fitted, covariance or individuals, in place of the terms.",
        hint="In place of the table of terms.", choices=_SHOWN,
    )  # fmt: skip


class RegressOptions(FitOptions, PredictOptions, ConfigOption):
    pass
