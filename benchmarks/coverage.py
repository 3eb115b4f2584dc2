"""What the default interval and the plans promise, checked through the public functions."""

import itertools
import time

import numpy as np
from scipy import optimize, special, stats
from tools import print_table

import poolwise

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 50, 100, 200, 1000)
Z = np.linspace(-9, 14, 1151)
WEIGHT = special.softmax(-Z * Z / 2)


def lowest_coverage(pools, sizes, **options):
    """Over all prevalences at which up to 90% of pools are expected positive. It is least just outside a limit."""
    outcomes = np.array(list(itertools.product(*(range(count + 1) for count in pools))))
    data = {
        "outcome": np.repeat(np.arange(len(outcomes)), len(pools)),
        "y": outcomes.ravel(),
        "n": np.tile(pools, len(outcomes)),
        "size": np.tile(sizes, len(outcomes)),
    }
    found = poolwise.estimate(data, by="outcome", positives="y", pools="n", **options)
    se, sp = options.get("sensitivity", 1), options.get("specificity", 1)

    def infected(p):
        return 1 - (1 - np.asarray(p)[..., None]) ** np.array(sizes)

    highest = optimize.brentq(lambda p: infected(p) @ pools / sum(pools) - 0.9, 0, 1, xtol=1e-14)
    p = np.concatenate([found["lower"] * (1 - 1e-7), found["upper"] * (1 + 1e-7), [highest]])
    p = p[(p > 0) & (p <= highest)]
    chance, positive = np.ones((len(p), len(outcomes))), 1 - sp + (se + sp - 1) * infected(p)
    for cell, count in enumerate(pools):
        chance *= stats.binom.pmf(np.arange(count + 1), count, positive[:, cell, None])[:, outcomes[:, cell]]
    return (chance * ((found["lower"] <= p[:, None]) & (p[:, None] <= found["upper"]))).sum(axis=1).min()


def unequal_designs(random, count):
    while count:
        cells = random.integers(2, 6)
        pools = np.exp(random.uniform(0, 4, cells)).astype(int)
        if pools.sum() <= 60 and np.prod(pools + 1) <= 1000:
            count -= 1
            yield pools, np.sort(random.choice(SIZES, cells, replace=False))


def exact_coverage(random):
    equal = [([pools], [size]) for pools in range(1, 61) for size in SIZES]
    unequal = list(unequal_designs(random, 3000))
    for name, designs, options in (
        ("One size", equal, {}),
        ("Two to five sizes", unequal, {}),
        (
            "Both, sensitivity 0.9 and specificity 0.98",
            (equal + unequal)[::5],
            {"sensitivity": 0.9, "specificity": 0.98},
        ),
        ("Both, `--bound upper`", (equal + unequal)[::5], {"bound": "upper"}),
        ("Both, `--bound lower`", (equal + unequal)[::5], {"bound": "lower"}),
    ):
        yield name, len(designs), f"{min(lowest_coverage(*design, **options) for design in designs):.3f}"


def cluster_limits(tallies, pools, size, **options):
    """The limits of each survey, given how many of its clusters had 0, 1, 2... positives. Like ones run once."""
    distinct, which = np.unique(tallies, axis=0, return_inverse=True)
    survey, positives = (np.repeat(index.ravel(), distinct.ravel()) for index in np.indices(distinct.shape))
    data = {"survey": survey, "cluster": np.arange(len(survey)), "y": positives}
    found = poolwise.estimate(data, by="survey", cluster="cluster", positives="y", pools=pools, size=size, **options)
    return found["lower"][which], found["upper"][which]


def outcome_chances(mu, sd, pools, size):
    infected = -np.expm1(-size * np.logaddexp(0, mu + sd * Z))
    chance = stats.binom.pmf(np.arange(pools + 1)[:, None], pools, np.maximum(infected, 1e-200)) @ WEIGHT
    return chance / chance.sum()


def tallies_in_order(random, clusters, chance, runs, spare=20):
    """Every twentieth of many surveys sorted by their positives: a stratified sample, with less noise."""
    drawn = random.multinomial(clusters, chance, runs * spare)
    order = np.lexsort((-drawn[:, 0], drawn @ np.arange(len(chance))))
    return drawn[order[random.integers(spare) :: spare]]


def cluster_setting(random, clusters, pools, sd, positives, runs, size=25):
    """Coverage, and the share of wrong `below`s at the worst threshold, which is the truth itself."""

    def excess(mu):
        return clusters * outcome_chances(mu, sd, pools, size) @ np.arange(pools + 1) - positives

    mu = optimize.brentq(excess, -60, 20)
    truth = special.expit(mu + sd * Z) @ WEIGHT
    tallies = tallies_in_order(random, clusters, outcome_chances(mu, sd, pools, size), runs)
    lower, upper = cluster_limits(tallies, pools, size)
    return np.mean((lower <= truth) & (truth <= upper)), np.mean(upper < truth)


def cluster_coverage(random, runs=200):
    for sd, clusters in itertools.product((0, 1, 2), (10, 30, 100, 1000)):
        settings = [
            (pools, positives)
            for pools, positives in itertools.product((1, 3, 10), (0.3, 1, 3, 6, 15, 50, 500))
            if positives <= 0.6 * clusters * pools
        ]
        found = np.array(
            [cluster_setting(random, clusters, pools, sd, positives, runs) for pools, positives in settings]
        )
        yield sd, clusters, len(settings), f"{found[:, 0].min():.3f}", f"{found[:, 1].max():.3f}"


def wide_spreads(random, runs=200):
    for sd, clusters, positives in ((3, 100, 30), (3, 1000, 100), (4.5, 100, 30), (4.5, 2850, 114)):
        found = cluster_setting(random, clusters, 13, sd, positives, runs, size=5)
        yield sd, clusters, positives, *(f"{share:.3f}" for share in found)


def logit_normal(prevalence, icc):
    def centred(sd):
        mu = optimize.brentq(lambda mu: special.expit(mu + sd * Z) @ WEIGHT - prevalence, -60, 10)
        return mu, (special.expit(mu + sd * Z) - prevalence) ** 2 @ WEIGHT / (prevalence * (1 - prevalence))

    sd = optimize.brentq(lambda sd: centred(sd)[1] - icc, 1e-3, 6)
    return centred(sd)[0], sd


def carried_out(random, row, options, prevalence, runs):
    """The plan's surveys, pool by pool."""
    shape, icc = (runs, row["clusters"]), options["icc"]
    if options.get("variation") == "beta":
        p = random.beta(prevalence * (1 / icc - 1), (1 - prevalence) * (1 / icc - 1), shape).ravel()
    else:
        p = special.expit(random.normal(*logit_normal(prevalence, icc), shape)).ravel()
    if "catch" in options:
        mean, variance = (options[name] * row["periods"] for name in ("catch", "catch_variance"))
        catch = random.negative_binomial(mean**2 / (variance - mean), mean / variance, len(p))
        pools = np.concatenate([catch // row["size"], np.ones(len(p), int)])
        size = np.concatenate([np.full(len(p), row["size"]), catch % row["size"]])
    else:
        pools, size = np.full(len(p), row["pools_per_cluster"]), np.full(len(p), row["size"])
    cluster = np.arange(len(size)) % len(p)
    y = random.binomial(pools, options.get("sensitivity", 1) * (1 - (1 - p[cluster]) ** size))
    return {"survey": cluster // row["clusters"], "cluster": cluster, "size": size, "n": pools, "y": y}


def delivered(random, row, options, runs):
    data = carried_out(random, row, options, options["prevalence"], runs)
    analysis = {name: options[name] for name in ("sensitivity", "bound", "threshold") if name in options}
    analysis |= {"by": "survey", "cluster": "cluster", "positives": "y", "pools": "n"}
    if "versus" in options:
        other = carried_out(random, row, options, options["versus"], runs)
        other["cluster"] = other["cluster"] + len(data["y"])
        both = {name: np.concatenate([data[name], other[name]]) for name in data}
        both["group"] = np.repeat([1, 2], len(data["y"]))
        return np.mean(poolwise.compare(both, between="group", **analysis)["upper"] < 0)
    found = poolwise.estimate(data, **analysis)
    if "threshold" in options:
        return np.mean(found["verdict"] == ("below" if options["prevalence"] < options["threshold"] else "above"))
    return np.mean(found["upper"] - found["lower"])


COSTS = {"cost_cluster": 100, "cost_pool": 10, "cost_individual": 0.2}
PLANS = {
    "0.05% below 0.25%": {"prevalence": 0.0005, "threshold": 0.0025, "icc": 0.005, "size": 25},
    "The same, 100 clusters": {"prevalence": 0.0005, "threshold": 0.0025, "icc": 0.005, "size": 25, "clusters": 100},
    "0.3% below 1%, one-sided, beta": {
        "prevalence": 0.003,
        "threshold": 0.01,
        "icc": 0.01,
        "bound": "upper",
        "variation": "beta",
    },
    "3% above 1%, sensitivity 0.9": {"prevalence": 0.03, "threshold": 0.01, "icc": 0.03, "sensitivity": 0.9},
    "1% against 2.5%": {"prevalence": 0.01, "versus": 0.025, "icc": 0.01},
    "Width 1% at 1%": {"prevalence": 0.01, "width": 0.01, "icc": 0.02},
    "The same, random catch": {"prevalence": 0.01, "width": 0.01, "icc": 0.02, "catch": 40, "catch_variance": 400},
    "Width for a budget of 1,000": {"prevalence": 0.005, "budget": 1000, "icc": 0.02},
}


def clustered_plans(random, runs=600):
    for name, options in PLANS.items():
        measure = "power" if options.keys() & {"threshold", "versus"} else "width"
        planner = poolwise.plan.power if measure == "power" else poolwise.plan.precision
        start = time.perf_counter()
        row = next(iter(planner(**options, **COSTS)))
        seconds = time.perf_counter() - start
        yield name, row["clusters"], measure, row[measure], delivered(random, row, options, runs), seconds


def main(folder, only=""):
    parts = {
        "exact": ("Exact coverage", ["Designs of 1 to 60 pools", "Designs", "Lowest coverage"], exact_coverage),
        "clusters": (
            "Coverage in clustered surveys",
            ["SD", "Clusters", "Settings", "Lowest coverage", "Most wrong `below`"],
            cluster_coverage,
        ),
        "wide": ("Far wider spreads", ["SD", "Clusters", "Positives", "Coverage", "Wrong `below`"], wide_spreads),
        "plans": (
            "Clustered plans",
            ["Plan", "Clusters", "Measure", "Promised", "Delivered", "Seconds"],
            clustered_plans,
        ),
    }
    for name, (title, header, rows) in parts.items():
        if only in name:
            print_table(title, header, rows(np.random.default_rng(1)))
