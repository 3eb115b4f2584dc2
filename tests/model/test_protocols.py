"""The likelihood of any protocol, against a sum over everyone who could be infected."""

import numpy as np
import pytest
from protocol_tools import array_of, enumerated, halving, joint_chances, simulated

from poolwise.inference.regression.linear_model import LinearModel
from poolwise.inference.regression.random_intercept import RandomIntercept
from poolwise.model.accuracy import Doubt, Uncertain
from poolwise.model.assay import Assay
from poolwise.model.dilution import CtDilution, DilutionTable
from poolwise.model.kernel import likelihood
from poolwise.model.links import LINKS, cloglog
from poolwise.model.protocols import sweeps
from poolwise.model.protocols.contradictions import contradiction
from poolwise.model.protocols.observations import ProtocolObservations, in_units
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.tally import counts_of
from poolwise.model.scale import U_END, U_ONE, U_ZERO, log_hazard

STEP = 1e-5
DILUTIONS = [None, DilutionTable((2, 12), (1.0, 0.6)), CtDilution(34, 2, 38)]


def protocol_of(tests, results, assay):
    test = np.repeat(np.arange(len(tests)), list(map(len, tests)))
    return Protocol(max(map(max, tests)) + 1, test, np.concatenate(tests), np.array(results), assay)


def random_case(seed):
    """Any tests at all of up to 10 individuals, each with its own accuracy, some of which cannot err."""
    random = np.random.default_rng(seed)
    count = random.integers(2, 11)
    tests = [random.choice(count, random.integers(1, count + 1), replace=False) for _ in range(random.integers(1, 7))]
    tests += [
        tests[0],
        *([each] for each in range(count) if random.random() < 0.3 or each not in np.concatenate(tests)),
    ]
    se, sp = random.choice([1, 0.95, 0.8], (2, len(tests)))
    results, dilution = random.random(len(tests)) < 0.6, DILUTIONS[seed % 3]
    states, chance = enumerated(tests, results, se, sp, *([dilution.retained] if dilution else []))
    return protocol_of(tests, results, Assay(se, sp, dilution)), states, chance, random


def observed(protocol):
    order = in_units(protocol)
    return ProtocolObservations.of(protocol.of_members(order)), order


@pytest.mark.parametrize("seed", range(90))
def test_random_protocols_against_enumeration(seed):
    protocol, states, chance, random = random_case(seed)
    assert bool(len(contradiction(protocol)[0])) == (not chance.any())
    if not chance.any():
        return
    p = random.uniform(0.01, 0.7, protocol.individuals)
    observations, order = observed(protocol)
    found, joint = (
        observations.log_likelihood(LINKS["logit"](np.log(p / (1 - p))[order])),
        joint_chances(states, chance, p),
    )
    assert found.value.sum() == pytest.approx(np.log(joint.sum()), abs=1e-11)
    # In the logits, the score is the mean state less p, and the Hessian its covariance less that before the tests.
    mean = joint @ states / joint.sum()
    covariance = (states.T * joint) @ states / joint.sum() - np.outer(mean, mean) - np.diag(p * (1 - p))
    assert found.score == pytest.approx((mean - p)[order], abs=1e-11)
    assert found.hessian_times(np.eye(len(p))) == pytest.approx(covariance[np.ix_(order, order)], abs=1e-10)

    shared = np.array([[1e-12], [1e-3], [0.2], [0.999]])
    kernel, u = likelihood(counts_of(protocol, np.zeros(len(p), dtype=int), 1)), log_hazard(shared)
    here, above, below = (kernel.derivatives(u + shift) for shift in (0, STEP, -STEP))
    assert here.value[:, 0] == pytest.approx(np.log(joint_chances(states, chance, shared).sum(axis=1)), abs=1e-10)
    assert kernel.value(u) == pytest.approx(here.value, abs=1e-12)
    assert here.first == pytest.approx((above.value - below.value) / (2 * STEP), abs=1e-6)
    assert here.second == pytest.approx((above.first - below.first) / (2 * STEP), abs=1e-6)
    assert np.isfinite(kernel.derivatives(np.array([[U_ZERO], [U_ONE], [U_END]]))).all()


def test_an_uncertain_accuracy_against_a_grid():
    tests, results = [[0, 1, 2, 3], [0, 1], [2, 3], [0], [1], [0, 2], [4, 5]], [1, 1, 0, 1, 0, 1, 0]
    doubt = Doubt(Uncertain("", low=0.7, high=0.9), Uncertain("", low=0.8, high=1.0))
    counts = counts_of(protocol_of(tests, np.array(results) > 0, Assay(0.8, 0.9, None, doubt)), np.zeros(6, int), 1)
    p, (nodes, weights) = np.array([[0.001], [0.1], [0.6]]), np.polynomial.legendre.leggauss(8)
    expected = sum(
        one * other / 4 * joint_chances(*enumerated(tests, results, 0.8 + x / 10, 0.9 + y / 10), p).sum(axis=1)
        for x, one in zip(nodes, weights, strict=True)
        for y, other in zip(nodes, weights, strict=True)
    )
    assert likelihood(counts).value(log_hazard(p))[:, 0] == pytest.approx(np.log(expected), abs=1e-3)


def by_rows_forced_clean(plate, tests, results, p, se, sp):
    """A plate's likelihood by inclusion and exclusion, which is exact enough at such prevalences."""

    def evidence(members):
        own = np.array([result for test, result in zip(tests, results, strict=True) if set(test) == set(members)])
        return np.where(own, 1 - sp, sp).prod(), np.where(own, se, 1 - se).prod()

    clean, infected = np.ones(plate.shape), np.zeros(plate.shape)
    for place in zip(*np.nonzero(plate >= 0), strict=True):
        clean[place], infected[place] = np.multiply(evidence([plate[place]]), (1 - p[plate[place]], p[plate[place]]))
    rows, columns = (np.array([evidence(line[line >= 0]) for line in lines]).T for lines in (plate, plate.T))
    total = 0.0
    for forced in (np.arange(2 ** len(plate))[:, None] >> np.arange(len(plate))) % 2:
        anything = (clean + infected * (1 - forced[:, None])).prod(axis=0)
        of_columns = columns[1] * anything + (columns[0] - columns[1]) * clean.prod(axis=0)
        total += np.where(forced, rows[0] - rows[1], rows[1]).prod() * of_columns.prod()
    if_clean, if_infected = evidence(plate[plate >= 0])
    return np.log(if_infected * total + (if_clean - if_infected) * clean.prod() * rows[0].prod() * columns[0].prod())


@pytest.mark.parametrize("empty_wells", [0, 7])
def test_a_plate_with_a_master_pool_repeats_and_retests(empty_wells):
    random = np.random.default_rng(empty_wells)
    count = 96 - empty_wells
    plate = random.permutation(np.append(np.arange(count), np.full(empty_wells, -1))).reshape(8, 12)
    tests, results = simulated(array_of(8, master=True), [plate], np.arange(count) % 25 == 0, random, 0.95, 0.98)
    tests, results = [*tests, tests[1], tests[-1]], [*results, True, False]
    protocol, p = protocol_of(tests, results, Assay(0.95, 0.98)), random.uniform(0.02, 0.1, count)
    observations, order = observed(protocol)
    assert observations.batches[0].trellis.widest <= 512
    found = observations.log_likelihood(cloglog(log_hazard(p)[order])).value.sum()
    assert found == pytest.approx(by_rows_forced_clean(plate, tests, results, p, 0.95, 0.98), abs=1e-8)
    shared = likelihood(counts_of(protocol, np.zeros(count, dtype=int), 1)).value(log_hazard([0.05]))
    assert shared[0] == pytest.approx(by_rows_forced_clean(plate, tests, results, p * 0 + 0.05, 0.95, 0.98), abs=1e-8)


def test_a_pool_whose_coefficients_no_float_could_hold():
    """Every one of 1,500 is retested, so with a perfect test the likelihood is the binomial's."""
    infected = np.arange(1500) % 3 == 0
    protocol = protocol_of([range(1500), *([each] for each in range(1500))], [True, *infected], Assay())
    found = likelihood(counts_of(protocol, np.zeros(1500, dtype=int), 1)).value(log_hazard([0.3]))
    assert found[0] == pytest.approx(500 * np.log(0.3) + 1000 * np.log(0.7), rel=1e-12)


@pytest.mark.parametrize("scheme", [halving, array_of(2)])
@pytest.mark.parametrize("in_parts", [False, True])
def test_gradient_and_hessian_with_a_random_intercept(scheme, in_parts, monkeypatch):
    if in_parts:
        monkeypatch.setattr(sweeps, "_ELEMENTS_AT_ONCE", 2000)
        monkeypatch.setattr(sweeps, "_ELEMENTS_KEPT", 0)
    random = np.random.default_rng(2)
    tests, results = simulated(scheme, np.arange(32).reshape(4, 8), random.random(32) < 0.2, random, 0.9, 0.95)
    protocol, cluster = protocol_of(tests, results, Assay(0.9, 0.95)), np.repeat([0, 1], 16)
    observations = ProtocolObservations.of(protocol.of_members(in_units(protocol, cluster)))
    linear = LinearModel(observations, np.stack([np.ones(32), random.normal(size=32)]), LINKS["logit"])
    model, at = RandomIntercept(linear, cluster, 1.0, evenly=True), np.array([-1.5, 0.4, 0.8])
    here = model.expand(at)
    for axis, step in enumerate(STEP * np.eye(3)):
        above, below = model.expand(at + step), model.expand(at - step)
        assert here.gradient[axis] == pytest.approx((above.value - below.value) / (2 * STEP), abs=1e-6)
        assert here.hessian[axis] == pytest.approx((above.gradient - below.gradient) / (2 * STEP), abs=1e-6)
