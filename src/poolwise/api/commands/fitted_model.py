"""A fitted regression: its terms, tests and predictions."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from poolwise.api.methods import assay_words, axis_name, signed
from poolwise.api.options import parsing as parse
from poolwise.api.reading import with_labels
from poolwise.api.registry import Given, Option
from poolwise.errors import InputError, listed
from poolwise.inference.latent.regression import RegressionFit, Separation, fit_regression
from poolwise.model.scale import two_sided_z
from poolwise.numerics.arrays import Floats
from poolwise.numerics.floats import usual_floats
from poolwise.report.display import percent, shown
from poolwise.report.figures.pictures import Forest, Picture
from poolwise.report.figures.strata import row_names
from poolwise.report.inputs import files_behind
from poolwise.report.result import Result
from poolwise.report.table import ResultTable, constant
from poolwise.tables.formula.covariates import Coding
from poolwise.tables.formula.parser import Formula
from poolwise.tables.formula.reading import CovariateTable
from poolwise.tables.parsing import cells
from poolwise.tables.rows.selection import Selection
from poolwise.tables.sources.opening import open_table
from poolwise.tables.sources.table import Table
from poolwise.tables.strata.labels import label_array, tidy_labels


@dataclass(frozen=True)
class FittedModel:
    """`x` is in the order of the table's sorted rows, and `rows` in that of the file."""

    given: Given
    table: CovariateTable
    coding: Coding
    names: list[str]
    x: Floats
    fit: RegressionFit

    @property
    def rows(self) -> Floats:
        return self.x[np.argsort(self.table.order)]


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """A fitted regression: a result with one row a term."""

    _model: FittedModel = field(kw_only=True)

    @property
    def loglik(self) -> float:
        return float(self._model.fit.loglik)

    @property
    def aic(self) -> float:
        return 2 * len(self) - 2 * self.loglik

    @usual_floats
    def predict(self, data: Any, *, level: float | str | None = None, per: float | str = 1) -> Result:
        """The prevalence for each row of new data, averaged over clusters, with an interval."""
        checked = {
            "level": Option(parse.level, "P", "").checked("level", level),
            "per": Option(parse.positive, "N", "").checked("per", per),
        }
        result = predictions(self._model, data, checked["level"] or self._model.given.level, checked["per"])
        return replace(result, record=self.record, _sources=self._sources + tuple(files_behind(data)))

    @usual_floats
    def lr_test(self, other: Regression) -> Result:
        """The likelihood-ratio test between this fit and another of the same rows, one nested in the other."""
        test = likelihood_ratio(self._model, other._model)
        return Result(
            "Likelihood-ratio test",
            {name: constant(value, 1) for name, value in test.items()},
            summary=likelihood_ratio_words(test),
            record=self.record,
        )


def fit_model(given: Given, table: CovariateTable, formula: Formula) -> FittedModel:
    if not 0 < table.pools.positives.sum() < table.pools.pools.sum():
        raise InputError(
            "A regression needs both positive and negative pools. Use poolwise estimate for a bound.", "data"
        )
    coding = Coding.learned(formula, table.selection)
    names, x = table.matrix(coding)
    try:
        return FittedModel(
            given, table, coding, names, x, fit_regression(table.observations, x, names, given.link, table.cluster)
        )
    except Separation as found:
        raise _separation_error(table, coding, names, x, found.direction) from None


def _separation_error(
    table: CovariateTable, coding: Coding, names: list[str], x: Floats, direction: Floats
) -> InputError:
    shift, spread = x @ direction[: len(names)], np.abs(direction[len(names) :]).sum()
    if spread > 0.02 * np.abs(shift).max():
        return InputError(
            "The spread between clusters has no finite estimate: within clusters, results are too few or too alike. "
            "Leave out --cluster, or use poolwise estimate --cluster.",
            "cluster",
        )
    effects = np.abs(direction[: len(names)]) * x.std(axis=0)
    terms = [name for name, effect in zip(names, effects, strict=True) if effect > 0.05 * effects.max()] or names
    causes = []
    for variable, labels in coding.levels.items():
        codes = coding.codes(table.selection, variable)[table.order]
        for sign, words in ((-1, "too few positive pools"), (1, "too few negative pools")):
            moved = np.bincount(codes, sign * shift > 0.2 * np.abs(shift).max()) == np.bincount(codes)
            causes += [f"{variable} = {labels[code]} has {words}" for code in moved.nonzero()[0] if not moved.all()]
    return InputError(
        f"Separation: {listed(terms, 8)} would have to be "
        f"infinite{' (' + '; '.join(causes[:5]) + ')' if causes else ''}. "
        "Drop the term, or leave those rows out with --where; poolwise estimate --by gives them a bound.",
        "formula",
    )


def term_columns(model: FittedModel) -> dict[str, Any]:
    from scipy.special import ndtr

    fit, z = model.fit, two_sided_z(model.given.level)
    estimate, error = fit.parameters.copy(), np.sqrt(np.diag(fit.covariance))
    limits, p_value = estimate + np.array([[-z], [z]]) * error, 2 * ndtr(-np.abs(estimate / error))
    with np.errstate(over="ignore"):
        odds = np.exp([estimate, *limits])
    names = list(model.names)
    if fit.unclustered is not None:
        # 0 is the edge of the SD's range, so its test is one-sided.
        names.append(f"sd({model.given.cluster[0]})")
        estimate[-1] *= estimate[-1] > 1e-6
        limits[0, -1], odds[:, -1] = max(limits[0, -1], 0), np.nan
        p_value[-1] = ndtr(-np.sqrt(2 * max(fit.loglik - fit.unclustered, 0)))
    table = {
        "term": np.array(names, dtype=object),
        "estimate": estimate,
        "se": error,
        "lower": limits[0],
        "upper": limits[1],
        "p_value": p_value,
    }
    return table | (
        dict(zip(("odds_ratio", "odds_ratio_lower", "odds_ratio_upper"), odds, strict=True))
        if fit.link == "logit"
        else {}
    )


def likelihood_ratio(one: FittedModel, other: FittedModel) -> dict[str, Any]:
    from scipy.special import chdtrc

    small, large = sorted((one, other), key=lambda model: len(model.fit.parameters))
    if small.table.signature() != large.table.signature() or small.fit.link != large.fit.link:
        raise InputError(
            "The two fits differ in their rows, link or assay, so their likelihoods cannot be compared.", "against"
        )
    residual = small.rows - large.rows @ np.linalg.lstsq(large.rows, small.rows, rcond=None)[0]
    df, new_clusters = (
        len(large.fit.parameters) - len(small.fit.parameters),
        small.given.cluster != large.given.cluster,
    )
    if (
        not df
        or (np.abs(residual).max(axis=0) > 1e-6 * np.abs(small.rows).max(axis=0)).any()
        or (new_clusters and small.given.cluster)
    ):
        raise InputError(
            "Neither model is the other with terms added, so the test does not apply. Compare their AIC.", "against"
        )
    statistic = 2 * max(large.fit.loglik - small.fit.loglik, 0)
    p_value = chdtrc(df, statistic)
    if new_clusters:
        # An SD of 0 lies on the boundary, where the statistic is an even mixture (Self and Liang 1987).
        p_value = (p_value + (chdtrc(df - 1, statistic) if df > 1 else 0)) / 2
    return {"lr_statistic": statistic, "lr_df": df, "lr_p_value": float(p_value)}


def likelihood_ratio_words(test: dict[str, Any]) -> str:
    return (
        f"The likelihood-ratio statistic is {shown(float(test['lr_statistic']))} on {test['lr_df']} df, p = "
        f"{shown(test['lr_p_value'], 2)}."
    )


def _has_inner_gap(table: Table) -> bool:
    blank = table.blank_rows(0)
    return bool((blank[:-1] & ~blank[1:]).any())


def predictions(model: FittedModel, data: Any, level: float, per: float) -> Result:
    wanted = dict.fromkeys((variable.column for variable in model.coding.formula.variables), "predict")
    table = open_table(data, list(wanted))
    # Each row gets its prediction, so a blank in a frame or in a lone column is a missing value, not a gap.
    keep_empty_rows = table.typed or (len(table.header) == 1 and _has_inner_gap(table))
    sheet = Selection(table, wanted or dict.fromkeys(table.header[:1], "predict"), keep_empty_rows)
    found = model.fit.predict(model.coding.matrix(sheet)[1], two_sided_z(level)) * per
    numeric = {variable.column for variable in model.coding.formula.variables if variable not in model.coding.levels}
    covariates = {table.position(name, "predict"): name for name in wanted}
    labels = {}
    for position, column in enumerate(sheet.every_column()):
        name = covariates.get(position, cells.text(table.header[position]))
        if position in covariates and name in numeric:
            labels[name] = sheet.numbers(name)
        elif position in covariates or (name and name not in labels and name not in wanted):
            labels[name] = label_array(tidy_labels(column, sheet.typed))
    settings = {
        "per": constant(int(per) if float(per).is_integer() else per, len(sheet)),
        "level": constant(level, len(sheet)),
    }
    columns, names = with_labels(labels, dict(zip(("estimate", "lower", "upper"), found, strict=True)) | settings)
    picture = partial(_prediction_picture, names, f"{axis_name(per)}, with {percent(level, 8)} interval")
    return Result("Predicted prevalence", columns, tuple(settings), method=model_words(model), _picture=picture)


def model_words(model: FittedModel) -> str:
    clustered = (
        " Each cluster had a normal random intercept, integrated out numerically; predictions are means over clusters."
    )
    return signed(
        f"The {model.fit.link} of an individual's prevalence was modelled as {model.coding.formula.text}, by maximum "
        "likelihood "
        "from the pooled results, with Wald limits from the observed information."
        + clustered
        * bool(model.given.cluster),
        assay_words(model.table.pools),
    )


def _prediction_picture(names: list[str], axis: str, result: ResultTable) -> Picture:
    return Forest(
        row_names(result, names, np.ones(len(result), dtype=bool)),
        result["estimate"],
        result["lower"],
        result["upper"],
        axis,
    )
