"""A fitted regression, which can predict and be tested against another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from poolwise.api.objects.fitted_model import FittedModel
from poolwise.api.options import parsing as parse
from poolwise.api.options.inputs import Number, Table
from poolwise.api.options.regression import Whom
from poolwise.errors import InputError, mention
from poolwise.inference.regression.plain import fitted_values
from poolwise.inference.regression.significance import aic
from poolwise.model.links import LINKS
from poolwise.numerics.arrays import Floats
from poolwise.numerics.floats import usual_floats
from poolwise.output.columns import regression as tables
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.regression import curve_picture, predictions_picture
from poolwise.output.inputs import files_behind
from poolwise.output.narrative import protocols
from poolwise.output.narrative import regression as words
from poolwise.output.result import Result
from poolwise.tables.formula.new_rows import curve_rows, read_new_rows, row_labels


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """A fitted regression: a result with one row a term."""

    _model: FittedModel = field(kw_only=True)
    _level: float = field(kw_only=True)

    @property
    def loglik(self) -> float:
        """NaN for a Bayesian fit."""
        return float(self._model.fit.loglik)

    @property
    def aic(self) -> float:
        return aic(self._model.fit)

    @property
    def covariance(self) -> Floats:
        """Of the terms, in their order."""
        return self._model.fit.covariance.copy()

    def _derived(self, title: str, table: Any, **more: Any) -> Result:
        return Result(title, table, method=self.method, record=self.record, _sources=self._sources, **more)

    @usual_floats
    def predict(
        self, data: Table, *, level: Number | None = None, per: Number = 1, predict_for: Whom = "population"
    ) -> Result:
        """The prevalence for each row of new data, with an interval.

        data: a file, frame or dict with the formula's covariates. Its other columns are kept.
        level: the interval's level, by default the fit's.
        per: give prevalences per so many individuals.
        predict_for: the mean over all clusters (population), the clusters that the rows name (known), or a new one.
        """
        level = self._level if level is None else parse.checked("level", parse.level, level)
        per = parse.checked("per", parse.positive, per)
        whom = parse.checked("predict_for", parse.one_of(get_args(Whom)), predict_for)
        coding = self._model.design.coding
        rows = read_new_rows(data, coding, with_clusters=whom == "known")
        table = tables.predictions_table(
            row_labels(rows, coding), self._model.prevalences(rows, whom, level), level, per
        )
        summary = words.predictions_words(table, per)
        if coding.formula.random and whom != "population":
            summary += f" {words.PREDICTED_FOR[whom]}"
        figures = (Plot(partial(predictions_picture, level)),)
        result = self._derived(words.PREDICTION_TITLE, table, summary=summary, figures=figures)
        return replace(result, _sources=self._sources + tuple(files_behind(data)))

    @usual_floats
    def curve(
        self, covariate: str, *, at: Mapping[str, Any] | None = None, per: Number = 1, predict_for: Whom = "population"
    ) -> Result:
        """The prevalence over the range of a numeric covariate. Its plot is a curve with a band.

        at: values of the other columns. By default each is at its median, or at its commonest level.
        """
        design = self._model.design
        name, rows = curve_rows(design.table.selection, design.coding, covariate, at or {})
        result = self.predict(rows, per=per, predict_for=predict_for)
        summary = f"{result.summary} {words.held_words(name, rows)}".strip()
        figures = (Plot(partial(curve_picture, self._level, result.table.labels[0])),)
        return replace(result, title=f"{result.title} by {name}", summary=summary, figures=figures)

    @usual_floats
    def fitted(self) -> Result:
        """Each row's prevalence in its own clusters, its pool's chance to test positive, and Pearson's residual."""
        table = self._model.design.table
        if table.members and table.members.layout.individual_id:
            cause = "Retests follow from earlier results, so they have no residuals."
            raise InputError(cause, "show", f"{mention('show', 'individuals')} gives each individual's prevalence.")
        values = fitted_values(table.pools_alone, self._model.fit.link, self._model.predictor())
        fitted = tables.fitted_table(table, values)
        return self._derived(words.FITTED_TITLE, fitted, summary=words.fitted_words(fitted))

    @usual_floats
    def individuals(self) -> Result:
        """With retests: each individual's fitted prevalence, and its chance of being infected given all the results."""
        from poolwise.inference.individuals import chances_infected
        from poolwise.output.columns.individuals import individuals_table

        table = self._model.design.table
        if not table.members:
            cause = f"Each individual's chance needs {mention('test_id')} or {mention('retest')}."
            raise InputError(cause, "show", f"{mention('show', 'fitted')} gives each row's prevalence.")
        hazard = LINKS[self._model.fit.link](self._model.predictor()).value[None]
        chances = chances_infected(table.observations, hazard, np.ones_like(hazard), np.zeros_like(table.order))
        values = {"prevalence": -np.expm1(-hazard[0]), "prob_infected": chances}
        found = individuals_table(table.members, {name: each[table.order.argsort()] for name, each in values.items()})
        summary = f"{protocols.individuals_summary(chances)} {protocols.CHANCES_AT_THE_FIT}"
        return self._derived(protocols.INDIVIDUALS_TITLE, found, summary=summary)

    @usual_floats
    def effects(self) -> Result:
        """Each cluster's effect on the predictor, with its standard error."""
        design, parts = self._model.design, []
        if not design.coding.formula.random:
            raise InputError("This fit has no clusters.", "formula", "Add a random term, such as (1 | site).")
        for place, term in enumerate(design.coding.formula.random):
            for coefficient, name in enumerate(design.terms[place].names):
                labels = [":".join(label) for label in design.random.labels[term.columns]]
                parts.append((term.name, name, labels, *self._model.cluster_effects(place, coefficient)))
        effects = tables.effects_table(parts)
        return self._derived(words.EFFECTS_TITLE, effects, summary=words.effects_words(effects, self._model.fit.link))

    @usual_floats
    def lr_test(self, other: "Regression") -> Result:
        """The likelihood-ratio test between this fit and another of the same rows, one nested in the other."""
        test = self._model.tested_against(other._model)
        summary = words.likelihood_ratio_words(test)
        return Result(words.TEST_TITLE, tables.likelihood_ratio_table(test), summary=summary, record=self.record)
