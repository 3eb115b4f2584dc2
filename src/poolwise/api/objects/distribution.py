"""One posterior, with the method names of scipy's distributions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from poolwise.api.options import parsing as parse
from poolwise.inference.strata.curves import posterior_log_density
from poolwise.inference.strata.earlier import EarlierPosterior
from poolwise.inference.strata.fit import Fit
from poolwise.inference.strata.priors import Prior
from poolwise.model.counts import Counts
from poolwise.model.scale import log_hazard
from poolwise.numerics.arrays import Floats
from poolwise.numerics.floats import usual_floats
from poolwise.output.display import shown
from poolwise.output.figures.prevalence import posterior_chart
from poolwise.output.notices import Notice

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SMALLEST_TAIL = 1e-30
# Each quantile is searched for on a whole grid, so their number at once sets the memory.
_QUANTILES_AT_A_TIME = 8192


class Posterior:
    """The posterior of the prevalence in one sample. Arguments may be numbers or arrays.

    `accounts` and `notices` say how a table was read, as in a result.
    """

    def __init__(
        self, counts: Counts, prior: Prior, absent: float, accounts: tuple[Any, ...] = (), notices: tuple[str, ...] = ()
    ) -> None:
        self.accounts, self.notices = accounts, tuple(map(Notice, notices))
        self._fit = Fit(counts, prior, absent, _SMALLEST_TAIL)
        self._posterior = self._fit.posterior

    def _as_prior(self) -> Prior:
        return EarlierPosterior(self._fit.prior, self._fit.counts)

    @staticmethod
    @usual_floats
    def _each(function: Callable[[Floats], Floats], values: ArrayLike) -> Any:
        array = np.asarray(values, dtype=float)
        result = np.where(np.isnan(array.ravel()), np.nan, function(np.nan_to_num(array.ravel(), nan=0.5)))
        return result.reshape(array.shape) if array.ndim else float(result[0])

    def logpdf(self, p: ArrayLike) -> Any:
        return self._each(lambda p: posterior_log_density(self._posterior, p), p)

    def pdf(self, p: ArrayLike) -> Any:
        """The density. With `prior_absent`, it integrates to 1 - prob_absent."""
        return self._each(lambda p: np.exp(posterior_log_density(self._posterior, p)), p)

    def cdf(self, p: ArrayLike) -> Any:
        return self._each(lambda p: self._posterior.cdf(p.clip(0, 1)[:, None])[:, 0] * (p >= 0), p)

    def sf(self, p: ArrayLike) -> Any:
        def above(p: Floats) -> Floats:
            u = log_hazard(p.clip(0, 1))[:, None]
            return np.where(p < 0, 1, self._posterior.prob_present * self._posterior.density.sf(u)[:, 0])

        return self._each(above, p)

    def ppf(self, probability: ArrayLike) -> Any:
        def quantile(q: Floats) -> Floats:
            parts = [
                self._posterior.quantile(part[:, None])[:, 0]
                for part in np.array_split(q.clip(0, 1), len(q) // _QUANTILES_AT_A_TIME + 1)
            ]
            return np.where((q < 0) | (q > 1), np.nan, np.concatenate(parts))

        return self._each(quantile, probability)

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Any = None) -> Any:
        """Random draws. `random_state` is a seed or a NumPy generator."""
        generator = random_state if hasattr(random_state, "uniform") else np.random.default_rng(random_state)
        return self.ppf(generator.uniform(size=size))

    @usual_floats
    def mean(self) -> float:
        return float(self._posterior.mean()[0])

    def median(self) -> float:
        return self.ppf(0.5)

    @usual_floats
    def mode(self) -> float:
        return float(self._posterior.mode()[0])

    @usual_floats
    def std(self) -> float:
        return float(self._posterior.std()[0])

    def var(self) -> float:
        return self.std() ** 2

    def interval(self, confidence: float | str = 0.95) -> tuple[float, float]:
        """The equal-tailed interval."""
        level = parse.checked("level", parse.level, confidence)
        return self.ppf((1 - level) / 2), self.ppf((1 + level) / 2)

    @usual_floats
    def hpd(self, confidence: float | str = 0.95) -> tuple[float, float]:
        """The shortest interval with that probability."""
        lower, upper = self._posterior.hpd(parse.checked("level", parse.level, confidence))[:, 0].tolist()
        return lower, upper

    @usual_floats
    def log_evidence(self) -> float:
        """The log of the marginal probability of the counts, binomial coefficients included."""
        return float(self._posterior.log_evidence()[0])

    @usual_floats
    def prob_absent(self) -> float:
        """The probability that the prevalence is exactly 0, which needs `prior_absent`."""
        return float(self._posterior.prob_absent[0])

    @usual_floats
    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The prior and the posterior. Given `ax`, they are drawn there."""
        from poolwise.output.figures.plots import draw, draw_on

        picture, title = [posterior_chart(self._fit, 1, self.hpd(), "95% HPD interval", {})], "Prior and posterior"
        return draw(picture, title) if ax is None else draw_on(ax, picture, title)

    def __repr__(self) -> str:
        lower, upper = map(shown, self.hpd())
        summary = (
            f"Posterior(mean {shown(self.mean())}, mode {shown(self.mode())}, 95% HPD {lower} to {upper}, prior "
            f"{self._fit.prior})"
        )
        return "\n".join([summary, *map(str, self.accounts), *self.notices])
