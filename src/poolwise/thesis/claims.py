"""Two checks on the thesis's conclusion (section 5), that its Bayes estimators beat the MLE when p is small.

It tabulates only two of its eight estimators, and only with a beta that was chosen knowing p. Each figure here is an
exact MSE over the MLE's, for alpha = 1.
"""

import numpy as np

from poolwise.inference.strata.estimators import MEAN, MLE, RELATIVE
from poolwise.inference.strata.method import Method
from poolwise.model.assay import Assay
from poolwise.planning.designs.prior_choice import PriorChoice
from poolwise.planning.ranking import Table
from poolwise.progress import track
from poolwise.thesis.approximations import APPROXIMATIONS

POOLS, SIZE, ALPHA = 25, 10, 1
PLANNED_FOR = (0.005, 0.01, 0.05)
_MLE = Method(MLE, None)

_B1 = PriorChoice(POOLS, SIZE, Assay(), MEAN)
# The thesis's names. Those that start with i are indirect: their prior is on the chance that a pool is positive.
_EIGHT = {
    "b1": _B1,
    "b1_approx": PriorChoice(POOLS, SIZE, Assay(), APPROXIMATIONS["mean-approx"]),
    "b2": PriorChoice(POOLS, SIZE, Assay(), RELATIVE),
    "b2_approx": PriorChoice(POOLS, SIZE, Assay(), APPROXIMATIONS["relative-approx"]),
    "ib1": PriorChoice(POOLS, SIZE, Assay(), MEAN, on_pools=True),
    "ib1_approx": PriorChoice(POOLS, SIZE, Assay(), APPROXIMATIONS["mean-approx"], on_pools=True),
    "ib2": PriorChoice(POOLS, SIZE, Assay(), RELATIVE, on_pools=True),
    "ib2_approx": PriorChoice(POOLS, SIZE, Assay(), APPROXIMATIONS["relative-approx"], on_pools=True),
}


def _best_for(choice: PriorChoice, prevalence: float) -> Method:
    return choice.method(ALPHA, choice.best_beta(prevalence, ALPHA))


def all_eight_estimators() -> Table:
    """Each with its own best beta at each prevalence."""
    prevalences = np.array([0.005, 0.01, 0.02, 0.05, 0.1])
    table = {"p": prevalences, "mse_mle": _B1.mse_at(prevalences)(_MLE)}
    for name, choice in track(list(_EIGHT.items()), "Other estimators"):
        least = [choice.mse_at(np.array([p]))(_best_for(choice, p))[0] for p in prevalences]
        table[name] = np.array(least) / table["mse_mle"]
    return table


def wrong_beta() -> Table:
    """B1 at each true prevalence, with the beta that is best for each of `PLANNED_FOR`."""
    prevalences = np.array([0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1])
    mse = _B1.mse_at(prevalences)
    return {"p": prevalences} | {f"beta_for_{p:g}": mse(_best_for(_B1, p)) / mse(_MLE) for p in PLANNED_FOR}
