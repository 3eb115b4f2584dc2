"""The tables of plans and of risks, and the roles of their columns."""

from collections.abc import Sequence

import numpy as np

from poolwise.inference.strata.method import Method
from poolwise.inference.strata.priors import Beta
from poolwise.output.columns.estimate import settings_columns
from poolwise.output.roles import Role, Roles
from poolwise.output.table import ResultTable, constant
from poolwise.planning.designs.prior_choice import ChosenPrior
from poolwise.planning.risk import Risks

PLAN_ROLES: Roles = {
    **dict.fromkeys(("clusters", "periods", "pools", "stable_pools"), Role.COUNT),
    **dict.fromkeys(("accept", "least_positives", "most_positives"), Role.COUNT),
    "individuals": Role.SAMPLE_SIZE,
}
_RISK_ROLES: Roles = {
    **dict.fromkeys(("prevalence", "pools", "size", "estimator"), Role.STRATUM),
    **dict.fromkeys(("level", "interval", "prior", "bound"), Role.SETTING),
}


def risk_table(risks: Risks, methods: Sequence[Method]) -> ResultTable:
    by_method = [settings_columns(method, per=1, rows=1) for method in methods]
    names = [name for name in by_method[0] if name != "per"]
    settings = {name: np.concatenate([row[name] for row in by_method])[risks.method] for name in names}
    estimator = settings.pop("estimator")
    return ResultTable({**risks.cases, "estimator": estimator, **risks.measures, **settings}, _RISK_ROLES)


def _one_row(**values: float | str) -> ResultTable:
    return ResultTable({name: constant(value, 1) for name, value in values.items()})


def chosen_prior_table(chosen: ChosenPrior, estimator: str) -> ResultTable:
    return _one_row(
        prior=str(chosen.prior),
        alpha=chosen.prior.alpha,
        beta=chosen.prior.beta,
        estimator=estimator,
        mse=chosen.mse,
        default_mse=chosen.default_mse,
        mse_ratio=chosen.mse_ratio,
        loses_below=chosen.loses_below,
        loses_above=chosen.loses_above,
    )


def belief_table(belief: Beta) -> ResultTable:
    mean = belief.alpha / (belief.alpha + belief.beta)
    return _one_row(prior=str(belief), alpha=belief.alpha, beta=belief.beta, mean=mean)
