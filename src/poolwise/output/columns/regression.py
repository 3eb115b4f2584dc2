"""The tables of a regression: its terms, a test between two fits, and predictions."""

from typing import Any

import numpy as np

from poolwise.inference.latent.regression import RegressionFit
from poolwise.inference.latent.significance import LikelihoodRatio, aic, wald_terms
from poolwise.numerics.arrays import Floats
from poolwise.output.columns.estimate import SETTING_ROLES, Columns, per_column
from poolwise.output.narrative.methods import axis_name
from poolwise.output.roles import Role, Roles, estimate_roles
from poolwise.output.table import ResultTable, constant

_ODDS = ("odds_ratio", "odds_ratio_lower", "odds_ratio_upper")


def _test_values(test: LikelihoodRatio) -> dict[str, Any]:
    return {"lr_statistic": test.statistic, "lr_df": test.df, "lr_p_value": test.p_value}


def terms_table(
    fit: RegressionFit, names: list[str], cluster: str | None, level: float, test: LikelihoodRatio | None
) -> ResultTable:
    terms = wald_terms(fit, level)
    columns: Columns = {
        "term": np.array([*names, f"sd({cluster})"] if cluster else names, dtype=object),
        "estimate": terms.estimate,
        "se": terms.se,
        "lower": terms.lower,
        "upper": terms.upper,
        "p_value": terms.p_value,
    }
    if fit.link == "logit":
        columns |= dict(zip(_ODDS, terms.odds_ratios(), strict=True))
    tested = _test_values(test) if test else {}
    settings = {"loglik": fit.loglik, "aic": aic(fit), **tested, "link": fit.link, "level": level}
    columns |= {name: constant(value, len(terms.estimate)) for name, value in settings.items()}
    roles: Roles = {
        "term": Role.STRATUM,
        **estimate_roles("estimate", unit=f"{fit.link} scale"),
        **estimate_roles(*_ODDS),
        "p_value": Role.PROBABILITY,
        **dict.fromkeys(settings, Role.SETTING),
    }
    return ResultTable(columns, roles)


def likelihood_ratio_table(test: LikelihoodRatio) -> ResultTable:
    columns = {name: constant(value, 1) for name, value in _test_values(test).items()}
    return ResultTable(columns, {"lr_p_value": Role.PROBABILITY})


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
