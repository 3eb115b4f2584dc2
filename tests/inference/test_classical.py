import numpy as np
import pytest
from helpers import ANY_SIZE_INTERVALS, close, counts_of, only, read_rows, real_file, reference, refused, sample
from oracles import exact_tail
from scipy import stats

import poolwise

UNEQUAL = {"positives": [1, 2, 2], "pools": [4, 4, 3], "size": [1, 5, 20]}
ASSAY = {"sensitivity": 0.9, "specificity": 0.98}
CLASSICAL = [*ANY_SIZE_INTERVALS, "agresti-coull", "soc"]


def test_every_reference_row():
    for row in reference("classical"):
        # binGroup2 centres its two-sided soc interval on the one-sided quantile; only --like does that here.
        like = "bingroup2" if row["interval"] == "soc" else None
        found = sample(
            **counts_of(row), estimator=row["estimator"], interval=row["interval"], level=row["level"], like=like
        )
        for name in ("estimate", "lower", "upper"):
            if (row["case"], row["interval"], row["level"], name) == (
                "saturated_big",
                "bc-skew-score",
                "0.99",
                "lower",
            ):
                continue  # The peer takes an inner root, above its own 95% limit; see the next test.
            if row["interval"] == "blaker":
                size = int(row["sizes"])
                assert (1 - found[name]) ** size == pytest.approx((1 - float(row[name])) ** size, abs=1.0001e-4), row
            else:
                assert found[name] == close(float(row[name]), 1e-5), (name, row)


def test_the_outer_root_where_the_peers_99_percent_limit_lies_inside_its_95():
    peers = {
        row["level"]: float(row["lower"])
        for row in reference("classical", case="saturated_big", interval="bc-skew-score")
    }
    p = sample([1, 10], [10, 10], [1, 100], estimator="gart", interval="bc-skew-score", level=0.99)["lower"]
    assert p < peers["0.95"] < peers["0.99"]
    x, m, q, z = np.array([1, 10]), np.array([1, 100]), 1 - p, stats.norm.ppf(0.995)
    theta = 1 - q**m
    v = 10 * m**2 * q ** (m - 2) / theta
    skewness = (10 * m**3 * q ** (m - 3) * (1 - 2 * theta) / theta**2).sum() / v.sum() ** 1.5
    bias = (m - 1) @ v / (2 * q * v.sum() ** 2)
    assert m @ (x / theta - 10) / q / np.sqrt(v.sum()) - bias - skewness * (z * z - 1) / 6 == close(z, 1e-7)


def test_soc_is_cais_interval():
    z, n, t = stats.norm.ppf(0.975), 24, 3 / 24
    centre = (3 + z * z / 3 + 1 / 6) / (n + 2 * (z * z / 3 + 1 / 6))
    half = z * np.sqrt((t * (1 - t) + (-(13 * z * z + 17) / 18 * t * (1 - t) + z * z / 18 + 7 / 36) / n) / n)
    row = sample(3, 24, 1, interval="soc")
    assert (row["lower"], row["upper"]) == close((centre - half, centre + half), 1e-12)


@pytest.mark.parametrize(("x", "n"), [(0, 7), (1, 30), (5, 12), (19, 20), (20, 20), (40, 300)])
def test_blaker_limits_are_the_outermost_acceptable_values(x, n):
    def acceptable(p):
        below, above = stats.binom.cdf(np.arange(n + 1), n, p), stats.binom.sf(np.arange(n + 1) - 1, n, p)
        own, other = (below[x], above) if below[x] < above[x] else (above[x], below)
        return own + other[other <= own * (1 + 1e-12)].max(initial=0) >= 0.05

    row = sample(x, n, 1, interval="blaker")
    for limit, outward in ((row["lower"], -1), (row["upper"], 1)):
        assert acceptable(limit - outward * 1e-9)
        beyond = limit + outward * np.geomspace(1e-9, 0.1, 60)
        assert not any(map(acceptable, beyond[(beyond > 0) & (beyond < 1)]))


@pytest.mark.parametrize("assay", [{}, ASSAY])
@pytest.mark.parametrize(("interval", "tie_share"), [("exact", 1), ("mid-p", 0.5)])
def test_exact_limits_have_their_tail_probabilities(interval, tie_share, assay):
    row = sample(**UNEQUAL, **assay, interval=interval, threshold=0.3)
    for limit, below in ((row["lower"], False), (row["upper"], True)):
        assert exact_tail(limit, **UNEQUAL, below=below, tie_share=tie_share, **assay) == close(0.025, 1e-7)
    assert row["p_value"] == close(exact_tail(0.3, **UNEQUAL, below=True, tie_share=tie_share, **assay), 1e-7)


def test_mid_p_for_one_size():
    upper = 1 - (1 - sample(3, 24, 7, interval="mid-p")["upper"]) ** 7
    assert stats.binom.cdf(2, 24, upper) + stats.binom.pmf(3, 24, upper) / 2 == close(0.025, 1e-9)


def test_imperfect_score_and_firth_solve_their_equations():
    x, n, m = (np.array(values, float) for values in UNEQUAL.values())

    def score_and_variances(p):
        chance, slope = 0.9 - 0.88 * (1 - p) ** m, 0.88 * m * (1 - p) ** (m - 1)
        return (slope * (x - n * chance) / (chance * (1 - chance))).sum(), n * slope**2 / (chance * (1 - chance))

    row = sample(**UNEQUAL, **ASSAY, estimator="firth", interval="score")
    score, v = score_and_variances(row["estimate"])
    assert score == close(v @ (m - 1) / (2 * (1 - row["estimate"]) * v.sum()), 1e-8)
    for limit, z in ((row["lower"], 1.959964), (row["upper"], -1.959964)):
        score, v = score_and_variances(limit)
        assert score / np.sqrt(v.sum()) == close(z, 1e-7)


@pytest.mark.parametrize("interval", CLASSICAL)
@pytest.mark.parametrize("bound", ["upper", "lower"])
def test_a_bound_is_where_its_p_value_is_alpha(interval, bound):
    options = {"estimator": "mle", "interval": interval, "bound": bound}
    limit = sample(9, 40, 10, **options)[bound]
    assert limit == close(sample(9, 40, 10, estimator="mle", interval=interval, level=0.9)[bound], 1e-9)
    assert sample(9, 40, 10, **options, threshold=limit)["p_value"] == close(0.05, 1e-6)


def test_p_values_match_bingroup2():
    for row in reference("design_single", fn="gtTest"):
        # With no variance at 0 or n positives the peer's Wald test is certain; ours uses the score there.
        if row["alternative"] != "two.sided" and (row["method"] != "Wald" or row["y"] not in ("0", row["n"])):
            bound = "upper" if row["alternative"] == "less" else "lower"
            found = sample(row["y"], row["n"], row["s"], interval=row["method"], bound=bound, threshold=row["p.hyp"])
            assert found["p_value"] == close(float(row["out_p_value"]), 1e-6), row


@pytest.mark.parametrize("interval", ["skew-score", "bc-skew-score", "wald", "mir"])
def test_score_limits_stand_in_at_the_extremes(interval):
    low, high = (stats.binomtest(x, 10).proportion_ci(method="wilson") for x in (0, 10))
    none, every = (sample(x, 10, 50, interval=interval) for x in (0, 10))
    assert (none["lower"], none["upper"]) == close((0, 1 - (1 - low.high) ** 0.02), 1e-8)
    # The minimum infection rate, 0.02, lies below the score limit, so its interval reaches down to its own limit.
    own = 0.02 - stats.norm.ppf(0.975) * np.sqrt(0.02 * 0.98 / 500)
    assert (every["lower"], every["upper"]) == close(
        (own if interval == "mir" else 1 - (1 - high.low) ** 0.02, 1), 1e-8
    )


def test_great_skewness_does_not_narrow_the_interval():
    """Five saturated pools and two negative individuals allow any prevalence up to about 0.6."""
    uppers = [sample([5, 0], [5, 2], [1000, 1], estimator="mle", level=level)["upper"] for level in (0.9, 0.95, 0.99)]
    assert 0.5 < uppers[0] < uppers[1] < uppers[2]


def test_all_positive_estimates():
    result = poolwise.estimate(positives=3, pools=3, size=50, estimator="mle,firth,gart")
    firth = 1 - (1 - 3 / (3 + 49 / 100)) ** (1 / 50)
    assert result["estimate"].tolist() == close([1, firth, firth], 1e-8)


def test_firth_takes_the_smallest_of_several_roots():
    x, n, m = np.array([1.0, 2]), np.array([10.0, 2]), np.array([1.0, 200])
    p = np.geomspace(1e-4, 0.9, 200_001)[:, None]
    theta = 1 - (1 - p) ** m
    v = n * m * m * (1 - p) ** (m - 2) / theta
    equation = (m * x / theta).sum(axis=1) - n @ m - (v * (m - 1)).sum(axis=1) / (2 * v.sum(axis=1))
    roots = p[1:, 0][np.diff(np.sign(equation)) != 0]
    assert len(roots) == 3
    assert sample(x, n, m, estimator="firth")["estimate"] == close(roots[0], 1e-4)


def test_results_that_contradict_the_assay_get_likelihood_limits():
    row = sample(1, 5000, 200, sensitivity=0.8, specificity=0.95, interval="exact")
    assert row["upper"] == sample(1, 5000, 200, sensitivity=0.8, specificity=0.95, interval="likelihood")["upper"] > 0
    assert "do not fit" in row["note"]


@pytest.mark.parametrize(("interval", "instead"), [("blaker", "exact"), ("exact", "skew-score")])
def test_a_stratum_that_a_method_cannot_serve_says_so(interval, instead):
    mixed = {"size": list(range(1, 31)), "result": [1] + [0] * 29}
    with refused(instead):
        poolwise.estimate(mixed, interval=interval)
    data = {"size": mixed["size"] + [5, 5], "result": mixed["result"] + [1, 0], "g": ["mixed"] * 30 + ["plain"] * 2}
    unfit, plain = poolwise.estimate(data, by="g", interval=interval)
    assert (unfit["upper"], plain["note"]) == (None, None)
    assert unfit["estimate"] > 0
    assert instead in unfit["note"]


def test_like_cdc_addin_reproduces_its_output():
    pools = real_file("fort-collins-2014-cdc-addin/pools.derived.csv")
    expected = read_rows(pools.with_name("addin_output.derived.csv"))
    assert len(expected) == 21
    for row in expected:
        where = {row["grouped_by"]: row["group"]}
        found = only(
            poolwise.estimate(
                pools, size="Total", result="Test Result (CSU enters)", where=where, per=1000, like="cdc-addin"
            )
        )
        assert found["estimate"] == close(float(row["Infection Rate"]), 2e-4)
        assert (found["lower"], found["upper"]) == close((float(row["Lower Limit"]), float(row["Upper Limit"])), 1e-5)


def test_like_pooledinfrate():
    assert sample(0, 6, 10, like="pooledinfrate")["upper"] == close(3.841459 / 63.841459, 1e-6)
    row, wilson = sample(7, 100, 1, like="pooledinfrate"), stats.binomtest(7, 100).proportion_ci(method="wilson")
    assert (row["estimate"], row["lower"], row["upper"]) == close((0.07, wilson.low, wilson.high), 1e-8)


@pytest.mark.parametrize(("x", "shares"), [(0, (0, 0, 0.95)), (3, (0.5, 0.025, 0.975)), (10, (0.5, 0.05, 1))])
def test_like_pooltestr(x, shares):
    row = sample(x, 10, 20, like="pooltestr")
    expected = 1 - (1 - stats.beta.ppf(shares, x + 0.5, 10.5 - x)) ** (1 / 20)
    assert [row["estimate"], row["lower"], row["upper"]] == close(expected.tolist(), 1e-7)


def test_like_poolscreen_keeps_the_usual_cut_off_without_positives():
    assert sample(0, 10, 20, like="poolscreen")["upper"] == close(1 - np.exp(-3.841459 / 400), 1e-6)


def test_the_model_check_finds_dilution_and_only_dilution():
    size, random = np.tile([2, 10, 50], 2000), np.random.default_rng(1)
    zone = np.repeat(["a", "b"], 3000)
    hazard = np.where(zone == "a", 0.005, 0.03)
    for exponent in (1.0, 0.7):
        data = {"zone": zone, "size": size, "result": random.random(6000) < 1 - np.exp(-hazard * size**exponent)}
        row = next(iter(poolwise.check(data, by="zone")))
        assert row["lower"] < exponent < row["upper"]
        assert (row["p_value"] < 1e-4) == (exponent < 1)
    two = next(iter(poolwise.check(positives=[10, 30], pools=[100, 100], size=[5, 50])))
    assert two["exponent"] == close(np.log10(np.log(0.7) / np.log(0.9)), 1e-4)
    with refused("more than one size"):
        poolwise.check(positives=3, pools=10, size=5)


def test_an_estimate_outside_its_interval_is_pointed_out():
    counts = {"positives": [10, 12], "pools": [10, 30], "size": [50, 1], "interval": "exact"}
    found = sample(**counts)
    assert found["estimate"] < found["lower"]
    assert "outside its interval" in found["note"]
    assert sample(**counts, estimator="mle")["note"] is None
