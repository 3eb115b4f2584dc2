"""What is said of batches that differ by more than chance."""

from poolwise.errors import mention
from poolwise.inference.dispersion import DEALS, Dispersion
from poolwise.output.display import shown

ADVICE = (
    "Intervals that take the pools as independent are too narrow, and the estimate may be too low. Estimate the "
    f"prevalence with {mention('cluster')} on the column that names each row's batch or site (add one if there is "
    f"none), or with {mention('by')} on a column that explains the differences."
)


def _ratio_words(found: Dispersion) -> str:
    return f"the variance between rows is {found.ratio:,.1f} times that of independent pools"


def clustering_notice(found: Dispersion) -> str:
    return f"The positive pools are clustered: {_ratio_words(found)}. {ADVICE}"


def summary(found: Dispersion, is_clustered: bool) -> str:
    verdict = "The positive pools are clustered" if is_clustered else "The rows show no clear sign of clustering"
    is_least = found.p_value <= 1 / (DEALS + 1)
    p_value = f"{shown(1 / (DEALS + 1), 2)} or less" if is_least else shown(found.p_value, 2)
    finding = f"{verdict}: {_ratio_words(found)}, p = {p_value}."
    return f"{finding} Estimate the prevalence with each batch as a cluster." if is_clustered else finding


def method_words(found: Dispersion) -> str:
    reference = "a scaled chi-square with its exact mean and variance"
    if found.is_dealt:
        reference = f"{DEALS:,} random deals of the same positives among the same pools"
    return (
        "Clustering was tested among rows of one stratum, pool size and assay, with at least two pools of each result "
        f"between them ({found.batches:,} rows). The sum of squares of their positives about those expected was set "
        f"against {reference}."
    )
