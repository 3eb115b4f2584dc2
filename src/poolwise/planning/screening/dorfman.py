"""Two-stage screening: test pools, then each member of a positive pool alone.

The scheme is Dorfman's (1943), known here through its description in Luo (2012, section 1). For pools of k:

    tests an individual      1 / k + P(the pool is positive)
    sensitivity              P(the pool is positive | this member is infected) Se
"""

from poolwise.numerics.arrays import Ints
from poolwise.planning.screening.chains import Tester, binomial_counts, chance, chance_if_infected
from poolwise.planning.screening.protocols import Pool
from poolwise.planning.screening.setting import Candidates, Setting


def dorfman_candidates(setting: Setting, sizes: Ints) -> Candidates:
    """The sizes are 2 or more."""
    prevalences = setting.prevalences
    tester = Tester.of(setting.assay, 2, sizes[-1], prevalences[-1])
    positive = tester.positives(sizes)
    retested = tester.average(chance(positive, binomial_counts(prevalences, sizes, tester.cap)))
    others = binomial_counts(prevalences, sizes - 1, tester.cap)
    sensitivity = tester.average(chance_if_infected(positive, others) * tester.sensitivity)

    allowed = setting.pays(sizes, 1) & setting.is_sensitive(sensitivity)
    tests, size = 1 / sizes + retested.mean(axis=-1), sizes[allowed]
    return Candidates(size, tests[allowed], setting.found(sensitivity)[allowed], lambda row: Pool(int(size[row])))
