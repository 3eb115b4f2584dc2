"""Screening protocols: their figures, the search for the best, and what is said of them."""

import math

import numpy as np
import pytest
from helpers import cli, close, csv_rows, first, only, reference, refused
from laboratory import enumerated, every_design, lab_test
from scipy import special, stats

from poolwise import plan
from poolwise.model.assay import Assay
from poolwise.planning.costs import Costs
from poolwise.planning.screening.by_risk import pooled_tally
from poolwise.planning.screening.chains import Tally
from poolwise.planning.screening.nested import nested_tally
from poolwise.planning.screening.performance import characteristics
from poolwise.planning.screening.protocols import Array, Pool, halved, read_protocol

FIGURES = {
    "sensitivity": "exact_pse",
    "specificity": "exact_psp",
    "positive_predictive_value": "exact_ppv",
    "negative_predictive_value": "exact_npv",
}
SCHEMES = {"D2": "dorfman", "D3": "three-stage", "A2": "array", "A2M": "array-master"}
TABLE = {3: 0.8, 12: 0.45}
DILUTED = {"sensitivity": 0.92, "specificity": 0.96, "dilution": TABLE}
SMALL = ["1", "6", "7/4+2+1", "8/5+3/3+2+2+1", "8/4/2", "2x4", "3x3", "6/3x2", "9/3x3"]


def numbers(text):
    return np.array(text.split(";"), dtype=float)


def reference_figures(row):
    """poolwise's figures for a row of the reference, and the specimens in one run."""
    risks, se, sp, design = numbers(row["p"]), numbers(row["se"]), numbers(row["sp"]), row["config"]
    if row["algorithm"] == "A2M":
        design = f"{read_protocol(design).specimens}|{design}"
    if len(risks) == 1:
        prefix = "stage_" if len(se) > 1 else ""
        accuracy = {
            f"{prefix}sensitivity": row["se"].replace(";", ","),
            f"{prefix}specificity": row["sp"].replace(";", ","),
        }
        return only(plan.screen(prevalence=risks[0], protocol=design, **accuracy)), read_protocol(design).specimens
    if row["algorithm"] == "ID2":
        tally = pooled_tally(risks, numbers(design).astype(int), Assay(se[0], sp[0]))
    else:
        pool = read_protocol(design)
        tally = Tally(*np.divide(nested_tally(pool, risks[None], [Assay(se[0], sp[0])] * pool.stages), len(risks)))
    figures = characteristics(tally, risks.mean(keepdims=True), Costs())
    return {name: values[0] for name, values in figures.items()}, len(risks)


@pytest.mark.parametrize("algorithm", ["D2", "D3", "D4", "H3", "H4", "H5", "A2", "A2M", "ID2"])
def test_figures_match_the_reference(algorithm):
    rows = reference("screening", algorithm=algorithm)
    assert len(rows) > 10
    for row in rows:
        found, specimens = reference_figures(row)
        assert found["tests_per_individual"] * specimens == close(float(row["exact_tests"]), 1e-10), row
        assert [found[name] for name in FIGURES] == close([float(row[name]) for name in FIGURES.values()], 1e-10), row


@pytest.mark.parametrize("row", reference("screening", call="OTC1"), ids=lambda row: row["algorithm"] + row["config"])
def test_the_best_design_matches_the_reference(row):
    accuracy = {"sensitivity": row["se"], "specificity": row["sp"]}
    if row["algorithm"] == "ID2":
        result = plan.screen(risks={"risk": numbers(row["p"])}, **accuracy)
        assert np.bincount(result["pool"])[1:].tolist() == numbers(row["config"]).tolist()
        return
    largest = int(row["search"].partition(":")[2]) ** (2 if row["algorithm"] == "A2M" else 1)
    best = first(plan.screen(prevalence=row["p"], scheme=SCHEMES[row["algorithm"]], max_size=largest, **accuracy))
    assert (
        best["protocol"].removeprefix(f"{best['size']}|" if row["algorithm"] == "A2M" else "")
        == row["exact_best_config"]
    )
    assert best["tests_per_individual"] == close(float(row["exact_best_per_individual"]), 1e-10)


def as_row(tests, found, false, p):
    return [tests / len(found), found.mean() / p, 1 - false.mean() / (1 - p), found.sum() / (found + false).sum()]


def figures_of(row):
    return [row[name] for name in ("tests_per_individual", "sensitivity", "specificity", "positive_predictive_value")]


@pytest.mark.parametrize("dilution", [None, TABLE])
@pytest.mark.parametrize("protocol", SMALL)
def test_figures_match_enumeration(protocol, dilution):
    row = only(plan.screen(prevalence=0.13, protocol=protocol, **DILUTED | {"dilution": dilution}))
    expected = as_row(*enumerated(read_protocol(protocol), 0.13, lab_test(0.92, 0.96, dilution)), 0.13)
    assert figures_of(row) == close(expected, 1e-12)


@pytest.mark.parametrize("dilution", [None, TABLE])
@pytest.mark.parametrize("protocol", ["5/3+2", "2x2", "4/2x2"])
def test_one_uncertain_accuracy_serves_every_test(protocol, dilution):
    nodes, weights = special.roots_sh_legendre(6)
    total = [0, 0, 0]
    for se, se_weight in zip(0.7 + 0.3 * nodes, weights, strict=True):
        # A table moves with the sensitivity, from its middle value.
        table = dilution and {d: share * se / 0.85 for d, share in dilution.items()}
        for sp, sp_weight in zip(0.8 + 0.2 * nodes, weights, strict=True):
            parts = enumerated(read_protocol(protocol), 0.1, lab_test(se, sp, table))
            total = [sum_ + se_weight * sp_weight * part for sum_, part in zip(total, parts, strict=True)]
    result = plan.screen(
        prevalence=0.1, protocol=protocol, sensitivity="0.7..1", specificity="0.8..1", dilution=dilution
    )
    assert figures_of(only(result)) == close(as_row(*total, 0.1), 1e-12)


def test_a_long_line_is_averaged_over_a_wide_specificity():
    nodes, weights = special.roots_sh_legendre(80)
    options = {"prevalence": 1e-4, "protocol": "150x150", "sensitivity": 0.9}
    each = [plan.screen(**options, specificity=0.5 + node / 2)["tests_per_individual"][0] for node in nodes]
    assert plan.screen(**options, specificity="0.5..1")["tests_per_individual"][0] == close(weights @ each, 1e-10)


def test_a_large_diluted_pool_matches_the_binomial_sum():
    size, j = 400, np.arange(1, 401)
    found = stats.norm.cdf((38 - np.log2(size / j) - 28) / 3)
    row = only(plan.screen(prevalence=0.004, size=size, dilution="ct:28,3,38"))
    assert row["tests_per_individual"] == close(1 / size + stats.binom.pmf(j, size, 0.004) @ found, 1e-10)
    assert row["sensitivity"] == close(stats.binom.pmf(j - 1, size - 1, 0.004) @ found * found[-1], 1e-10)


def rows_for(designs, **options):
    return [only(plan.screen(protocol=str(design), **options)) for design in designs]


@pytest.mark.parametrize(("scheme", "stages", "size"), [("three-stage", 3, 13), ("four-stage", 4, 9)])
@pytest.mark.parametrize("prevalence", [0.004, 0.09, (0.01, 0.1)])
def test_the_best_split_beats_every_partition(scheme, stages, size, prevalence):
    options = {"prevalence": prevalence, "specificity": 0.8}
    least = min(row["tests_per_individual"] for row in rows_for(every_design(size, stages), **options))
    assert only(plan.screen(scheme=scheme, size=size, **options))["tests_per_individual"] == close(least, 1e-12)


def pays(pool, q, tested=1.0):
    """The guard, for each pool of a design."""
    if pool.size == 1:
        return True
    largest_next = max((part.size for part in pool.parts), default=1)
    clean = 1 - (1 - q**pool.size) / tested
    return largest_next <= pool.size * clean and all(pays(part, q, 1 - q**pool.size) for part in pool.parts)


@pytest.mark.parametrize(("scheme", "stages", "size"), [("three-stage", 3, 12), ("four-stage", 4, 10)])
@pytest.mark.parametrize("cost_individual", [0, 0.3])
def test_with_dilution_the_best_split_finds_infections_cheapest(scheme, stages, size, cost_individual):
    options = {"prevalence": 0.02, "cost_individual": cost_individual, **DILUTED}
    sound = [design for design in every_design(size, stages) if pays(design, 0.98)]
    least = min(row["cost_per_infection_found"] for row in rows_for(sound, **options))
    assert only(plan.screen(scheme=scheme, size=size, **options))["cost_per_infection_found"] == close(least, 1e-12)


@pytest.mark.parametrize("accuracy", [{}, DILUTED, {"sensitivity": "45/50"}])
def test_the_best_halving_beats_every_other(accuracy):
    designs = {halved(size, times) for size in range(3, 13) for times in (1, 2, 3)}
    rows = rows_for(designs, prevalence=0.03, **accuracy)
    least = min(row["tests_per_individual"] / row["sensitivity"] for row in rows)
    best = first(plan.screen(prevalence=0.03, scheme="halving", max_size=12, **accuracy))
    assert best["tests_per_individual"] / best["sensitivity"] == close(least, 1e-12)


@pytest.mark.parametrize("scheme", ["dorfman", "three-stage", "four-stage", "halving", "array", "best"])
def test_a_huge_pool_is_not_prized_for_what_it_misses(scheme):
    options = {"prevalence": 0.1, "sensitivity": 0.7}
    best = first(plan.screen(scheme=scheme, **options))
    assert best["size"] <= 16
    trap = plan.screen(protocol="100/4", **options)
    assert "only by missing infections" in trap.summary
    assert trap["tests_per_individual"][0] < first(plan.screen(scheme="three-stage", **options))["tests_per_individual"]


def test_a_master_pool_that_only_misses_is_named_and_not_ranked():
    options = {"prevalence": 0.05, "sensitivity": 0.95, "specificity": 0.95}
    assert "only by missing infections" in plan.screen(scheme="array-master", **options).summary
    (row,) = (row for row in plan.screen(scheme="best", **options) if row["scheme"] == "array-master")
    assert 2 * row["size"] ** 0.5 * 0.95 ** row["size"] >= 1


def test_best_ranks_each_schemes_own_best():
    ranked = list(plan.screen(prevalence=0.01, scheme="best"))
    assert len({row["scheme"] for row in ranked}) == 6
    assert ranked == sorted(ranked, key=lambda row: row["tests_per_individual"])
    assert ranked == [first(plan.screen(prevalence=0.01, scheme=row["scheme"])) for row in ranked]
    assert only(plan.screen(prevalence=0.4, scheme="best", sensitivity=0.9, max_size=2))["scheme"] == "individual"


def sound_designs(largest, q):
    nested = {design for size in range(1, largest + 1) for design in every_design(size, 4) if pays(design, q)}
    halvings = {halved(size, times) for size in range(3, largest + 1) for times in (1, 2, 3)}
    arrays = [Array(side, side) for side in range(2, largest + 1)]
    arrays += [Array(side, side, True) for side in (2, 3) if 2 * side * q ** (side * side) >= 1]
    paying = [array for array in arrays if rows_for([array], prevalence=1 - q)[0]["tests_per_individual"] <= 1]
    return [*nested | halvings, *paying]


def worst_placed(pool, p, positive, above=()):
    """The least sensitivity in nested pools, summed over the infected that each pool adds to the one inside it."""
    sizes = (*above, pool.size)
    if pool.size > 1:
        return min(worst_placed(part, p, positive, sizes) for part in set(pool.parts or [Pool(1)]))
    chances, inner = np.array([0, positive([1])]), 1
    for size in sizes[-2::-1]:
        added = [math.comb(size - inner, j) * p**j * (1 - p) ** (size - inner - j) for j in range(size - inner + 1)]
        chances = np.convolve(chances, added) * [positive([1] * j + [0] * (size - j)) for j in range(size + 1)]
        inner = size
    return chances.sum()


@pytest.mark.parametrize("seed", range(8))
def test_best_beats_an_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    p, se, largest = 10 ** random.uniform(-2.5, -1), random.uniform(0.75, 0.99), 9
    table = {3: 0.95 * se, 9: random.uniform(0.6, 0.9) * se} if seed % 2 else None
    options = {"prevalence": p, "sensitivity": se, "specificity": 0.98, "dilution": table}
    options["cost_individual"] = random.choice([0, 0.1, 0.3, 1])
    designs, costs, least = sound_designs(largest, 1 - p), {}, {}
    for design, row in zip(designs, rows_for(designs, **options), strict=True):
        costs[design] = row["cost_per_individual"] / (p * row["sensitivity"])
        is_array = isinstance(design, Array)
        least[design] = row["sensitivity"] if is_array else worst_placed(design, p, lab_test(se, 0.98, table))
    dorfman = min((Pool(size) for size in range(1, largest + 1) if Pool(size) in costs), key=costs.get)
    for asked, floor in ((None, 0.9 * least[dorfman]), (0.01, 0.01), (0.8 * se, 0.8 * se)):
        best = first(plan.screen(**options, scheme="best", max_size=largest, min_sensitivity=asked))
        expected = min(cost for design, cost in costs.items() if least[design] >= floor - 1e-9)
        assert best["cost_per_infection_found"] == close(expected, 1e-9)


def test_a_wider_search_does_no_worse():
    options = {"prevalence": 0.02, "scheme": "best", "sensitivity": 0.9, "cost_individual": 0.3}
    assert [first(plan.screen(**options, max_size=size))["protocol"] for size in (16, 100)] == ["16|4x4"] * 2


def test_best_lists_last_the_designs_that_miss_many():
    options = {"prevalence": 0.01, "dilution": "ct:30,4,37"}
    result, floor = plan.screen(**options, scheme="best"), 0.9 * plan.screen(**options)["sensitivity"][0]
    keeps = (result["sensitivity"] >= floor).tolist()
    assert keeps[0]
    assert keeps == sorted(keeps, reverse=True)
    assert f"The last {keeps.count(False)} rows fall short" in result.summary
    assert first(plan.screen(**options, scheme="best", min_sensitivity=0.1)) in list(result)[1:]


def test_a_design_that_keeps_just_nine_tenths_is_ranked_first():
    assert first(plan.screen(prevalence=0.01, scheme="best", sensitivity=0.9))["sensitivity"] < 0.74


@pytest.mark.parametrize("options", [{}, {"scheme": "halving"}, {"scheme": "best"}, {"size": 20}, {"protocol": "16/4"}])
def test_advice_that_misses_many_names_the_remedy(options):
    assert "`min_sensitivity`" in plan.screen(prevalence=0.01, sensitivity=0.8, **options).notices[-1]
    assert not plan.screen(prevalence=0.01, sensitivity=0.99, **options).notices


def test_a_ct_curve_is_said_to_understate_split_pools():
    options = {"prevalence": 0.01, "dilution": "ct:30,4,37"}
    result = plan.screen(**options, protocol="16/8/4/2")
    assert "lower bound, and the tests are a little too few" in result.summary
    # With a fixed Ct, a specimen that shows in the first pool shows in every smaller one.
    in_first_pool = stats.norm.cdf((37 - 4 - 30) / 4)
    assert result["sensitivity"][0] < in_first_pool
    # An array's figure is no bound: here nearly every infected specimen is the only one, and is found less often.
    array = plan.screen(**options | {"prevalence": 1e-5}, protocol="16x16")
    assert array["sensitivity"][0] > in_first_pool + 0.1
    assert "too low or too high" in array.summary
    assert "lower bound" not in array.summary
    assert "Ct" not in plan.screen(**options, protocol=1).summary + plan.screen(prevalence=0.01, **DILUTED).summary


@pytest.mark.parametrize("design", [{"protocol": 50}, {"size": 50}, {"protocol": "50/25"}, {"protocol": "40x40"}])
def test_a_rejected_design_gets_no_steps(design):
    result = plan.screen(prevalence=0.2, sensitivity=0.8, **design)
    assert "test individuals. Testing each alone finds 80%" in result.summary
    assert "At the bench" not in result.summary
    assert f"leave out `{next(iter(design))}`" in result.notices[0]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"size": 12}, "No array-master design is listed, since only square arrays are searched"),
        ({"size": 12}, "No four-stage design is listed, since a design of fewer stages"),
        ({"max_size": 2}, "No halving design is listed, since none can be made"),
        ({"max_size": 2}, "No array design is listed, since none pays"),
        ({"sensitivity": 0.9, "min_sensitivity": 0.81, "size": 9}, "array-master design is listed, since none is sens"),
        ({"scheme": "array-master", "max_size": 3}, "only square arrays are searched"),
        ({"scheme": "three-stage", "sensitivity": 0.9, "min_sensitivity": 0.8}, "among designs that find 80%"),
    ],
)
def test_a_missing_scheme_is_put_down_to_its_cause(options, reason):
    assert reason in plan.screen(**{"prevalence": 0.02, "scheme": "best"} | options).summary


@pytest.mark.parametrize("sensitivity", [1, 0.7])
def test_a_range_says_where_pooling_stops_paying(sensitivity):
    summary = plan.screen(prevalence="1%..40%", size=5, sensitivity=sensitivity).summary
    assert f"stops paying above a prevalence of {100 * (1 - 5**-0.2):.3g}%, and at 40%" in summary
    assert "stops paying" not in plan.screen(prevalence="1%..20%", size=5, sensitivity=sensitivity).summary


def test_a_stage_that_does_not_help_drops_out():
    result = plan.screen(prevalence=0.2, scheme="four-stage")
    assert (first(result)["scheme"], first(result)["protocol"]) == ("dorfman", "3")
    assert "Fewer stages do better" in result.summary


@pytest.mark.parametrize("scheme", ["dorfman", "three-stage", "four-stage", "halving", "array", "array-master", "best"])
def test_every_design_shown_is_sensitive_enough(scheme):
    options = {"prevalence": "1%..3%", "scheme": scheme, "sensitivity": 0.98, "dilution": "5=0.95,40=0.6"}
    assert plan.screen(**options, min_sensitivity=0.88)["sensitivity"].min() >= 0.88
    assert plan.screen(**options)["sensitivity"].min() < 0.88


def test_a_least_sensitivity_takes_stages_away():
    options = {"prevalence": 0.01, "scheme": "four-stage", "sensitivity": 0.95}
    schemes = [first(plan.screen(**options, min_sensitivity=0.95**n))["scheme"] for n in (4, 3, 2, 1)]
    assert schemes == ["four-stage", "three-stage", "dorfman", "individual"]


def test_a_range_has_the_least_mean_of_tests():
    prevalences, sizes = np.geomspace(0.002, 0.05, 5), np.arange(2, 101)
    tests = 1 / sizes + 1 - (1 - prevalences[:, None]) ** sizes
    result = plan.screen(prevalence="0.2%..5%")
    best = tests.mean(axis=0).argmin()
    assert (result["size"][0], result["tests_per_individual"][0]) == (sizes[best], close(tests[:, best].mean(), 1e-12))
    assert result.more_tables["Across the range"]["tests_per_individual"] == close(tests[:, best], 1e-12)


def test_the_size_is_named_at_which_dilution_costs_more_than_pooling_saves():
    options = {"prevalence": 0.01, "dilution": "10=0.93,50=0.5"}
    rows = rows_for(range(1, 51), **options)
    size = 1 + np.argmin([row["tests_per_individual"] / row["sensitivity"] for row in rows])
    for more in ({}, {"min_sensitivity": 0.95}):
        assert f"Beyond pools of {size}, dilution costs more" in plan.screen(**options, **more).summary
    assert "Up to pools of 5," in plan.screen(prevalence=0.01, dilution="5=0.95").summary


def test_without_a_scheme_the_columns_are_dorfmans():
    expected = ["size", "tests_per_individual", "cost_per_individual", *FIGURES]
    row = first(plan.screen(prevalence=0.01, cost_pool=8, cost_individual=2))
    assert list(row) == expected
    assert row["cost_per_individual"] == close(2 + 8 * (1 / 11 + 1 - 0.99**11), 1e-12)
    assert "Pooling by 900 does not pay" in plan.screen(prevalence=0.01, size=900, sensitivity=0.9).summary


def test_the_answer_is_a_list_of_steps():
    summary = plan.screen(prevalence=0.01, protocol="12/7+5/4+3+2+2+1").summary
    assert "(2) Split each positive pool into 1 pool of 7 and 1 pool of 5" in summary
    assert "one of 5 into 2 pools of 2 and 1 single specimen. (4) Test each member" in summary
    assert "number 2 into 2 pools of 2" in plan.screen(prevalence=0.01, protocol="8/4/3+1+2+2").summary
    assert "96 specimens in 8 rows and 12 columns" in plan.screen(prevalence=0.01, protocol="8 X 12").summary


def test_a_protocol_reads_back_as_it_is_written():
    for design in [*every_design(8, 4), halved(37, 5)]:
        assert read_protocol(str(design)) == design


@pytest.mark.parametrize(
    "options",
    [{"scheme": "best", "sensitivity": 0.9, "max_size": 30}, {"protocol": "8x12"}, {"size": 5}, {"scheme": "halving"}],
)
def test_a_picture_passes_through_the_plan(options):
    result = plan.screen(prevalence=0.02, **options)
    chart, tests = result.pictures[0][0], result["tests_per_individual"][0]
    (mark,) = chart.x_marks.values()
    assert any(np.interp(mark, line.x, line.y) == close(tests, 1e-3) for line in chart.lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": None}, "--prevalence is needed.*--risks"),
        ({"protocol": "10/3"}, "do not add up to the 10"),
        ({"protocol": "10/5/3+3+4"}, "split its pool of 5"),
        ({"protocol": "10/10"}, "into smaller ones"),
        ({"protocol": "10/0"}, "pools of 1 to"),
        ({"protocol": "10,5"}, "such as 10 or 24/6"),
        ({"protocol": "1x8"}, "2 to 500 rows"),
        ({"protocol": "100/8x12"}, "Write 96/8x12"),
        ({"protocol": 10, "scheme": "best"}, "--scheme cannot go with --protocol"),
        ({"protocol": 10, "min_sensitivity": 0.5}, "nothing to choose"),
        ({"protocol": "96/8x12", "dilution": "50=0.8"}, "96"),
        ({"protocol": "9/3", "stage_sensitivity": "0.9, 0.95"}, "one value for each stage"),
        ({"protocol": 9, "stage_sensitivity": "0.9, 0.95", "dilution": "9=0.8"}, "cannot go with --dilution"),
        ({"protocol": 9, "stage_sensitivity": "0.9, 0.95", "sensitivity": 0.9}, "cannot go with --sensitivity"),
        ({"stage_specificity": "0.9, 0.95"}, "needs --protocol"),
        ({"sensitivity": 0.9, "min_sensitivity": 0.95}, "alone finds 90%"),
        ({"sensitivity": 0.9, "min_sensitivity": 0.85, "size": 5}, "No dorfman design with pools of 5 reaches"),
        ({"scheme": "array-master", "size": 96}, "has 96 in its largest pool"),
        ({"scheme": "best", "max_size": 5000}, "--max-size 300 or less"),
    ],
)
def test_bad_input_is_refused(options, message):
    with refused(message):
        plan.screen(**{"prevalence": 0.01} | options)


def test_a_flag_displaces_what_a_config_file_chose(tmp_path):
    config = tmp_path / "plan.toml"
    config.write_text('[plan]\nprevalence = 0.05\n[plan.screen]\nscheme = "best"\nmax_size = 30\n')
    (row,) = csv_rows(cli("plan", "screen", "--config", config, "--protocol", "9/3", "--format", "csv").stdout)
    assert (row["scheme"], row["protocol"]) == ("three-stage", "9|3;3;3")
