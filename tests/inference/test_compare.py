import numpy as np
import pytest
from helpers import CHICAGO, close, counts_of, only, real_file, reference, refused, sample
from oracles import loglik
from scipy import integrate, optimize, stats

import poolwise


def compared(positives, pools, size, **options):
    data = {
        "g": list("abcdef"[: len(positives)]),
        "y": positives,
        "n": np.broadcast_to(pools, len(positives)),
        "size": np.broadcast_to(size, len(positives)),
    }
    return poolwise.compare(data, between="g", positives="y", pools="n", **options)


def test_every_reference_row():
    by_method = {}
    for row in reference("difference"):
        by_method.setdefault((row["interval"], row["level"]), []).append(row)
    for (interval, level), rows in by_method.items():
        data = {"case": [], "g": [], "size": [], "pools": [], "positives": []}
        for case, row in enumerate(rows):
            for side in "12":
                counts = counts_of(row, side)
                for name, values in counts.items():
                    data[name] += values
                data["case"] += [case] * len(counts["size"])
                data["g"] += [side] * len(counts["size"])
        options = {"positives": "positives", "pools": "pools", "interval": interval, "level": level}
        for found, row in zip(poolwise.compare(data, by="case", between="g", **options), rows, strict=True):
            assert (found["lower"], found["upper"]) == close((float(row["lower"]), float(row["upper"])), 1e-6), row


@pytest.mark.parametrize(
    ("positives", "pools"), [([7, 2], [40, 60]), ([0, 3], [10, 500]), ([9, 1], [3 * 10**6, 10**6]), ([5, 0], [5, 4])]
)
def test_the_posterior_of_the_difference_and_ratio(positives, pools):
    a, b = (stats.beta(y + 1, n - y + 1) for y, n in zip(positives, pools, strict=True))

    def chance(bound):
        return integrate.quad(lambda q: a.cdf(bound(b.ppf(q))), 0, 1, epsabs=1e-9, points=[1e-3, 0.1, 0.9, 0.999])[0]

    row = only(compared(positives, pools, 1, prior="beta:1,1"))
    assert row["difference"] == close(a.mean() - b.mean(), 1e-8)
    assert row["prob_greater"] == pytest.approx(1 - chance(lambda p: p), abs=1e-6)
    for end, share in (("lower", 0.025), ("upper", 0.975)):
        assert chance(lambda p, end=end: p + row[end]) == pytest.approx(share, abs=1e-6)
        assert chance(lambda p, end=end: p * row[f"ratio_{end}"]) == pytest.approx(share, abs=1e-6)


@pytest.mark.parametrize("assay", [{}, {"sensitivity": 0.9, "specificity": 0.98}])
def test_ratio_limits_and_the_test_follow_the_likelihood(assay):
    def best(ratio):
        def both(p):
            return -loglik(p * ratio, [12], [40], [10], **assay) - loglik(p, [6], [50], [20], **assay)

        return -optimize.minimize_scalar(both, bounds=(1e-6, 0.02), options={"xatol": 1e-12}).fun

    row = only(compared([12, 6], [40, 50], [10, 20], estimator="mle", **assay))
    for end in ("ratio_lower", "ratio_upper"):
        assert 2 * (best(row["ratio"]) - best(row[end])) == close(3.841459, 1e-5)
    assert row["lr_statistic"] == close(2 * (best(row["ratio"]) - best(1)), 1e-7)
    assert row["lr_p_value"] == close(stats.chi2.sf(row["lr_statistic"], 1), 1e-9)


def test_the_default_prior_supplies_no_bound_that_the_data_do_not():
    saturated, empty = only(compared([3, 2], [3, 20], 50)), only(compared([4, 0], 20, 50))
    assert saturated["upper"] > 0.99
    assert saturated["note"] == "first: all positive"
    assert empty["ratio_upper"] == empty["ratio"] == np.inf
    assert only(compared([0, 4], 20, 50))["ratio_lower"] == 0
    assert only(compared([0, 0], 20, 50))["ratio"] is None


def test_a_group_without_positives_leaves_the_other_its_own_score_limit():
    assert only(compared([3, 0], 20, 25, interval="score"))["upper"] == close(
        sample(3, 20, 25, interval="score")["upper"], 1e-8
    )


@pytest.mark.parametrize(("pools", "size"), [((10, 10), (50, 50)), ((30, 12), (10, 25)), ((20, 20), (5, 5))])
def test_the_defaults_coverage_by_enumeration(pools, size):
    y1, y2 = (values.ravel() for values in np.meshgrid(*(np.arange(n + 1) for n in pools)))
    data = {"case": np.tile(np.arange(len(y1)), 2), "g": np.repeat([1, 2], len(y1)), "y": np.append(y1, y2)}
    data |= {"n": np.repeat(pools, len(y1)), "size": np.repeat(size, len(y1))}
    result = poolwise.compare(data, between="g", by="case", positives="y", pools="n")
    for p1 in np.geomspace(0.001, 1.2 / size[0], 9):
        for p2 in np.geomspace(0.001, 1.2 / size[1], 9):
            chance = stats.binom.pmf(y1, pools[0], 1 - (1 - p1) ** size[0]) * stats.binom.pmf(
                y2, pools[1], 1 - (1 - p2) ** size[1]
            )
            assert chance @ ((result["lower"] <= p1 - p2) & (p1 - p2 <= result["upper"])) > 0.90
            assert chance @ ((result["ratio_lower"] <= p1 / p2) & (p1 / p2 <= result["ratio_upper"])) > 0.90


def test_pairs_and_references():
    every, against = compared([1, 4, 9], 20, 10), compared([1, 4, 9], 20, 10, reference="A", per=1000)
    assert [(row["first"], row["second"]) for row in every] == [("a", "b"), ("a", "c"), ("b", "c")]
    assert [(row["first"], row["second"]) for row in against] == [("b", "a"), ("c", "a")]
    np.testing.assert_allclose(against["upper"], -1000 * every["lower"][:2], rtol=1e-5)
    assert every["lr_df"][0] == 2
    with refused("'a', 'b'"):
        compared([1, 4], 20, 10, reference="z")
    with refused("not defined for a difference"):
        compared([1, 4], 20, 10, interval="blaker")


def test_an_untested_group_is_blank_and_harms_no_other():
    rows = list(compared([1, 4, None], 20, 10))
    assert rows[0]["lower"] == close(only(compared([1, 4], 20, 10))["lower"], 1e-9)
    assert (rows[1]["difference"], rows[1]["note"]) == (None, "second: not tested")


def test_one_small_clean_pool_is_not_likely_to_exceed_anything():
    data = {"g": list("abc"), "y": [0, 400, 300], "n": [1, 4000, 4000], "size": [1, 20, 20]}
    options = {"between": "g", "positives": "y", "pools": "n"}
    rows = list(poolwise.compare(data, **options))
    assert [row["prob_greater"] is None for row in rows] == [True, True, False]
    assert "prior alone" in rows[0]["note"]
    assert rows[0]["lower"] < 0 < rows[0]["upper"]
    assert "it is the prior" in poolwise.compare(data, **options, interval="equal-tailed").summary
    chosen = next(iter(poolwise.compare(data, **options, prior="beta:1,1")))
    assert (chosen["prob_greater"] > 0.9, "prior alone" in chosen["note"]) == (True, True)
    assert only(compared([0, 0], [5, 500], 10))["prob_greater"] is None


def test_informative_pairs_keep_their_probability():
    random = np.random.default_rng(3)
    pools = random.integers(5, 300, 60)
    data = {"g": np.arange(60), "n": pools, "y": random.integers(1, np.minimum(pools // 2, 12))}
    data["size"] = random.choice([1, 10, 50], 60)
    assert not np.isnan(poolwise.compare(data, between="g", positives="y", pools="n")["prob_greater"]).any()
    assert only(compared([0, 8], 40, 25))["prob_greater"] < 0.01


def test_chicagos_single_clean_pool():
    result = poolwise.compare(real_file("chicago-portal/*.csv"), **CHICAGO, between="TRAP_TYPE")
    assert all((row["prob_greater"] is None) == ("OVI" in (row["first"], row["second"])) for row in result)


def test_it_says_where_clusters_put_its_limits_in_doubt():
    batches = {"r": ["A"] * 20 + ["B"] * 20, "site": list(range(40)), "x": [0, 0, 0, 15] * 10}
    options = {"positives": "x", "pools": 20, "size": 10, "between": "r"}
    assert "are clustered" in poolwise.compare(batches, **options).notices[-1]
    lone = poolwise.compare({"r": ["A", "B"], "site": [1, 2], "x": [1, 15]}, **options, cluster="site")
    assert "one cluster (2 do)" in lone.notices[-1]


@pytest.mark.parametrize("bound", ["upper", "lower"])
def test_a_one_sided_limit_at_a_half_is_that_of_a_level_just_above(bound):
    table = {"g": ["a", "b"], "y": [9, 2]}
    found = [
        only(poolwise.compare(table, between="g", positives="y", pools=30, size=20, bound=bound, level=level))
        for level in (0.5, 0.5001)
    ]
    for name in (bound, f"ratio_{bound}"):
        assert found[0][name] == close(found[1][name], 1e-3)


def test_a_pair_among_thousands_has_the_answer_that_it_has_alone():
    random = np.random.default_rng(1)
    table = {"g": np.arange(130), "y": random.binomial(12, random.random(130) ** 2), "s": random.integers(1, 50, 130)}
    options = {"between": "g", "positives": "y", "pools": 12, "size": "s"}
    together = list(poolwise.compare(table, **options))
    for row in together[::1100]:
        pair = [int(row["first"]), int(row["second"])]
        alone = only(poolwise.compare({name: values[pair] for name, values in table.items()}, **options))
        for name in ("lower", "upper", "ratio_lower", "ratio_upper"):
            assert row[name] == close(alone[name], 1e-6)
