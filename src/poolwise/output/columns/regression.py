"""The tables of a regression: its terms, a test between two fits, and predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.inference.regression.plain import RegressionFit
from poolwise.inference.regression.significance import LikelihoodRatio, aic, terms_of
from poolwise.numerics.arrays import Floats, Ints
from poolwise.output.columns.estimate import SETTING_ROLES, Columns, per_column
from poolwise.output.narrative.methods import axis_name
from poolwise.output.roles import Role, Roles, estimate_roles
from poolwise.output.table import ResultTable, constant
from poolwise.tables.formula.reading import CovariateTable
from poolwise.tables.rows.selection import Selection

_ODDS = ("odds_ratio", "odds_ratio_lower", "odds_ratio_upper")


def _test_values(test: LikelihoodRatio) -> dict[str, Any]:
    return {"lr_statistic": test.statistic, "lr_df": test.df, "lr_p_value": test.p_value}


def terms_table(fit: RegressionFit, names: list[str], level: float, test: LikelihoodRatio | None) -> ResultTable:
    terms = terms_of(fit, level)
    columns: Columns = {
        "term": np.array(names, dtype=object),
        "estimate": terms.estimate,
        "se": terms.se,
        "lower": terms.lower,
        "upper": terms.upper,
        "p_value": terms.p_value,
    }
    if fit.link == "logit":
        columns |= dict(zip(_ODDS, terms.odds_ratios(), strict=True))
    tested = _test_values(test) if test else {}
    of_the_fit = {"prior": "weak"} if fit.samples else {"loglik": fit.loglik, "aic": aic(fit)}
    if fit.samples:
        del columns["p_value"]
    settings = {**of_the_fit, **tested, "link": fit.link, "level": level}
    columns |= {name: constant(value, len(terms.estimate)) for name, value in settings.items()}
    roles: Roles = {
        "term": Role.STRATUM,
        **estimate_roles("estimate", unit=f"{fit.link} scale"),
        **estimate_roles(*_ODDS),
        **dict.fromkeys(settings, Role.SETTING),
    }
    return ResultTable(columns, roles)


def covariance_table(terms: ResultTable, covariance: Floats) -> ResultTable:
    """A row for each pair of terms."""
    one, other = np.indices(covariance.shape).reshape(2, -1)
    columns = {"term": terms["term"][one], "with": terms["term"][other], "covariance": covariance.ravel()}
    return ResultTable(columns, {"term": Role.STRATUM, "with": Role.STRATUM})


def row_columns(selection: Selection, rows: Ints) -> Columns:
    """Each row's number in its file, and the file if there are several."""
    places = [selection.table.locate(row) for row in selection.table_rows(rows).tolist()]
    columns: Columns = {"row": np.array([number for _, number in places])}
    if len(selection.table.files()) > 1:
        columns = {"file": np.array([file for file, _ in places], dtype=object)} | columns
    return columns


def fitted_table(table: CovariateTable, values: Floats) -> ResultTable:
    """In the order of the file, with each row's number there."""
    columns = row_columns(table.selection, np.arange(len(table.selection)))
    columns |= dict(zip(("prevalence", "chance_positive", "residual"), values[:, np.argsort(table.order)], strict=True))
    return ResultTable(columns, {"file": Role.STRATUM, "row": Role.STRATUM})


def effects_table(parts: Sequence[tuple[str, str, list[str], Floats, Floats]]) -> ResultTable:
    """Each part is a factor, one of its terms, and its clusters' labels, effects and standard errors."""
    factors, terms, labels, estimates, errors = zip(*parts, strict=True)
    lengths = list(map(len, labels))
    columns: Columns = {
        "factor": np.repeat(np.array(factors, dtype=object), lengths),
        "cluster": np.array([label for each in labels for label in each], dtype=object),
        "term": np.repeat(np.array(terms, dtype=object), lengths),
    }
    roles = dict.fromkeys(columns, Role.STRATUM)
    return ResultTable(columns | {"estimate": np.concatenate(estimates), "se": np.concatenate(errors)}, roles)


def likelihood_ratio_table(test: LikelihoodRatio) -> ResultTable:
    columns = {name: constant(value, 1) for name, value in _test_values(test).items()}
    return ResultTable(columns)


def predictions_table(labels: Columns, prevalences: Floats, level: float, per: float) -> ResultTable:
    """`prevalences` has three rows: the estimates and their limits. A label whose name is taken gets a prefix."""
    rows = prevalences.shape[1]
    columns: Columns = dict(zip(("estimate", "lower", "upper"), prevalences * per, strict=True))
    columns |= {"per": per_column(per, rows), "level": constant(level, rows)}
    named: Columns = {}
    for name, values in labels.items():
        while name in columns or name in named:
            name = f"stratum_{name}"
        named[name] = values
    roles: Roles = {
        **SETTING_ROLES,
        **estimate_roles("estimate", unit=axis_name(per)),
        **dict.fromkeys(named, Role.STRATUM),
    }
    return ResultTable(named | columns, roles)
