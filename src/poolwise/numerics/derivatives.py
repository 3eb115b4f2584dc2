"""A function's value with its first two derivatives, and the rules that combine them."""

from typing import NamedTuple

import numpy as np

from poolwise.numerics.arrays import Floats, weighted_sum


class Derivatives(NamedTuple):
    value: Floats
    first: Floats
    second: Floats

    def plus(self, other: "Derivatives") -> "Derivatives":
        return Derivatives(self.value + other.value, self.first + other.first, self.second + other.second)

    def times(self, factor: Floats | float) -> "Derivatives":
        return Derivatives(self.value * factor, self.first * factor, self.second * factor)

    def through(self, inner: "Derivatives") -> "Derivatives":
        """The chain rule. These are f, f' and f'' at g(x), and `inner` is g, g' and g''.

        (f o g)' = f' g'        (f o g)'' = f'' g'^2 + f' g''
        """
        first = self.first * inner.first
        return Derivatives(self.value, first, self.second * inner.first**2 + self.first * inner.second)


def log_of_sum(parts: Floats, first: Floats, second: Floats) -> Derivatives:
    """log(sum of parts) down the first axis, given the parts and the derivatives of each one's log.

    With the parts' shares as weights, its first derivative is the mean of `first`, and its second is the mean of
    `second` plus the variance of `first`.
    """
    total = parts.sum(axis=0)
    mean = weighted_sum(parts, first) / total
    return Derivatives(np.log(total), mean, weighted_sum(parts, second + (first - mean) ** 2) / total)
