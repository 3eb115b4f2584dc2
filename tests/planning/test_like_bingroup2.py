"""design_single.csv: binGroup2's designs. Where the peer asks another question, the test makes up the difference."""

from collections import Counter

import numpy as np
import pytest
from helpers import close, first, only, reference, sample
from scipy import stats

import poolwise
from poolwise import plan

INTERVALS = {"CP": "exact", "Blaker": "blaker", "AC": "agresti-coull", "Wald": "wald"}
BOUNDS = {"two.sided": "both", "less": "upper", "greater": "lower"}


def rows_of(function, count):
    rows = reference("design_single", fn=function)
    assert len(rows) == count
    return rows


def method_of(row):
    interval, bound = INTERVALS.get(row["method"], row["method"]), BOUNDS[row["alternative"]]
    if (interval, bound) == ("soc", "both"):
        # The peer centres its two-sided interval in its own way.
        interval = "bingroup2-soc"
    if interval == "blaker":
        # It has two sides, whichever the alternative.
        bound = "both"
    return {"estimator": "mle", "interval": interval, "level": row["conf.level"], "bound": bound}


def mle_risk(prevalence, pools, size):
    return only(poolwise.risk(prevalence=prevalence, pools=pools, size=size, estimator="mle"))


def chances(prevalence, pools, size):
    return stats.binom.pmf(np.arange(pools + 1), pools, 1 - (1 - prevalence) ** size)


def our_limits(row, pools, size):
    """The lower and the upper limit for each count of positives."""
    found = poolwise.estimate(
        {"y": np.arange(pools + 1)}, by="y", positives="y", pools=pools, size=size, **method_of(row)
    )
    return np.array([found["lower"], found["upper"]])


def uncut_wald_limits(row, pools, size):
    """The peer's: not cut to [0, 1], and of no width or infinite at the ends, where we give score limits."""
    level, share = float(row["conf.level"]), np.arange(pools + 1) / pools
    z = stats.norm.ppf((1 + level) / 2 if row["alternative"] == "two.sided" else level)
    clean = (1 - share) ** (1 / size)
    with np.errstate(divide="ignore"):
        reach = z * np.sqrt(share / (pools * size**2 * clean ** (size - 2)))
    limits = np.array([1 - clean - reach, 1 - clean + reach])
    used = {"two.sided": [0, 1], "less": [1], "greater": [0]}[row["alternative"]]
    assert our_limits(row, pools, size)[used, 1:-1] == pytest.approx(limits[used, 1:-1].clip(0, 1), rel=1e-9)
    return limits


def uncut_soc_limits(row, pools, size):
    """The peer's two-sided limits, by Cai's formula. They can be negative, where ours are cut at 0."""
    level, y = float(row["conf.level"]), np.arange(pools + 1)
    z, shift, spread = (
        stats.norm.ppf((1 + level) / 2),
        stats.norm.ppf(level) ** 2 / 3 + 1 / 6,
        y / pools * (1 - y / pools),
    )
    variance = spread + (z**2 / 18 + 7 / 36 - (13 * z**2 + 17) / 18 * spread) / pools
    shares = (y + shift) / (pools + 2 * shift) + np.outer([-z, z], np.sqrt(variance / pools))
    shares[0, 0], shares[1, -1] = 0, 1
    limits = 1 - (1 - np.minimum(shares, 1)) ** (1 / size)
    assert our_limits(row, pools, size) == pytest.approx(np.maximum(limits, 0), rel=1e-9)
    return limits


def test_every_function_in_the_file_has_a_test():
    functions = Counter(row["fn"] for row in reference("design_single"))
    assert functions == {"designEst": 18, "gtWidth": 60, "gtPower": 72, "designPower": 60, "gtTest": 45}


def test_the_size_of_least_mse():
    for row in rows_of("designEst", 18):
        size, design = int(row["out_s"]), {"prevalence": row["p.tr"], "pools": row["n"]}
        max_size = row["smax"]
        if row["out_bias_reached"] == "TRUE":
            # The peer stopped at a limit on the bias, which we do not have. The next size must pass that limit.
            assert mle_risk(**design, size=size + 1)["bias"] > float(row["biasrest"]), row
            max_size = size
        found = first(plan.precision(**design, max_size=max_size, estimator="mle"))
        assert (found["size"], found["mse"]) == close((size, float(row["out_mse"])), 1e-6), row
        assert mle_risk(**design, size=size)["expectation"] == close(float(row["out_mean"]), 1e-9), row


def width_of(row, limits):
    truth, (lower, upper) = float(row["p"]), limits
    widths = {"two.sided": upper - lower, "less": upper - truth, "greater": truth - lower}[row["alternative"]]
    return chances(truth, int(row["n"]), int(row["s"])) @ widths


def test_widths():
    for row in rows_of("gtWidth", 60):
        pools, size, expected = int(row["n"]), int(row["s"]), float(row["out_width"])
        method, limits = method_of(row), our_limits(row, pools, size)
        planned = only(plan.precision(prevalence=row["p"], pools=pools, size=size, **method))["width"]
        if method["bound"] == BOUNDS[row["alternative"]]:
            assert planned == close(width_of(row, limits), 1e-6), row
        if method["interval"] == "blaker":
            # The peer walks inward in steps of 1e-4 on the pool scale, and stops one step outside.
            shares = 1 - (1 - limits) ** size + [[-1e-4], [1e-4]]
            assert width_of(row, limits) <= expected <= width_of(row, 1 - (1 - shares.clip(0, 1)) ** (1 / size)), row
        elif method["interval"] == "wald":
            assert width_of(row, uncut_wald_limits(row, pools, size)) == close(expected, 1e-6), row
        elif method["interval"] == "bingroup2-soc":
            assert width_of(row, uncut_soc_limits(row, pools, size)) == close(expected, 1e-6), row
        else:
            assert planned == close(expected, 1e-6), row


def truths_of(row):
    threshold, delta = float(row["p.hyp"]), float(row["delta"])
    sides = {"less": [-1], "greater": [1], "two.sided": [-1, 1]}[row["alternative"]]
    return [threshold + side * delta for side in sides]


def power_as_the_peer_counts_it(row, truth, pools, size):
    """Our power, with the outcomes put right on which the peer's verdict is not ours.

    Given two sides, it counts a verdict on the wrong one as power too. And its Wald limits differ at the ends.
    """
    threshold = float(row["p.hyp"])
    power = only(plan.power(prevalence=truth, threshold=threshold, pools=pools, size=size, **method_of(row)))["power"]
    lower, upper = our_limits(row, pools, size)
    ours = upper < threshold if truth < threshold else lower > threshold
    if row["method"] == "Wald":
        lower, upper = uncut_wald_limits(row, pools, size)
    below, above = upper < threshold, lower > threshold
    theirs = {"two.sided": below | above, "less": below, "greater": above}[row["alternative"]]
    return power + chances(truth, pools, size) @ (theirs.astype(int) - ours)


def test_power_and_bias():
    """Of the two truths of a two-sided row, the peer gives the lesser power and the greater bias."""
    for row in rows_of("gtPower", 72) + rows_of("designPower", 60):
        pools, size = int(row["out_n"] or row["n"]), int(row["out_s"] or row["s"])
        power = min(power_as_the_peer_counts_it(row, truth, pools, size) for truth in truths_of(row))
        assert power == close(float(row["out_power"]), 1e-6), row
        bias = max(mle_risk(truth, pools, size)["bias"] for truth in truths_of(row))
        assert bias == pytest.approx(float(row["out_bias"]), rel=1e-6, abs=1e-14), row


def test_the_first_number_of_pools_with_enough_power():
    """Only the searches that we make too: over pools, for one side, and not with the peer's Wald limits of no width."""
    searches = reference("design_single", fn="designPower", fixed="s", out_power_reached="TRUE")
    rows = [row for row in searches if row["alternative"] != "two.sided" and row["method"] != "Wald"]
    assert len(rows) == 8
    for row in rows:
        (truth,) = truths_of(row)
        question = {"prevalence": truth, "threshold": row["p.hyp"], "size": row["s"], "power": row["power"]}
        found = only(plan.power(**question, **method_of(row)))
        assert (found["pools"], found["power"]) == close((int(row["out_n"]), float(row["out_power"])), 1e-6), row


def test_p_values():
    checked = 0
    for row in rows_of("gtTest", 45):
        # With no variance at 0 or n positives the peer's Wald test is certain; ours uses the score there.
        if row["method"] == "Wald" and row["y"] in ("0", row["n"]):
            continue
        test = {"interval": row["method"], "threshold": row["p.hyp"]}
        less, greater = (
            sample(row["y"], row["n"], row["s"], bound=bound, **test)["p_value"] for bound in ("upper", "lower")
        )
        found = {"less": less, "greater": greater, "two.sided": min(2 * less, 2 * greater, 1)}[row["alternative"]]
        assert found == close(float(row["out_p_value"]), 1e-6), row
        checked += 1
    assert checked == 39
