"""The words of `reproduce`."""

from pathlib import Path

from poolwise.planning.risk import Simulation
from poolwise.thesis.claims import ALPHA, POOLS, SIZE
from poolwise.thesis.printed import AGREEING_ERRORS, Recomputed

TITLE = "Agreement with the thesis"
PAGE_TITLE = "Luo's thesis, recomputed"
SOURCE = (
    "S. Luo, Bayesian Estimation of Small Proportions Using Binomial Group Test, MS thesis, Florida International "
    "University, 2012. k is the pool size, m the number of pools and p the prevalence."
)
ALL_EIGHT_TITLE = "All eight estimators against the MLE"
ALL_EIGHT_SUMMARY = (
    f"Each column is an estimator's MSE over the MLE's, for {POOLS} pools of {SIZE}, alpha = {ALPHA} and its own best "
    "beta."
)
WRONG_BETA_TITLE = "When beta was chosen for the wrong prevalence"
WRONG_BETA_SUMMARY = (
    f"B1's MSE over the MLE's at the true p, for {POOLS} pools of {SIZE} and the beta that is best for another "
    "prevalence."
)


def agreement_summary(tables: Recomputed, simulation: Simulation | None) -> str:
    how = f"from {simulation.runs:,} simulated runs" if simulation else "by exact sums"
    gaps = tables.least_mse_gaps
    return (
        f"Computed {how}. Of the {len(gaps)} MSEs printed in tables {min(tables.least_mses)} to "
        f"{max(tables.least_mses)}, {(gaps <= AGREEING_ERRORS).sum()} lie within {AGREEING_ERRORS} Monte Carlo "
        f"standard errors of ours, and every printed beta is within {tables.largest_beta_gap} of ours."
    )


def introduction(summary: str) -> str:
    return (
        f"{SOURCE} {summary} A gap is the printed MSE less ours (in tables 1 to 3, what the printed beta adds to the "
        "MSE), in those standard errors."
    )


def pointer(index: Path) -> str:
    return f" See {index}."


def table_title(number: int, tables: Recomputed) -> str:
    if number in tables.optimal_betas:
        return f"Table {number}: the optimal beta"
    if number in tables.beta_sweeps:
        return f"Table {number}: MSE against beta"
    return f"Table {number}: MSE at the optimal beta"


def figure_title(number: int) -> str:
    return f"Figure {number}: the optimal beta"
