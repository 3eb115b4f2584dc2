"""The tables that cluster fits share, against closed forms and direct sums."""

import numpy as np
from helpers import close
from scipy import special, stats

from poolwise.inference.clusters.moments import logit_of_mean, moment_grid, moments_on_grid
from poolwise.inference.clusters.smoother import Smoother
from poolwise.inference.clusters.summaries import Distribution
from poolwise.numerics.grids import Focus, Grid

Z = np.linspace(-15, 15, 6001)
WEIGHTS = special.softmax(-Z * Z / 2)
SDS = np.array([1e-3, 0.05, 0.4, 1.0, 2.3, 6.0, 19.0])


def test_smoothing_a_normal_density_adds_the_variances():
    grid, targets = Grid.dense_at(-200, 200, [Focus(0.0, 2.5, 0.2)]), np.linspace(-2, 2, 17)
    found = stats.norm.pdf(grid.points) @ Smoother(grid, targets).matrices(SDS)
    assert found == close(stats.norm.pdf(targets, scale=np.hypot(1, SDS)[:, None]), 1e-5)


def test_the_mean_is_that_of_a_direct_sum():
    logits = np.random.default_rng(1).uniform(-25, 8, 30)
    expected = special.expit(logits[:, None] + SDS[:, None, None] * Z) @ WEIGHTS
    assert special.expit(logit_of_mean(logits, SDS)) == close(expected, 1e-5)


def test_the_variance_keeps_its_digits_at_small_sds():
    points = np.flatnonzero(np.abs(moment_grid().points + 6) < 10)
    p = special.expit(moment_grid().points[points, None] + SDS[:, None, None] * Z)
    mean_square, mean, rest = moments_on_grid(SDS, points)
    assert mean_square - mean**2 == close((p - (p @ WEIGHTS)[..., None]) ** 2 @ WEIGHTS, 1e-3)
    assert rest == close((1 - p) @ WEIGHTS, 1e-5)


def test_a_sum_of_normals_has_normal_quantiles():
    x, y = np.meshgrid(np.linspace(-6, 6, 24), np.linspace(-6, 6, 80), indexing="ij")
    found = Distribution(0.8 * x + 0.6 * y - 3, special.softmax(-(x * x + y * y) / 2))
    shares = np.array([0.025, 0.5, 0.975])
    assert special.logit(found.quantile(shares)) == close(stats.norm.ppf(shares) - 3, 1e-4)
