"""`poolwise regress`: prevalence against covariates."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any

from poolwise.api.commands.fitted_model import (
    Regression,
    fit_model,
    likelihood_ratio,
    likelihood_ratio_words,
    model_words,
    predictions,
    term_columns,
)
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import context, layout_of
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import InputError, listed
from poolwise.model.links import LINKS
from poolwise.report.display import counted, percent
from poolwise.report.figures.pictures import Forest, Picture
from poolwise.report.result import Result
from poolwise.report.table import constant
from poolwise.tables.formula.covariates import INTERCEPT
from poolwise.tables.formula.parser import parse_formula
from poolwise.tables.formula.reading import Retest, read_covariate_table
from poolwise.tables.parsing import cells

FormulaText = Annotated[opt.Text, Option(parse_formula, "FORMULA", 'Such as "result ~ region + log(rain)".')]
Against = Annotated[
    opt.Text, Option(parse_formula, "FORMULA", "Add the likelihood-ratio test against this nested formula.")
]
LinkName = Annotated[
    str, Option(parse.one_of(LINKS), "NAME", "logit, cloglog or probit, on an individual's prevalence.")
]
Cluster = Annotated[
    opt.Names, Option(parse.name, "COL", "Give each of this column's clusters a random intercept.", True)
]
RetestColumn = Annotated[
    opt.Text, Option(parse.name, "COL", "With --pool-id, individuals' own results; blank where not retested.")
]
RetestAccuracy = Annotated[
    opt.Number, Option(parse.accuracy, "P", "For the retest, where it differs from the pool's test.")
]
Predict = Annotated[
    Any, Option(parse.anything, "FILE", "Give the prevalence for each row of this table, in place of the terms.")
]


@command
def regress(
    data: opt.Data = None,
    *,
    formula: FormulaText = None,
    link: LinkName = "logit",
    cluster: Cluster = None,
    against: Against = None,
    predict: Predict = None,
    size: opt.Size = None,
    result: opt.ResultColumn = None,
    positives: opt.Positives = None,
    pools: opt.Pools = None,
    pool_id: opt.PoolId = None,
    retest: RetestColumn = None,
    retest_sensitivity: RetestAccuracy = None,
    retest_specificity: RetestAccuracy = None,
    label: opt.Label = None,
    where: opt.Where = None,
    allow_dependent: opt.AllowDependent = None,
    sheet: opt.SheetName = None,
    encoding: opt.Encoding = None,
    level: opt.Level = 0.95,
    sensitivity: opt.Sensitivity = 1.0,
    specificity: opt.Specificity = 1.0,
    per: Annotated[
        opt.Number, Option(parse.positive, "N", "With --predict, give prevalences per N individuals.")
    ] = None,
    config: opt.Config = None,
) -> Result:
    """Regress an individual's prevalence on covariates, by maximum likelihood.

    Rows are pools, or with --pool-id their members. The result is a Regression, with predict and lr_test.

    >>> zones = {"zone": ["a", "b"], "positive": [4, 12]}
    >>> regress(zones, formula="positive ~ zone", pools=40, size=10)["odds_ratio"][1].round(2).item()
    3.43
    """
    given = Given(**locals())
    require(given, "data", "formula")
    _check_options(given)
    retests = Retest(given.retest, given.retest_sensitivity, given.retest_specificity) if given.retest else None
    formulas = [given.formula, *[given.against] * bool(given.against)]
    table = read_covariate_table(
        given.data, layout_of(given), formulas, given.cluster[0] if given.cluster else None, retests
    )
    model, *others = (fit_model(given, table, each) for each in formulas)
    if given.predict is not None:
        return replace(
            predictions(model, given.predict, given.level, given.per or 1), **context(given, table.selection)
        )
    test = likelihood_ratio(model, others[0]) if others else {}
    terms = term_columns(model)
    settings = (
        {"loglik": model.fit.loglik, "aic": 2 * len(terms["term"]) - 2 * model.fit.loglik}
        | test
        | {"link": given.link, "level": given.level}
    )
    summary = (
        f"{given.formula.text}: {counted(table.pools.pools.sum(), 'pool')}, {table.pools.positives.sum():,.0f} positive"
    )
    summary += f", in {counted(table.cluster[-1] + 1, 'cluster')}." if table.cluster is not None else "."
    return Regression(
        "Regression of prevalence",
        terms | {name: constant(value, len(terms["term"])) for name, value in settings.items()},
        tuple(settings),
        f"{summary} {likelihood_ratio_words(test)}" if test else summary,
        model_words(model),
        _picture=_picture,
        _model=model,
        **context(given, table.selection),
    )


def _check_options(given: Given) -> None:
    """Also makes the formula's left side the column of results, or of positives if --pools is given."""
    if not given.pool_id:
        refuse(given, "retest", "needs --pool-id, with one row an individual")
    if not given.retest:
        refuse(given, "retest_sensitivity retest_specificity", "needs --retest")
    refuse(given, *(("per", "needs --predict") if given.predict is None else ("against", "cannot go with --predict")))
    if len(given.cluster) > 1:
        refuse(given, "cluster", "takes one column in a regression. Put the outer level in the formula")
    target = "result" if given.pools is None else "positives"
    responses = [
        name
        for name in (given.formula.response, getattr(given, target), given.against and given.against.response)
        if name
    ]
    if len(set(map(cells.key, responses))) > 1:
        raise InputError(
            f"The results are named twice, as {listed(dict.fromkeys(responses))}. Name one column.", "formula"
        )
    setattr(given, target, responses[0] if responses else None)


def _picture(result: Result) -> Picture:
    rows = (result["term"] != INTERCEPT) | (len(result) == 1)
    axis = f"coefficient ({result['link'][0]} scale), with {percent(result['level'][0], 8)} interval"
    return Forest(
        result["term"][rows].tolist(),
        result["estimate"][rows],
        result["lower"][rows],
        result["upper"][rows],
        axis,
        {"": 0.0},
    )
