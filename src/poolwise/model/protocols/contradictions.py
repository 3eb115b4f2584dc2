"""Results that have no chance at all, because a test that cannot err would have had to."""

import numpy as np

from poolwise.model.polynomials import IMPOSSIBLE
from poolwise.model.protocols.patterns import Patterns
from poolwise.model.protocols.protocol import Protocol
from poolwise.model.protocols.structure import linked
from poolwise.numerics.arrays import Flags, Ints, sums


def _never_misses(protocol: Protocol) -> Flags:
    """Even one infected member."""
    assay = protocol.assay
    retained = assay.dilution.retained(protocol.size.astype(float)) if assay.dilution else 1
    return np.broadcast_to(assay.sensitivity * retained == 1, protocol.tests)


def contradiction(protocol: Protocol) -> tuple[Ints, Ints]:
    """The tests that must hold an infected member and cannot, and the negative tests that clear the first one's."""
    is_certain = protocol.positive & (protocol.assay.specificity == 1)
    if not is_certain.any():
        return protocol.test[:0], protocol.test[:0]
    clears = (~protocol.positive & _never_misses(protocol))[protocol.test]
    is_cleared = np.zeros(protocol.individuals, dtype=bool)
    is_cleared[protocol.member[clears]] = True
    unexplained = np.flatnonzero(is_certain & (sums(protocol.test, ~is_cleared[protocol.member], protocol.tests) == 0))
    if len(unexplained):
        is_member = np.isin(protocol.member, protocol.member[protocol.test == unexplained[0]])
        return unexplained, np.unique(protocol.test[clears & is_member])
    if protocol.assay.dilution and np.any(protocol.assay.sensitivity == 1):
        return _too_many_to_miss(protocol, is_certain)
    return unexplained, unexplained


def _too_many_to_miss(protocol: Protocol, is_certain: Flags) -> tuple[Ints, Ints]:
    """A diluted test may miss one infected member, and yet not all those that other tests are certain of."""
    patterns = Patterns.of(protocol)
    starts = (patterns.degree + 1).cumsum() - (patterns.degree + 1)
    is_impossible = np.maximum.reduceat(patterns.log_coefficients()[:, 0], starts) < IMPOSSIBLE / 2
    at_fault = patterns.member[is_impossible[patterns.pattern]]
    if not len(at_fault):
        return at_fault, at_fault
    group = linked(protocol.member, protocol.test, protocol.individuals)
    tests = np.unique(protocol.test[group[protocol.member] == group[at_fault[0]]])
    return tests[is_certain[tests]], tests[~protocol.positive[tests]]
