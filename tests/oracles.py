"""Slow, plain versions of the definitions, which share no code with poolwise."""

import itertools

import numpy as np
from scipy import integrate, optimize, special, stats


def log_chances(t, size, se, sp):
    """Of a positive and of a negative pool, at the hazard t."""
    exposure = np.multiply.outer(t, np.asarray(size, float))
    with np.errstate(divide="ignore"):
        log_infected = np.where(exposure < 1, np.log(-np.expm1(-exposure)), np.log1p(-np.exp(-exposure)))
        positive = np.logaddexp(np.log(se) + log_infected, np.log(1 - sp) - exposure)
        negative = np.logaddexp(np.log(1 - se) + log_infected, np.log(sp) - exposure)
    return positive, negative


def loglik(p, positives, pools, size, sensitivity=1.0, specificity=1.0):
    positive, negative = log_chances(-np.log1p(-np.asarray(p, float)), size, sensitivity, specificity)
    return positive @ np.asarray(positives) + negative @ (np.asarray(pools) - np.asarray(positives))


def mle(positives, pools, size, **assay):
    grid = np.concatenate([np.geomspace(1e-12, 0.5, 600), 1 - np.geomspace(0.5, 1e-12, 300)[1:]])
    values = loglik(grid, positives, pools, size, **assay)
    best = int(np.argmax(values))
    if values[-1] >= values[best] - 1e-10:
        return 1.0
    if best == 0:
        return 0.0
    found = optimize.minimize_scalar(
        lambda p: -loglik(p, positives, pools, size, **assay),
        bounds=grid[[best - 1, best + 1]],
        options={"xatol": 1e-14},
    )
    return found.x


def last_with_chance(chance, upward, positives, pools, size, **assay):
    """The highest (or lowest) prevalence at which the counts have that chance; NaN if there is none."""

    def excess(p):
        return loglik(p, positives, pools, size, **assay) + np.log(special.comb(pools, positives).prod() / chance)

    grid = np.concatenate([np.geomspace(1e-14, 0.5, 2000), 1 - np.geomspace(0.5, 1e-14, 1000)[1:]])
    grid = grid if upward else grid[::-1]
    if not len(likely := np.flatnonzero(excess(grid) >= 0)):
        return np.nan
    if likely[-1] == len(grid) - 1:
        return float(upward)
    return optimize.brentq(excess, *grid[likely[-1] : likely[-1] + 2], xtol=1e-300, rtol=1e-13)


def guarded_limits(lower, upper, level, counts, assay):
    """The limits from the posterior and the likelihood, with the floor and the rule for coarse samples."""
    y, n, k = (np.array(counts[name]) for name in ("positives", "pools", "size"))
    upper = np.fmax(upper, last_with_chance(1 - level, True, 0 * y, n - y, k, **assay))
    if y.sum() and (n - y).sum() < 20 and n @ k**2 / (n @ k) < 8:
        lower = np.fmin(lower, last_with_chance((1 - level) / 2, False, y, n, k, **assay))
        upper = np.fmax(upper, last_with_chance((1 - level) / 2, True, y, n, k, **assay))
    return lower, upper


class BrutePosterior:
    """Gauss rules on thousands of small panels of log t."""

    def __init__(self, positives, pools, size, prior="default", sensitivity=1.0, specificity=1.0):
        self.y, self.n, self.k = (np.asarray(a, float) for a in (positives, pools, size))
        self.prior, self.se, self.sp = prior, sensitivity, specificity
        edges = np.concatenate([np.arange(-690, -50, 1.0), np.arange(-50, 12, 0.02)])
        for _ in range(3):
            heights = self.log_density(edges)
            summits = edges[1:-1][(heights[1:-1] >= heights[:-2]) & (heights[1:-1] > heights[2:])]
            reach = 30 * np.diff(edges).min()
            kept = summits[np.argsort(-self.log_density(summits))[:3]]
            edges = np.unique(np.concatenate([edges, *(np.linspace(u - reach, u + reach, 601) for u in kept)]).round(9))
        self.edges, self.top = edges, self.log_density(edges).max()
        self.cumulative = np.append(0, self.integral(edges[:-1], edges[1:]).cumsum())

    def log_density(self, u):
        t = np.exp(u)
        positive, negative = log_chances(t, self.k, self.se, self.sp)
        kind, _, numbers = self.prior.partition(":")
        if kind == "jeffreys":
            terms = np.log(self.n * self.k**2) - 2 * np.multiply.outer(t, self.k) - positive - negative
            prior = special.logsumexp(terms, axis=-1) / 2
        else:
            default = f"1,{((self.n * self.k**2).sum() / (self.n * self.k).sum() + 1) / 2}"
            alpha, beta, k = [*map(float, (numbers or default).split(",")), 1][:3]
            prior = (alpha - 1) * np.log(-np.expm1(-k * t)) - beta * k * t
        return positive @ self.y + negative @ (self.n - self.y) + prior + u

    def integral(self, low, high, weight=None):
        x, w = np.polynomial.legendre.leggauss(8)
        u = (low + high)[:, None] / 2 + (high - low)[:, None] / 2 * x
        values = np.exp(self.log_density(u) - self.top) * (weight(-np.expm1(-np.exp(u))) if weight else 1)
        return values @ w * (high - low) / 2

    def expect(self, weight):
        return self.integral(self.edges[:-1], self.edges[1:], weight).sum() / self.cumulative[-1]

    def quantile_u(self, q):
        wanted = q * self.cumulative[-1]
        panel = min(np.searchsorted(self.cumulative, wanted) - 1, len(self.edges) - 2)
        low, high = self.edges[panel : panel + 2]

        def excess(u):
            return self.cumulative[panel] + self.integral(np.array([low]), np.array([u]))[0] - wanted

        return optimize.brentq(excess, low, high, xtol=1e-14) if excess(high) > 0 else high

    def quantile(self, q):
        return 0.0 if q <= 0 else 1.0 if q >= 1 else -np.expm1(-np.exp(self.quantile_u(q)))

    def height(self, u):
        """The log density of p."""
        return self.log_density(np.asarray(u)) - u + np.exp(u)

    def hpd(self, level):
        def tilt(x):
            below = (1 - level) * special.expit(x)
            return self.height(self.quantile_u(below)) - self.height(self.quantile_u(below + level))

        grid = np.concatenate([np.linspace(-60, -6, 10), np.linspace(-5, 5, 41), np.linspace(6, 26, 5)])
        tilts = [tilt(x) for x in grid]
        shares = [0, 1 - level] + [
            (1 - level) * special.expit(optimize.brentq(tilt, a, b, xtol=1e-12))
            for (a, left), (b, right) in itertools.pairwise(zip(grid, tilts, strict=True))
            if left < 0 < right
        ]
        candidates = [(self.quantile(s), self.quantile(1 if s == 1 - level else s + level)) for s in shares]
        # An equal-height solution wins a tie with one that runs to an edge.
        return min(reversed(candidates), key=lambda ends: float(f"{ends[1] - ends[0]:.11g}"))


def exact_tail(p, positives, pools, size, below, tie_share=1.0, **assay):
    """The chance of an MLE at most (or at least) the observed one, by listing every outcome."""
    outcomes = list(itertools.product(*(range(n + 1) for n in pools)))
    if (key := (tuple(pools), tuple(size), tuple(assay.items()))) not in _MLES:
        _MLES[key] = np.array([mle(x, pools, size, **assay) for x in outcomes])
    gaps = _MLES[key] / _MLES[key][outcomes.index(tuple(positives))] - 1
    chance = np.exp(log_chances(-np.log1p(-p), size, assay.get("sensitivity", 1), assay.get("specificity", 1))[0])
    weights = np.where(np.abs(gaps) < 1e-6, tie_share, (gaps < 0) == below)
    return stats.binom.pmf(outcomes, pools, chance).prod(axis=1) @ weights


_MLES = {}


def normal_mean(function):
    return integrate.quad(lambda z: function(z) * stats.norm.pdf(z), -12, 12, epsabs=0, epsrel=1e-10, limit=200)[0]
