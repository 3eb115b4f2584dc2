"""Every estimator that can be asked for by name."""

from poolwise.inference.strata import estimators
from poolwise.thesis.approximations import APPROXIMATIONS

_ALL = estimators.ESTIMATORS | APPROXIMATIONS
BAYESIAN = {name: each for name, each in _ALL.items() if each.bayesian}
CLASSICAL = {name: each for name, each in _ALL.items() if not each.bayesian}
ESTIMATORS = BAYESIAN | CLASSICAL
