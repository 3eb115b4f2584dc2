"""design_cluster.csv: PoolPoweR's designs."""

import re
from collections import Counter

import numpy as np
import pytest
from helpers import close, first, only, reference
from scipy import stats

from poolwise import plan
from poolwise.model.assay import Assay
from poolwise.planning.designs.clustered.information import ClusterModel

BOUNDS = {"two.sided": "both", "less": "upper", "greater": "lower", "": "lower"}
LAWS = {"logitnorm": "logit-normal", "beta": "beta"}
NAMES = {
    "pool_size": "size",
    "pool_number": "pools_per_cluster",
    "correlation": "icc",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "cost_unit": "cost_individual",
    "cost_pool": "cost_pool",
    "cost_cluster": "cost_cluster",
    "max_s": "max_size",
}
# Each link, and its derivative.
LINKS = {
    "logit": (lambda p: np.log(p / (1 - p)), lambda p: 1 / (p * (1 - p))),
    "cloglog": (lambda p: np.log(-np.log1p(-p)), lambda p: -1 / ((1 - p) * np.log1p(-p))),
    "log": (np.log, lambda p: 1 / p),
    "identity": (lambda p: p, lambda p: 1),
}


def needs_another_law(row):
    """The rows left out: we offer no cloglog-normal or three-point law, and with an ICC above 0 it matters."""
    return row["form"] in ("cloglognorm", "discrete") and float(row["correlation"]) > 0


def rows_of(*functions, count):
    rows = [row for row in reference("design_cluster") if row["fn"] in functions and not needs_another_law(row)]
    assert len(rows) == count
    return rows


def test_every_row_is_checked_or_excluded_for_a_reason():
    assert Counter(map(needs_another_law, reference("design_cluster"))) == {
        False: 62 + 31 + 32 + 40 + 28 + 24 + 2,
        True: 50,
    }


def options_of(row):
    """PoolPoweR's arguments as ours."""
    options = {ours: row[theirs] for theirs, ours in NAMES.items() if row[theirs]}
    options["variation"] = LAWS.get(row["form"])
    if row["catch_dist"]:
        options |= dict(zip(("catch", "catch_variance"), re.findall(r"\d+", row["catch_dist"]), strict=False))
        rule, name = ("max-size", "size") if "max_size" in row["pool_strat"] else ("target-number", "pools_per_cluster")
        options |= {"periods": 1, "pooling": rule, name: re.findall(r"\d+", row["pool_strat"])[0]}
    elif not row["correlation"]:
        options |= {"icc": 0, "pools_per_cluster": row["pool_number"] or 1}
    return options


def tolerance(row):
    """The peer fits its logit-normal by Nelder-Mead, and drops a catch's tail early."""
    if row["form"] == "logitnorm" and float(row["correlation"]) > 0:
        return 1e-2
    return 1e-4 if row["catch_dist"] else 1e-5


def one_cluster(row, prevalence):
    return only(plan.precision(prevalence=prevalence, clusters=1, like="poolpower", **options_of(row)))


def model_and_pooling(row):
    """For what no plan shows: a cluster of several fixed sizes, or its chance of no positive result."""
    sizes, pools = ([int(x) for x in row[name].split()] for name in ("pool_size", "pool_number"))
    assay = Assay(float(row["sensitivity"]), float(row["specificity"]))
    law = LAWS.get(row["form"], "beta")
    model = ClusterModel(float(row["prevalence"]), float(row["correlation"] or 0), law, assay, sum(pools))
    return model, tuple(zip(sizes, pools, strict=True))


def test_information():
    for row in rows_of("fi_pool", "fi_pool_cluster", "fi_pool_random", "fi_pool_cluster_random", count=62):
        expected = float(row["out_value"] or row["out_i11"])
        if row["out_i22"]:
            expected -= float(row["out_i12"]) ** 2 / float(row["out_i22"])
        if " " in row["pool_size"]:
            model, pooling = model_and_pooling(row)
            variance = model.variance([(pooling, 1.0)])
        else:
            variance = one_cluster(row, row["prevalence"])["mse"]
        assert 1 / variance == close(expected, tolerance(row)), row


def test_design_effects():
    for row in rows_of("design_effect", count=31):
        assert one_cluster(row, row["prevalence"])["design_effect"] == close(float(row["out_value"]), tolerance(row)), (
            row
        )


def test_detection():
    for row in rows_of("detection_errors", "detection_errors_cluster", count=32):
        clusters, design = int(row["cluster_number"] or 1), options_of(row)
        if row["fn"] == "detection_errors":
            design = {name: design[name] for name in ("size", "sensitivity", "specificity")}
            found = only(plan.detect(prevalence=row["prevalence"], pools=row["pool_number"], **design))
        else:
            found = only(plan.detect(prevalence=row["prevalence"], clusters=clusters, **design))
        assert found["prob_false_alarm"] == pytest.approx(float(row["out_type1"]), abs=1e-12), row
        missed = 1 - found["confidence"]
        if row["specificity"] != "1":
            # The peer counts a false positive as a detection, and we do not. Its miss is a survey with no positive.
            model, pooling = model_and_pooling(row)
            missed = model.outcome_chances(pooling)[0] ** clusters
        assert missed == pytest.approx(float(row["out_type2"]), abs=1e-6 if row["correlation"] else 1e-9), row


def z_test(row):
    """The gap on the row's link, and its SDs for one cluster under the null and the alternative, from our variances."""
    link, slope = LINKS[row["link"] or "logit"]
    null, true = float(row["prevalence_null"]), float(row["prevalence_alt"])
    return abs(link(true) - link(null)), *(slope(p) * np.sqrt(one_cluster(row, p)["mse"]) for p in (null, true))


def large_sample_plan(row):
    question = {"prevalence": row["prevalence_alt"], "threshold": row["prevalence_null"], "like": "poolpower"}
    outlay = {"bound": BOUNDS[row["alternative"]], "clusters": row["cluster_number"] or None}
    return only(plan.power(**question, **outlay, **options_of(row)))


def test_power():
    """Our plans use the logit. For the peer's other links, our variances go into its formula."""
    for row in rows_of("power_pool", "power_pool_random", count=40):
        gap, null_sd, true_sd = z_test(row)
        z = stats.norm.isf(0.025 if row["alternative"] == "two.sided" else 0.05)
        shift = gap * np.sqrt(int(row["cluster_number"]))
        power, wrong_side = stats.norm.cdf((np.array([shift, -shift]) - z * null_sd) / true_sd)
        if row["link"] in ("", "logit"):
            power = large_sample_plan(row)["power"]
        if row["alternative"] == "two.sided":
            # The peer counts a verdict on the wrong side as power too.
            power += wrong_side
        assert power == close(float(row["out_power"]), tolerance(row)), row


def test_sample_sizes():
    for row in rows_of("sample_size_pool", "sample_size_pool_random", count=28):
        if row["link"] in ("", "logit"):
            clusters = large_sample_plan(row)["clusters"]
        else:
            gap, null_sd, true_sd = z_test(row)
            clusters = np.ceil(((stats.norm.ppf(0.8) * true_sd + stats.norm.ppf(0.95) * null_sd) / gap) ** 2)
        assert clusters == close(int(row["out_clusters"]), tolerance(row)), row


def test_the_cheapest_fixed_designs():
    for row in rows_of("optimise_s_prevalence", "optimise_sN_prevalence", count=24):
        found = first(plan.precision(prevalence=row["prevalence"], **options_of(row)))
        pools = int(row["out_N"] or row["pool_number"] or 1)
        assert (found["size"], found["pools_per_cluster"]) == (int(row["out_s"]), pools), row
        assert found["cost_times_variance"] == close(float(row["out_cost"]), tolerance(row)), row


def test_the_cheapest_random_catch_designs():
    for row in rows_of("optimise_random_prevalence", count=2):
        rule = row["pool_strat_family"].removeprefix("pool_").replace("_", "-")
        options = {"prevalence": row["prevalence"], "catch": row["catch_mean"], "catch_variance": row["catch_variance"]}
        options |= {"pooling": rule, "cost_individual": row["cost_unit"], "cost_pool": row["cost_pool"]}
        options["cost_period"] = row["cost_period"]
        # Without clusters the peer traps for one period only, so a free choice can only do better.
        assert first(plan.precision(**options, periods=1))["cost_times_variance"] == close(float(row["out_cost"]), 1e-4)
        assert first(plan.precision(**options))["cost_times_variance"] <= float(row["out_cost"]) * (1 + 1e-4)


def test_the_best_clustered_random_catch_design():
    """The figures are PoolPoweR 0.2.0's, from optimise_random_prevalence."""
    costs = {"cost_individual": 1, "cost_pool": 4, "cost_cluster": 40, "cost_period": 10}
    catch = {"catch": 20, "catch_variance": 60, "pooling": "target-number"}
    row = first(plan.precision(prevalence=0.01, icc=0.05, variation="beta", **catch, **costs))
    assert (row["periods"], row["pools_per_cluster"], row["cost_times_variance"]) == close((1, 4, 0.09382883), 1e-3)
