"""A method (estimator, interval and prior) applied to any number of strata: the engine's front door."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poolwise.errors import InputError, mention
from poolwise.inference.strata.estimators import ESTIMATORS, MIR, MLE, MODE, Estimator
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.intervals import INTERVALS, Interval
from poolwise.inference.strata.notes import Note, outcome_notes
from poolwise.inference.strata.presets import Preset, Swap
from poolwise.inference.strata.priors import DefaultPrior, Prior
from poolwise.model.assay import needs_known_accuracy
from poolwise.model.counts import Counts
from poolwise.model.scale import U_ONE, U_ZERO
from poolwise.numerics.arrays import Floats, Ints
from poolwise.progress import in_parallel

# A probability against a threshold is kept accurate down to this.
_LEAST_PROBABILITY = 1e-9
# These report their own progress, which they could not do from a thread.
_SELF_REPORTING = ("exact", "mid-p")
_MISFIT_LEVEL = 0.95
_ROUNDING = 1e-6
_UNBOUNDED = "unbounded"
MOMENTS = ("mean of u", "variance of u")


@dataclass(frozen=True)
class Estimates:
    """Columns with one entry a stratum; NaN is a blank, and `notes` then say why.

    Stratum i was served by `methods[served_by[i]]`: the method asked for, which is first, or a stand-in for it.
    """

    columns: dict[str, NDArray[Any]]
    notes: Ints
    methods: tuple["Method", ...]
    served_by: Ints

    @classmethod
    def joined(cls, parts: Sequence["Estimates"], order: Ints) -> "Estimates":
        """The parts end to end, and then put in that order."""
        columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0].columns}
        methods = tuple(method for part in parts for method in part.methods)
        starts = np.cumsum([0, *(len(part.methods) for part in parts)])
        served_by = np.concatenate([part.served_by + start for part, start in zip(parts, starts, strict=False)])
        return cls(columns, np.concatenate([part.notes for part in parts])[order], methods, served_by[order])

    @property
    def methods_used(self) -> list["Method"]:
        return [self.methods[number] for number in np.flatnonzero(np.bincount(self.served_by))]

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]


@dataclass(frozen=True)
class Method:
    """`absent` is the prior mass at p = 0, and `like` another tool whose special cases apply. `moments` adds the
    columns `MOMENTS`.

    With no estimator or no interval, those columns are left out and cost nothing.
    """

    estimator: Estimator | None = MODE
    interval: str | None = "guarded"
    prior: Prior = field(default_factory=DefaultPrior)
    absent: float = 0.0
    level: float = 0.95
    bound: str = "both"
    threshold: float | None = None
    like: Preset | None = None
    moments: bool = False

    @property
    def estimator_name(self) -> str | None:
        return self.estimator.name if self.estimator else None

    @property
    def rule(self) -> Interval | None:
        return INTERVALS[self.interval] if self.interval else None

    @property
    def uses_prior(self) -> bool:
        bayesian_interval = self.rule is not None and self.rule.bayesian
        bayesian_estimator = self.estimator is not None and self.estimator.bayesian
        return bayesian_estimator or bayesian_interval or self.threshold is not None or self.absent > 0

    def fit(self, counts: Counts) -> Fit:
        tail = min(self.level, (1 - self.level) / 2)
        if self.threshold is not None:
            tail = min(tail, _LEAST_PROBABILITY)
        return Fit(counts, self.prior, self.absent, tail)

    def fitted(self, counts: Counts) -> "Method":
        """This method, checked against all the strata that it will serve, with its prior learned from them."""
        if counts.finest:
            self._check_for_shared_pools()
        if (self.estimator == MIR or self.interval == "mir") and counts.imperfect.any():
            option, other = ("estimator", "mle") if self.estimator == MIR else ("interval", "likelihood")
            remedy = f"Use {mention(option, other)} or the default."
            raise InputError(f"{mention(option, 'mir')} cannot allow for an imperfect test.", option, remedy)
        if counts.doubt:
            self._check_for_doubt()
        if self.estimator and self.estimator.check:
            self.estimator.check(self.prior, self.absent, counts)
        need = self.rule.need if self.rule else None
        if need and need.unmet(counts)[counts.cells > 0].all():
            raise InputError(f"The {self.interval} interval {need.lack}.", "interval", f"Use {need.instead}.")
        prior = self.prior.fitted(counts) if self.uses_prior else self.prior
        return self if prior is self.prior else replace(self, prior=prior)

    def _check_for_shared_pools(self) -> None:
        """Only what needs no more than the likelihood can take tests that are not independent pools of one stratum."""
        if self.like:
            option, value, remedy = "like", None, "Leave it out."
        elif self.estimator and (self.estimator.check or not (self.estimator.bayesian or self.estimator == MLE)):
            option, value, remedy = "estimator", self.estimator.name, "Use mle or the default."
        elif self.rule and not self.rule.bayesian and self.interval != "likelihood":
            option, value, remedy = "interval", self.interval, "Use likelihood or the default."
        else:
            return
        cause = f"{mention(option, value)} needs independent pools, and cannot allow for retests or mixed pools."
        raise InputError(cause, option, remedy)

    def _check_for_doubt(self) -> None:
        """Only what needs no more than the likelihood can take an integrated one."""
        or_known = "or give the sensitivity and specificity as numbers"
        if self.like:
            raise needs_known_accuracy(mention("like"), f"Leave it out, {or_known}.")
        if self.estimator and not self.estimator.bayesian and self.estimator != MLE:
            raise needs_known_accuracy(
                mention("estimator", self.estimator.name), f"Use mle or the default, {or_known}."
            )
        if self.rule and not self.rule.bayesian and self.interval != "likelihood":
            raise needs_known_accuracy(
                mention("interval", self.interval), f"Use likelihood or the default, {or_known}."
            )

    def point_estimates(self, counts: Counts) -> Floats:
        """The estimates alone. Closed forms skip the sorting into blocks, which would cost more than they do."""
        has_closed_form = self.estimator == MLE or (self.estimator == MODE and self.prior == DefaultPrior())
        is_plain = not (self.like or self.absent or counts.integrated or counts.finest or counts.imperfect.any())
        if self.estimator and has_closed_form and is_plain and (counts.cells == 1).all():
            return self.estimator.compute(self.fit(counts))
        return replace(self, interval=None, threshold=None).apply(counts)["estimate"]

    def apply(self, counts: Counts) -> Estimates:
        """Strata with equal counts are solved once, and the rest in blocks, each by the method that serves it."""
        notes = outcome_notes(counts)
        every = np.arange(counts.strata)
        solved, representative = (every, every) if self.prior.per_stratum else counts.distinct()
        jobs, methods, served_by = [], [self], np.zeros(counts.strata, dtype=np.intp)
        for method, strata in self._variants(counts, solved, notes):
            jobs += [(method, block) for block in counts.blocks(strata)]
            if len(strata) and method != self:
                served_by[strata] = len(methods)
                methods.append(method)

        def summarise(job: tuple[Method, Ints]) -> dict[str, Floats]:
            method, block = job
            fit = method.fit(counts)
            return method._summaries(fit if counts.strata == 1 else fit.take(block))

        columns = {name: np.full(counts.strata, np.nan) for name in self._column_names()}
        results = (
            map(summarise, jobs) if self.interval in _SELF_REPORTING else in_parallel(summarise, jobs, "Estimating")
        )
        for (_, block), found in zip(jobs, results, strict=True):
            for name in found.keys() & columns.keys():
                columns[name][block] = found[name]
            if _UNBOUNDED in found:
                notes[block[found[_UNBOUNDED] > 0]] |= Note.UNBOUNDED
        if self.estimator and self.rule and not self.rule.bayesian:
            estimate, lower, upper = (columns[name] for name in ("estimate", "lower", "upper"))
            notes[(estimate < lower * (1 - _ROUNDING)) | (estimate > upper * (1 + _ROUNDING))] |= Note.OUTSIDE
        if len(solved) < counts.strata:
            columns = {name: values[representative] for name, values in columns.items()}
            notes, served_by = notes[representative], served_by[representative]
        return Estimates(columns, notes, tuple(methods), served_by)

    def _column_names(self) -> list[str]:
        has_threshold = self.threshold is not None
        wanted = {
            "estimate": self.estimator,
            "lower": self.interval,
            "upper": self.interval,
            "prob_below": has_threshold,
            "p_value": has_threshold and self.rule and not self.rule.bayesian,
            "prob_absent": self.absent,
            **dict.fromkeys(MOMENTS, self.moments),
        }
        return [name for name, is_wanted in wanted.items() if is_wanted]

    def _summaries(self, fit: Fit) -> dict[str, Floats]:
        found = {}
        if self.estimator:
            found["estimate"] = self.estimator.compute(fit)
        if self.rule:
            found["lower"], found["upper"] = self.rule.limits(fit, self.level, self.bound)
        if self.rule and fit.counts.doubt:
            found[_UNBOUNDED] = fit.unbounded(1 - self.level).astype(float)
        if self.threshold is not None:
            found["prob_below"] = fit.posterior.cdf(np.full(fit.counts.strata, self.threshold))
            if self.rule and self.rule.p_value:
                found["p_value"] = self.rule.p_value(fit, self.threshold, self.bound != "lower")
        if self.absent:
            found["prob_absent"] = fit.posterior.prob_absent
        if self.moments:
            found.update(zip(MOMENTS, fit.posterior.log_hazard_moments(), strict=True))
        return found

    def _variants(self, counts: Counts, strata: Ints, notes: Ints) -> Iterator[tuple["Method", Ints]]:
        """Split the strata among the methods that serve them: this one, and those that stand in for it."""
        plain = replace(self, like=None) if self.like else self
        if self.prior.per_stratum and self._from_the_prior_alone() != self:
            is_untested = counts.cells[strata] == 0
            yield self._from_the_prior_alone(), strata[is_untested]
            strata = strata[~is_untested]
        if self.like:
            for swap in self.like.swaps:
                applies = swap.case.holds(counts)[strata]
                yield from plain._swapped(self.like, swap)._variants(counts, strata[applies], notes)
                strata = strata[~applies]
        rule = self.rule
        if rule is None or rule.bayesian or not len(strata):
            yield plain, strata
            return
        if rule.need:
            unfit = rule.need.unmet(counts)[strata]
            notes[strata[unfit]] |= Note.NO_INTERVAL
            yield replace(plain, interval=None), strata[unfit]
            strata = strata[~unfit]
        if rule.undefined:
            undefined = np.any([case.holds(counts)[strata] for case in rule.undefined], axis=0)
            yield from replace(plain, interval="score")._variants(counts, strata[undefined], notes)
            strata = strata[~undefined]
        if not counts.doubt and len(misfits := _misfits(rule, counts, strata)):
            notes[misfits] |= Note.MISFIT
            yield replace(plain, interval="likelihood"), misfits
            strata = np.setdiff1d(strata, misfits)
        yield plain, strata

    def _from_the_prior_alone(self) -> "Method":
        """For strata with no pools, of which a likelihood says nothing."""
        is_exact_bayes = self.estimator is not None and self.estimator.bayesian and not self.estimator.check
        interval = self.interval if self.interval in ("hpd", None) else "equal-tailed"
        return replace(self, estimator=self.estimator if is_exact_bayes else None, interval=interval)

    def _swapped(self, tool: Preset, swap: Swap) -> "Method":
        estimator = self.estimator
        if estimator and estimator.name in swap.names:
            estimator = ESTIMATORS[swap.names[estimator.name]]
        has_tools_interval = self.interval == tool.interval and self.bound == "both"
        bound = swap.bound if swap.bound and has_tools_interval else self.bound
        return replace(
            self, estimator=estimator, interval=swap.names.get(self.interval or "", self.interval), bound=bound
        )


def _misfits(rule: Interval, counts: Counts, strata: Ints) -> Ints:
    """Strata with fewer positives than false alarms alone would give, or more than the test can find.

    There the 95% test rejects every prevalence, and its interval would be the single point 0 or 1.
    """
    found = [strata[:0]]
    for block in counts.blocks(strata[counts.imperfect[strata]]):
        # The MLE can be 0 or 1 only if that end beats two rough guesses, which is cheaper to test than to find it.
        fit = Fit(counts.take(block))
        guess = np.log((fit.counts.total_positives + 0.5) / fit.counts.individuals)
        heights = fit.likelihood.value(np.stack(np.broadcast_arrays(U_ZERO, U_ONE, guess, guess - 1)))
        suspects = block[heights[:2].max(axis=0) >= heights[2:].max(axis=0)]
        if len(suspects) and len(at_an_end := suspects[np.isin(Fit(counts.take(suspects)).mle, (0, 1))]):
            lower, upper = rule.limits(Fit(counts.take(at_an_end)), _MISFIT_LEVEL, "both")
            found.append(at_an_end[(upper == 0) | (lower == 1)])
    return np.concatenate(found)
