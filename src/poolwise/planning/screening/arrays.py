"""The exact figures of an array.

A specimen is retested in three events, which exclude each other: its row and its column are positive; its row is, and
no column is; its column is, and no row is. Given who in its row is infected, the columns are independent, so each
event's chance is a sum over the count in one line.

A master pool ties all the specimens together, through the total count t. But its chance of being positive is a sum of
powers, sum of c z^t, and z^t is a product over the specimens. So each power is worked out as if there were no master
pool, with an infected specimen weighing p z in place of p.

    no master pool      1^t
    no dilution         Se 1^t - (Se + Sp - 1) 0^t
    dilution            the discrete Fourier series of the chances, with z the roots of unity

Arrays have the axes (power, node of the accuracy, prevalence).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolwise.model.assay import Assay
from poolwise.numerics.arrays import Floats
from poolwise.planning.screening.chains import Tally, Tester
from poolwise.planning.screening.protocols import Array

_CLEAN, _INFECTED = 0, 1


def _powers(master: Tester | None, specimens: int) -> tuple[Any, Any]:
    """The coefficients c and the bases z, which may be complex."""
    if master is None:
        return np.ones((1, 1, 1)), np.ones((1, 1, 1))
    if master.nodes.dilution is None:
        coefficients = np.stack([master.sensitivity, master.false_positive - master.sensitivity])
        return coefficients, np.array([1.0, 0.0])[:, None, None]
    terms = specimens + 1
    coefficients = np.moveaxis(np.fft.fft(master.positive(specimens)) / terms, -1, 0)
    return coefficients, np.exp(2j * np.pi * np.arange(terms) / terms)[:, None, None]


def _positive_line(tester: Tester, size: int, own: int, infected: Floats, clean: Floats) -> Floats:
    """The sum over j of choose(size - 1, j) infected^j clean^(size - 1 - j) P(positive | j + own).

    With the weights p and 1 - p, that is the chance that a line is positive, given one member's own count.
    """
    others = size - 1
    if tester.nodes.dilution is None:
        if_any_is_infected = tester.sensitivity * (infected + clean) ** others
        if own == _INFECTED:
            return if_any_is_infected
        return if_any_is_infected - (tester.sensitivity - tester.false_positive) * clean**others
    positive = tester.positive(size)
    total, power = np.zeros(1), np.ones(1)
    for j in range(size):
        total = total * clean + float(math.comb(others, j)) * positive[..., j + own] * power
        power = power * infected
    return total


def _retested(array: Array, tester: Tester, infected: Floats, clean: Floats) -> list[Floats]:
    """The chance that a specimen is retested if it is clean, and if it is infected, given the others' weights."""
    either, states = infected + clean, (_CLEAN, _INFECTED)
    in_row, in_column = array.columns, array.rows
    positive = {
        size: [_positive_line(tester, size, own, infected, clean) for own in states] for size in {in_row, in_column}
    }

    def only_its_line(size: int, across: int, own: int) -> Floats:
        negative = [either ** (across - 1) - chance for chance in positive[across]]
        weights = infected * negative[_INFECTED], clean * negative[_CLEAN]
        return negative[own] * _positive_line(tester, size, own, *weights)

    outside_both_lines = either ** ((in_row - 1) * (in_column - 1))
    return [
        positive[in_row][own] * positive[in_column][own] * outside_both_lines
        + only_its_line(in_row, in_column, own)
        + only_its_line(in_column, in_row, own)
        for own in states
    ]


def array_tally(array: Array, prevalences: Floats, assays: Sequence[Assay]) -> Tally:
    """There is an assay for each stage."""
    # The longest event takes the master pool, one line, all the lines across it and a retest.
    tests_in_a_chain = max(array.rows, array.columns) + array.stages
    by_assay = {id(assay): Tester.of(assay, tests_in_a_chain, array.size, highest_risk=1) for assay in assays}
    first, lines, alone = (by_assay[id(assays[stage])] for stage in (0, -2, -1))

    coefficient, base = _powers(first if array.master else None, array.specimens)
    infected, clean = prevalences * base, 1 - prevalences

    def summed(values: Floats) -> Floats:
        return np.sum(coefficient * values, axis=0).real.clip(0, 1)

    if_clean, if_infected = _retested(array, lines, infected, clean)
    clean_retests = array.specimens * clean * summed(if_clean)
    infected_retests = array.specimens * prevalences * summed(base * if_infected)
    pooled_tests: Any = array.rows + array.columns
    if array.master:
        pooled_tests = 1 + pooled_tests * summed((infected + clean) ** array.specimens)
    return Tally(
        alone.average(pooled_tests + clean_retests + infected_retests),
        alone.average(infected_retests * alone.sensitivity),
        alone.average(clean_retests * alone.false_positive),
    )
