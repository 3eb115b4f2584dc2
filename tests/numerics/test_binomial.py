"""Binomial probabilities against many-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from helpers import close

from poolwise.numerics.binomial import binomial_pmf, binomial_table, log_choose

CASES = [(0, 1, 0.3), (1, 1, 0.3), (3, 24, 0.1), (31, 33, 0.9), (2047, 5000, 0.4), (2, 10**12, 1e-12)]
CASES += [(3 * 10**11 + 10**6, 10**12, 0.3), (0, 10**9, 1e-7), (10**6, 10**6, 1 - 2**-20)]


@pytest.mark.parametrize(("count", "trials", "chance"), CASES)
def test_mass_and_coefficient(count, trials, chance):
    with mpmath.workdps(60):
        ways, p = mpmath.binomial(trials, count), mpmath.mpf(chance)
        mass, log_ways = float(ways * p**count * (1 - p) ** (trials - count)), float(mpmath.log(ways))
    assert binomial_pmf(np.array([float(count)]), trials, chance, 1 - chance)[0] == close(mass, 1e-9)
    assert log_choose(np.array([float(trials)]), np.array([float(count)]))[0] == pytest.approx(log_ways, rel=1e-13)


def test_certain_and_impossible_counts():
    assert binomial_pmf(np.arange(4.0), 2, 1.0, 0.0).tolist() == pytest.approx([0, 0, 1, 0], abs=1e-15)


def test_a_thinned_table_keeps_the_mean_and_variance():
    trials, chance = np.array([30, 1e6, 1e12]), np.array([0.2, 0.01, 0.5])
    counts, mass = binomial_table(trials, chance, 1 - chance, 12.0, 200)
    assert (mass * counts).sum(axis=0).tolist() == close(trials * chance, 1e-12)
    assert (mass * (counts - trials * chance) ** 2).sum(axis=0).tolist() == close(trials * chance * (1 - chance), 1e-8)
