"""A formula fitted to a table, by whichever method suits its terms."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poolwise.errors import InputError, mention
from poolwise.inference.latent.fitter import NotConverged
from poolwise.inference.latent.rows import Effect
from poolwise.inference.regression.fitting import MixedModel
from poolwise.inference.regression.mixed_fit import MixedFit
from poolwise.inference.regression.plain import RegressionFit, Separation, fit_regression
from poolwise.inference.regression.random_part import RandomPart
from poolwise.inference.regression.separation import Runaway
from poolwise.inference.regression.significance import LikelihoodRatio, likelihood_ratio, spans
from poolwise.inference.regression.uncertain import fit_with_doubt
from poolwise.model.assay import needs_known_accuracy
from poolwise.numerics.arrays import Floats
from poolwise.numerics.normal import two_sided_z
from poolwise.output.narrative import regression as words
from poolwise.tables.formula.covariates import INTERCEPT, Coding
from poolwise.tables.formula.parser import Formula
from poolwise.tables.formula.random_terms import Coded, RandomCoding
from poolwise.tables.formula.reading import CovariateTable
from poolwise.tables.rows.selection import Selection


def _effects(terms: Sequence[Coded]) -> list[Effect]:
    return [Effect(term.level, term.levels, term.z, term.is_smooth) for term in terms]


@dataclass(frozen=True)
class Design:
    """`x` is the model matrix, and `terms` the random and smooth ones, in the order of the table's sorted rows."""

    table: CovariateTable
    coding: Coding
    random: RandomCoding
    names: list[str]
    x: Floats
    terms: list[Coded]

    @classmethod
    def of(cls, table: CovariateTable, formula: Formula) -> "Design":
        coding = Coding.learned(formula, table.selection)
        random = RandomCoding.learned(coding, table.selection, table.clusters)
        terms = [
            term._replace(level=term.level[table.order], z=term.z.take(table.order, axis=1))
            for term in random.terms(table.selection, random.clusters)
        ]
        return cls(table, coding, random, *table.matrix(coding), terms)

    @cached_property
    def random_part(self) -> RandomPart:
        return RandomPart.of(_effects(self.terms), [term.names for term in self.terms])

    @property
    def all_names(self) -> list[str]:
        """The coefficients, and then each random term's SDs and correlations."""
        names = list(self.names)
        for term, coded in zip(self.coding.formula.random, self.terms, strict=False):
            names += [f"sd({term.name})" if each == INTERCEPT else f"sd({each} | {term.name})" for each in coded.names]
            names += [f"cor({one}, {other} | {term.name})" for one, other in itertools.combinations(coded.names, 2)]
        return names + [f"sd({smooth})" for smooth in self.coding.formula.smooths]

    @property
    def random_coefficients(self) -> set[tuple[str, ...]]:
        groups = [*(term.name for term in self.coding.formula.random), *("" for _ in self.coding.formula.smooths)]
        return {(name, each) for name, term in zip(groups, self.terms, strict=True) for each in term.names}

    @property
    def x_in_file_order(self) -> Floats:
        return self.x[np.argsort(self.table.order)]


@dataclass(frozen=True)
class FittedModel:
    """`mixed` is set where there are random effects or a prior."""

    design: Design
    fit: RegressionFit
    mixed: MixedFit | None = None

    @classmethod
    def of(cls, design: Design, link: str, bayesian: bool = False, by_laplace: bool = False) -> "FittedModel":
        table, formula = design.table, design.coding.formula
        tests = table.observations.tests
        if not bayesian and not 0 < tests.positives.sum() < tests.pools.sum():
            cause = "A regression needs both positive and negative pools."
            raise InputError(cause, "data", "Estimate the prevalence without a regression, for a bound.")
        data = table.observations, design.x, design.names, link
        if table.pools.doubt and (bayesian or design.terms):
            what = f"A regression with random or smooth terms, or with {mention('prior')},"
            raise needs_known_accuracy(what)
        try:
            if not bayesian and not design.terms:
                return cls(design, (fit_with_doubt if table.pools.doubt else fit_regression)(*data))
            model = MixedModel(*data, design.random_part)
            if bayesian:
                mixed = model.bayesian()
            elif not by_laplace and formula.lone_cluster and formula.lone_cluster == table.sorted_by:
                assert table.cluster is not None
                mixed = model.by_quadrature(table.cluster)
            else:
                mixed = model.by_laplace()
        except Separation as found:
            raise words.separation_error(
                Runaway(design.x, found.direction), design.names, table, design.coding
            ) from None
        except NotConverged:
            remedy = "Simplify the random terms" + ("." if bayesian else f", or give {mention('prior', 'weak')}.")
            raise InputError("The fit did not converge.", "formula", remedy) from None
        return cls(design, mixed.summary, mixed)

    @property
    def description(self) -> str:
        return words.model_words(self.design.coding.formula, self.fit, self.design.table)

    @property
    def by_quadrature(self) -> bool:
        return self.fit.unclustered is not None

    @property
    def by_laplace(self) -> bool:
        return bool(self.design.terms) and not self.by_quadrature

    def tested_against(self, other: "FittedModel") -> LikelihoodRatio:
        if self.fit.samples or other.fit.samples:
            raise InputError("A Bayesian fit has no likelihood-ratio test.", "against", "Read the terms' intervals.")
        small, large = sorted((self, other), key=lambda model: len(model.fit.parameters))
        if small.design.table.signature() != large.design.table.signature() or small.fit.link != large.fit.link:
            cause = "The two fits differ in their rows, link or assay, so their likelihoods cannot be compared."
            raise InputError(cause, "against")
        adds_parameters = len(large.fit.parameters) > len(small.fit.parameters)
        keeps_random = small.design.random_coefficients <= large.design.random_coefficients
        if not (adds_parameters and keeps_random and spans(large.design.x_in_file_order, small.design.x_in_file_order)):
            cause = "Neither model is the other with terms added, so the test does not apply."
            raise InputError(cause, "against", _other_way_to_compare(small, large))
        if small.by_quadrature and not large.by_quadrature:
            # Both likelihoods must be approximated in the same way.
            small = FittedModel.of(small.design, small.fit.link, by_laplace=True)
        return likelihood_ratio(small.fit, large.fit)

    def prevalences(self, rows: Selection, whom: str, level: float) -> Floats:
        """Three rows: the estimates and their limits."""
        design = self.design
        x = design.coding.matrix(rows)[1]
        if not self.mixed or (self.by_quadrature and whom == "population"):
            return self.fit.predict(x, two_sided_z(level))
        clusters = design.random.known_clusters(rows) if whom == "known" else None
        return self.mixed.predict(x, _effects(design.random.terms(rows, clusters)), whom, level)

    def predictor(self) -> Floats:
        """Of each fitted row, with its clusters' effects."""
        design = self.design
        if not self.mixed or not design.terms:
            return design.x @ self.fit.parameters
        return self.mixed.estimate(design.x, design.random_part.effects)

    def cluster_effects(self, place: int, coefficient: int) -> tuple[Floats, Floats]:
        """One coefficient of one random term, for each of its clusters, with its standard error."""
        effects = self.design.random_part.effects
        levels = effects[place].levels
        rows = [replace(each, level=np.zeros(levels, np.intp), z=np.zeros((len(each.z), levels))) for each in effects]
        rows[place].level[:], rows[place].z[coefficient] = np.arange(levels), 1
        assert self.mixed
        return self.mixed.with_errors(np.zeros((levels, len(self.design.names))), rows)


def _other_way_to_compare(*models: FittedModel) -> str:
    if any(model.by_quadrature for model in models) and any(model.by_laplace for model in models):
        return (
            "Nor can their AICs be compared, since one is by quadrature and the other by Laplace's approximation. "
            "Test each against a model that has the terms of both."
        )
    return "Compare their AIC."
