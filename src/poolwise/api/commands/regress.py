"""`poolwise regress`: prevalence against covariates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ParamSpec, Protocol, cast, overload

from poolwise.api.command import command
from poolwise.api.objects.fitted_model import Design, FittedModel
from poolwise.api.objects.fitted_regression import Regression
from poolwise.api.options.regression import FitOptions, RegressOptions
from poolwise.api.steps.reading import context, layout_of
from poolwise.api.steps.sources import date_order
from poolwise.api.steps.targets import check_not_the_targets, targets_of
from poolwise.errors import InputError, listed, mention, options_renamed
from poolwise.output.columns.regression import covariance_table, terms_table
from poolwise.output.display import sentences
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.regression import terms_picture
from poolwise.output.narrative import regression as words
from poolwise.output.narrative.tested import with_sizes
from poolwise.output.result import Result
from poolwise.tables.formula.reading import read_covariate_table
from poolwise.tables.parsing import cells

Fitting = ParamSpec("Fitting")
Every = ParamSpec("Every")


class Regress(Protocol[Fitting, Every]):
    """For type checkers: a Regression, unless another table is asked for, or a config file might ask."""

    @overload
    def __call__(self, *args: Fitting.args, **keywords: Fitting.kwargs) -> Regression: ...
    @overload
    def __call__(self, *args: Every.args, **keywords: Every.kwargs) -> Result: ...


def _gives_the_fit_for(_: Callable[Fitting, object]) -> Callable[[Callable[Every, Result]], Regress[Fitting, Every]]:
    return lambda function: cast(Any, function)


@_gives_the_fit_for(FitOptions)
@command(RegressOptions)
def regress(options: RegressOptions) -> Regression | Result:
    """Regress an individual's prevalence on covariates, with random and smooth terms if you wish.

    Rows are pools, or with a pool id their members. The result is a Regression, which can predict.

    >>> zones = {"zone": ["a", "b"], "positive": [4, 12]}
    >>> regress(zones, formula="positive ~ zone", pools=40, size=10)["odds_ratio"][1].round(2).item()
    3.43
    """
    _check_options(options)
    formulas = [each.with_clusters(options.cluster) for each in (options.formula, options.against) if each]
    targets = targets_of(options, [variable.column for formula in formulas for variable in formula.variables])
    layout = layout_of(options, targets, _response(options), date_order(options.day_first, options.month_first))
    with options_renamed(layout.spelled_as):
        table = read_covariate_table(options.data, layout, formulas)

    model, *others = (FittedModel.of(Design.of(table, each), options.link, bool(options.prior)) for each in formulas)
    test, names = model.tested_against(others[0]) if others else None, model.design.all_names
    terms = terms_table(model.fit, names, options.level, test)
    findings = sentences(
        words.findings(formulas[0], terms, len(model.design.names)),
        words.baseline_words(model.design.coding, model.design.all_names),
        words.summary(formulas[0], table, test),
    )
    fit = Regression(
        words.TITLE,
        terms,
        summary=with_sizes(findings, table.tally, table.from_totals),
        method=model.description,
        figures=(Plot(partial(terms_picture, options.level)),),
        _model=model,
        _level=options.level,
        **context(table.selection, notices=words.boundary_notices(names, model.fit)),
    )
    other = _in_place_of_the_terms(fit, options)
    return fit if other is None else replace(other, accounts=fit.accounts, notices=fit.notices)


def _in_place_of_the_terms(fit: Regression, options: RegressOptions) -> Result | None:
    per, whom = options.per or 1, options.predict_for or "population"
    if options.predict is not None:
        return fit.predict(options.predict, per=per, predict_for=whom)
    if options.curve:
        return fit.curve(options.curve, per=per, predict_for=whom)
    if options.show == "covariance":
        table, summary = (
            covariance_table(fit.table, fit.covariance),
            words.covariance_words(fit["term"], fit.covariance),
        )
        return Result(words.COVARIANCE_TITLE, table, summary=summary, method=fit.method)
    if options.show == "individuals":
        return fit.individuals()
    if options.show:
        return fit.effects() if options.show == "effects" else fit.fitted()
    return None


def _check_options(options: RegressOptions) -> None:
    check_not_the_targets(options, "cluster", options.cluster)
    answers = (RegressOptions.predict, RegressOptions.curve, RegressOptions.show, RegressOptions.against)
    if len(asked := [option for option in answers if options.has(option)]) > 1:
        options.refuse(asked[-1], reason=f"cannot go with {mention(asked[0].name)}")
    if options.prior:
        options.refuse(RegressOptions.against, reason=f"is a test by likelihood, and cannot go with {mention('prior')}")
    if options.curve and options.predict_for == "known":
        options.refuse(RegressOptions.curve, reason="names no cluster", remedy=f"Give rows with {mention('predict')}.")


def _response(options: FitOptions) -> str | None:
    """The column of results, or of positives where pools are counted. A formula's left side may name it."""
    if len(options.result) > 1:
        if cells.key(options.formula.response) not in ("", "result"):
            cause = f"{mention('result')} names several columns, so the formula's left side cannot name one."
            raise InputError(cause, "formula", "Start it with 'result ~'.")
        return None
    by_option = next(iter(options.result), None) if options.pools is None else options.positives
    candidates = (options.formula.response, by_option, options.against.response if options.against else None)
    named = [name for name in candidates if name]
    if len(set(map(cells.key, named))) > 1:
        raise InputError(
            f"The results are named twice, as {listed(dict.fromkeys(named))}.", "formula", "Name one column."
        )
    return named[0] if named and isinstance(named[0], str) else None
