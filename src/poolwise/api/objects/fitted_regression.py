"""A fitted regression, which can predict and be tested against another."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from poolwise.api.options import parsing as parse
from poolwise.api.options.inputs import Number, Table
from poolwise.errors import InputError
from poolwise.inference.latent.regression import RegressionFit, Separation, fit_regression
from poolwise.inference.latent.separation import Runaway
from poolwise.inference.latent.significance import LikelihoodRatio, aic, likelihood_ratio, spans
from poolwise.numerics.arrays import Floats
from poolwise.numerics.floats import usual_floats
from poolwise.numerics.normal import two_sided_z
from poolwise.output.columns.regression import likelihood_ratio_table, predictions_table
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.regression import predictions_picture
from poolwise.output.inputs import files_behind
from poolwise.output.narrative import regression as words
from poolwise.output.result import Result
from poolwise.tables.formula.covariates import Coding
from poolwise.tables.formula.new_rows import read_new_rows, row_labels
from poolwise.tables.formula.parser import Formula
from poolwise.tables.formula.reading import CovariateTable


@dataclass(frozen=True)
class FittedModel:
    """`x` is the model matrix, in the order of the table's sorted rows. `cluster` names the column of clusters."""

    table: CovariateTable
    cluster: str | None
    coding: Coding
    names: list[str]
    x: Floats
    fit: RegressionFit

    @classmethod
    def of(cls, table: CovariateTable, cluster: str | None, formula: Formula, link: str) -> "FittedModel":
        if not 0 < table.pools.positives.sum() < table.pools.pools.sum():
            cause = "A regression needs both positive and negative pools."
            raise InputError(cause, "data", "Use poolwise estimate for a bound.")
        coding = Coding.learned(formula, table.selection)
        names, x = table.matrix(coding)
        try:
            return cls(
                table, cluster, coding, names, x, fit_regression(table.observations, x, names, link, table.cluster)
            )
        except Separation as found:
            raise words.separation_error(Runaway(x, found.direction), names, table, coding) from None

    @property
    def x_in_file_order(self) -> Floats:
        return self.x[np.argsort(self.table.order)]

    @property
    def description(self) -> str:
        return words.model_words(self.coding.formula.text, self.fit.link, self.table)

    def tested_against(self, other: "FittedModel") -> LikelihoodRatio:
        small, large = sorted((self, other), key=lambda model: len(model.fit.parameters))
        if small.table.signature() != large.table.signature() or small.fit.link != large.fit.link:
            cause = "The two fits differ in their rows, link or assay, so their likelihoods cannot be compared."
            raise InputError(cause, "against")
        adds_parameters = len(large.fit.parameters) > len(small.fit.parameters)
        keeps_clusters = small.cluster in (None, large.cluster)
        if not (adds_parameters and keeps_clusters and spans(large.x_in_file_order, small.x_in_file_order)):
            cause = "Neither model is the other with terms added, so the test does not apply."
            raise InputError(cause, "against", "Compare their AIC.")
        return likelihood_ratio(small.fit, large.fit)

    def predictions(self, data: Table, level: float, per: float) -> Result:
        sheet = read_new_rows(data, self.coding)
        prevalences = self.fit.predict(self.coding.matrix(sheet)[1], two_sided_z(level))
        return Result(
            words.PREDICTION_TITLE,
            predictions_table(row_labels(sheet, self.coding), prevalences, level, per),
            method=self.description,
            figures=(Plot(partial(predictions_picture, level)),),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """A fitted regression: a result with one row a term."""

    _model: FittedModel = field(kw_only=True)
    _level: float = field(kw_only=True)

    @property
    def loglik(self) -> float:
        return float(self._model.fit.loglik)

    @property
    def aic(self) -> float:
        return aic(self._model.fit)

    @usual_floats
    def predict(self, data: Table, *, level: Number | None = None, per: Number = 1) -> Result:
        """The prevalence for each row of new data, averaged over clusters, with an interval.

        data: a file, frame or dict with the formula's covariates. Its other columns are kept.
        level: the interval's level, by default the fit's.
        per: give prevalences per so many individuals.
        """
        level = self._level if level is None else parse.checked("level", parse.level, level)
        result = self._model.predictions(data, level, parse.checked("per", parse.positive, per))
        return replace(result, record=self.record, _sources=self._sources + tuple(files_behind(data)))

    @usual_floats
    def lr_test(self, other: "Regression") -> Result:
        """The likelihood-ratio test between this fit and another of the same rows, one nested in the other."""
        test = self._model.tested_against(other._model)
        summary = words.likelihood_ratio_words(test)
        return Result(words.TEST_TITLE, likelihood_ratio_table(test), summary=summary, record=self.record)
