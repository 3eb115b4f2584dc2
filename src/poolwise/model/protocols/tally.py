"""A protocol as counts by stratum. `stratum` is each individual's."""

from dataclasses import replace

import numpy as np

from poolwise.model.counts import Counts
from poolwise.model.polynomials import Coefficients, Polynomials
from poolwise.model.protocols.patterns import Patterns
from poolwise.model.protocols.protocol import Protocol
from poolwise.numerics.arrays import Ints, group


def _cells(protocol: Protocol, test: Ints, stratum: Ints, strata: int) -> Counts:
    """From an entry for each member. A test is a pool in each stratum of which it holds some, and of that size."""
    pool, first = group(len(test), (stratum, strata), (test, protocol.tests))
    tests = test[first]
    assay = protocol.assay.indexed((tests, None))
    pools = Counts.of(np.bincount(pool)[:, None], 1, protocol.positive[tests, None], assay)
    return pools.merged(stratum[first], strata)


def finest_pools(protocol: Protocol, stratum: Ints, strata: int) -> Counts:
    return _cells(protocol, protocol.finest_tests(), stratum, strata)


def tests_by_stratum(protocol: Protocol, stratum: Ints, strata: int) -> Counts:
    """What was tested in each. They have no likelihood until they are given one."""
    tests = _cells(protocol, protocol.test, stratum[protocol.member], strata)
    return replace(tests, finest=finest_pools(protocol, stratum, strata))


def tests_counted_once(protocol: Protocol, stratum: Ints, strata: int) -> Counts:
    """For a headline: each test is whole, in the stratum of one of its members."""
    home = np.empty(protocol.tests, dtype=np.intp)
    home[protocol.test] = stratum[protocol.member]
    tests = _cells(protocol, protocol.test, home[protocol.test], strata)
    return replace(tests, finest=finest_pools(protocol, stratum, strata))


def counts_of(protocol: Protocol, stratum: Ints, strata: int) -> Counts:
    """For strata that share no test."""
    if not protocol.has_retests:
        return _cells(protocol, protocol.test, stratum[protocol.member], strata)
    patterns = Patterns.of(protocol)
    coefficients = Coefficients(
        patterns.degree, patterns.log_coefficients()[:, 0], patterns.log_coefficients, patterns.work
    )
    groups = np.ones(len(patterns.pattern))
    polynomials = Polynomials.of(strata, stratum[patterns.member], patterns.pattern, groups, coefficients)
    return replace(tests_by_stratum(protocol, stratum, strata), polynomials=polynomials)
