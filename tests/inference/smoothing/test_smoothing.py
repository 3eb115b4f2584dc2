"""Smoothing and forecasts, against the truth from which their data were drawn."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from helpers import CHICAGO, cli, csv_rows, real_file, refused

import poolwise

ZONES = {"A": 1.8, "B": 1.0, "C": 0.5, "D": 1.0}
SMOOTH = {"by": "zone", "date": "date", "prior": "smooth"}


def summer(day):
    return 0.01 * np.exp(-(((day.timetuple().tm_yday - 225) / 25) ** 2) / 2)


def mondays(years, weeks=range(24, 39)):
    return [dt.date.fromisocalendar(year, week, 1) for year in years for week in weeks]


def pools(days, truth=summer, each=8, seed=0, zones=ZONES, sensitivity=1.0, specificity=1.0):
    random = np.random.default_rng(seed)
    rows = [(day, zone, truth(day) * factor) for day in days for zone, factor in zones.items() for _ in range(each)]
    day, zone, p = map(list, zip(*rows, strict=True))
    size = random.integers(5, 51, len(p))
    chance = np.where(random.binomial(size, p) > 0, sensitivity, 1 - specificity)
    return pl.DataFrame({"date": day, "zone": zone, "size": size, "result": random.random(len(p)) < chance, "truth": p})


def smoothed(data, **options):
    return poolwise.estimate(data, **(SMOOTH | options)).to_polars()


def beside_the_truth(data, **options):
    truth = data.group_by("zone", "date").agg(pl.col("truth").first()).sort("zone", "date")["truth"]
    return poolwise.estimate(data, **options).to_polars().filter(pl.col("pools") > 0).with_columns(truth)


def row(table, **labels):
    return table.filter(**labels).row(0, named=True)


@pytest.mark.parametrize("assay", [{}, {"sensitivity": 0.85, "specificity": 0.98}])
@pytest.mark.parametrize("years", [[2024], range(2020, 2025)])
def test_it_is_closer_than_firth_and_still_covers(years, assay):
    runs = [pools(mondays(years), seed=seed, **assay) for seed in range(10)]
    ours = pl.concat(beside_the_truth(data, **SMOOTH, **assay) for data in runs)
    firth = pl.concat(beside_the_truth(data, by="zone", date="date", estimator="firth", **assay) for data in runs)
    errors = [((each["estimate"] - each["truth"]) ** 2).mean() for each in (ours, firth)]
    assert errors[0] < 0.35 * errors[1]
    assert ours["truth"].is_between(ours["lower"], ours["upper"]).mean() >= 0.93


@pytest.mark.parametrize("zones", [dict.fromkeys("ABCD", 1), {"A": 50, "B": 1, "C": 1, "D": 1}])
def test_false_positives_do_not_make_a_quiet_zone_look_quieter(zones):
    assay = {"sensitivity": 0.95, "specificity": 0.97}
    for seed in range(8):
        data = pools(mondays(range(2022, 2025)), lambda _: 0.0002, 5, seed, zones, **assay)
        table = beside_the_truth(data, **SMOOTH, **assay)
        assert (table["upper"] > table["truth"] / 2).all()


def test_pools_that_are_nearly_all_positive_are_not_smoothed():
    result = poolwise.estimate(pools(mondays([2024]), lambda _: 0.3), **SMOOTH)
    assert "at most 90% of pools positive" in " ".join(result.notices)


def test_a_hot_spot_shows():
    data = pools(mondays(range(2021, 2025)))
    spot = pools([dt.date(2024, 6, 24)], lambda _: 0.03, each=40, zones={"C": 1})
    data = pl.concat([data.filter((pl.col("date") != spot["date"][0]) | (pl.col("zone") != "C")), spot])
    found = row(smoothed(data, threshold=0.01), zone="C", period="2024-W26")
    assert found["lower"] < 0.03 < found["upper"]
    assert (found["verdict"], found["prob_rising"] > 0.95, found["prob_above_usual"] > 0.95) == ("above", True, True)


def test_missing_weeks_and_forecasts_are_marked():
    data = pools(mondays([2023, 2024]))
    gone = (pl.col("date") == dt.date(2024, 7, 29)) | (
        (pl.col("zone") == "B") & (pl.col("date") == dt.date(2023, 6, 12))
    )
    found = smoothed(data.filter(~gone), ahead=2)
    assert found.height == 4 * (30 + 2)
    assert dict(found.filter(pools=0)["note"].value_counts().rows()) == {"not tested; predicted": 5, "forecast": 8}
    missing = row(found, zone="A", period="2024-W31")
    assert missing["lower"] < 1.8 * summer(dt.date(2024, 7, 29)) < missing["upper"]
    assert found.filter(note="forecast")["period"].unique().sort().to_list() == ["2024-W39", "2024-W40"]


def test_usual_is_the_mean_of_earlier_years():
    found = smoothed(pools(mondays([2022, 2023, 2024])), per=1000).filter(
        pl.col("period").str.ends_with("W30"), zone="A"
    )
    assert found["usual"].to_list() == [
        None,
        pytest.approx(found["estimate"][0]),
        pytest.approx(found["estimate"][:2].mean()),
    ]


def test_the_chances_follow_the_season_and_a_bad_year():
    found = smoothed(pools(mondays(range(2020, 2025)), lambda day: summer(day) * (3 if day.year == 2024 else 1)))
    assert row(found, zone="A", period="2023-W29")["prob_rising"] > 0.9
    assert row(found, zone="A", period="2023-W38")["prob_rising"] < 0.1
    assert row(found, zone="A", period="2024-W32")["prob_above_usual"] > 0.95
    assert row(found, zone="A", period="2024-W24")["prob_rising"] is None


@pytest.mark.parametrize("options", [SMOOTH | {"ahead": 1}, {"by": "zone", "date": "date"}])
@pytest.mark.parametrize("as_of", ["2023-W30", "2023-07-29", dt.date(2023, 7, 24)])
def test_as_of_is_the_same_as_a_table_that_ends_then(as_of, options):
    data = pools(mondays([2022, 2023, 2024]))
    then = poolwise.estimate(data.filter(pl.col("date") <= dt.date(2023, 7, 24)), **options)
    assert poolwise.estimate(data, as_of=as_of, **options).to_dict() == then.to_dict()


def test_a_southern_summer_is_one_season():
    days = [dt.date(year, 11, 6) + dt.timedelta(weeks=week) for year in (2019, 2020, 2021, 2022) for week in range(20)]
    data = pools(days, lambda day: summer(day + dt.timedelta(210)) * (4 if day > dt.date(2022, 7, 1) else 1))
    result = poolwise.estimate(data, **SMOOTH, as_of="2022-W52", ahead=2)
    assert "in 4 seasons" in result.notices[0]
    found = result.to_polars()
    assert row(found, zone="A", period="2023-W02")["prob_above_usual"] > 0.9
    assert row(found, zone="A", period="2020-W53")["usual"] == row(found, zone="A", period="2020-W52")["usual"]
    assert found["pools"].to_list().count(0) == 8


@pytest.mark.parametrize("surge", [dt.date(2023, 1, 1), dt.date(2022, 7, 1)])
def test_sampling_all_year_is_cut_nowhere(surge):
    days = [dt.date(2021, 1, 4) + dt.timedelta(weeks=week) for week in range(156)]
    data = pools(days, lambda day: 0.002 + 0.02 * np.exp(-(((day - surge).days / 40) ** 2)))
    hidden = data.with_columns(
        result=pl.when((pl.col("date") - surge).dt.total_days().is_between(0, 13).not_()).then("result")
    )
    predicted = smoothed(hidden).filter(pools=0, zone="B")
    assert predicted.height == 2
    assert predicted["estimate"].is_between(0.013, 0.033).all()


@pytest.mark.parametrize(("period", "following"), [("month", "2024-10"), ("year", "2025"), ("isoweek", "2024-W39")])
def test_other_periods_and_a_single_series(period, following):
    found = smoothed(pools(mondays(range(2019, 2025))), by=None, period=period, ahead=1)
    assert (found["period"][-1], found["note"][-1]) == (following, "forecast")
    assert 0 < found["lower"][-1] < found["estimate"][-1] < found["upper"][-1] < 0.1


def test_a_year_with_no_positive():
    found = smoothed(pools(mondays([2022, 2023, 2024]), lambda day: summer(day) * (day.year != 2024)))
    quiet, usual = (row(found, zone="A", period=f"{year}-W33") for year in (2024, 2023))
    assert 0 < quiet["estimate"] < usual["estimate"] / 5
    assert quiet["prob_above_usual"] < 0.05


def test_with_too_few_positives_each_stratum_keeps_its_own_estimate():
    data = pools(mondays([2024]), lambda _: 0.0)
    result = poolwise.estimate(data, **SMOOTH, ahead=1)
    assert "Nothing was smoothed" in result.notices[0]
    found = result.to_polars()
    assert (
        found.filter(pl.col("pools") > 0)["upper"].to_list()
        == poolwise.estimate(data, by="zone", date="date")["upper"].tolist()
    )
    assert (found["prior"].unique().to_list(), found.filter(pools=0)["estimate"].null_count()) == (["default"], 4)


def test_totals_within_a_period_are_smoothed_as_strata_of_their_own():
    data = pools(mondays([2023, 2024]))
    found = smoothed(data, totals=True, ahead=1, bound="upper")
    weekly = found.filter(pl.col("period") != "total", zone="total")
    assert weekly["upper"].to_list() == pytest.approx(
        smoothed(data, by=None, ahead=1, bound="upper")["upper"].to_list()
    )
    assert row(found, zone="total", period="total")["upper"] == poolwise.estimate(data, bound="upper")["upper"][0]
    assert found["lower"].max() == 0


def traps_in_a_town(seed=0):
    random = np.random.default_rng(seed)
    lat, lon = random.uniform(41.7, 42, 60), random.uniform(-87.9, -87.5, 60)
    risk = {f"T{trap:02}": 0.004 * np.exp(10 * (lat[trap] - 41.85)) for trap in range(60)}
    places = pl.DataFrame({"zone": list(risk), "lat": lat, "lon": lon})
    return pools(mondays([2024], [30]), lambda _: 1, each=10, zones=risk).join(places, on="zone")


def test_coordinates_help_and_may_be_blank_or_shared():
    data, options = traps_in_a_town(), {"by": "zone", "prior": "smooth"}
    with_places, without = beside_the_truth(data, **options, lat="lat", lon="lon"), beside_the_truth(data, **options)
    errors = [(each["estimate"] / each["truth"]).log().std() for each in (with_places, without)]
    assert errors[0] < 0.7 * errors[1]
    assert with_places["lat"].to_list() == pytest.approx(data.unique("zone").sort("zone")["lat"].to_list(), abs=1e-6)
    blank = data.with_columns(
        lat=pl.when(pl.col("zone") > "T09").then(pl.col("lat").round(1)), lon=pl.col("lon").round(1)
    )
    found = beside_the_truth(blank, **options, lat="lat", lon="lon")
    assert (found["lat"].null_count(), found["estimate"].null_count()) == (10, 0)
    assert poolwise.estimate(data, prior="smooth", lat="lat", lon="lon").to_polars()["place"].n_unique() == 60


def test_the_vector_index_takes_the_smoothed_rate():
    data, traps = poolwise.example(table="seasons"), poolwise.example(table="season-traps")
    options = {"date": "date", "prior": "smooth", "as_of": "2023-W32", "ahead": 1}
    found = poolwise.vector_index(data, traps=traps, species="species", visit=["trap", "date"], by="zone", **options)
    species = found.to_polars().filter(pl.col("species") != "total").sort("zone", "species", "period")
    rates = poolwise.estimate(data, by=["zone", "species"], **options)
    assert species["rate"].to_list() == pytest.approx(rates["estimate"].tolist())
    assert species["prob_rising"].to_numpy() == pytest.approx(rates["prob_rising"], nan_ok=True)
    assert species["vector_index"].to_numpy() == pytest.approx(
        species["abundance"].to_numpy() * rates["estimate"], nan_ok=True
    )


def test_the_order_of_rows_does_not_matter_and_the_result_travels(tmp_path):
    data = pools(mondays([2023, 2024]))
    result = poolwise.estimate(data, **SMOOTH, ahead=1)
    assert smoothed(data.sample(fraction=1, shuffle=True, seed=1), ahead=1)["upper"].to_numpy() == pytest.approx(
        result["upper"]
    )
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    result.write(tmp_path / "out.html")
    assert "forecast" in (tmp_path / "out.html").read_text()


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("--ahead needs --prior smooth", {"date": "date", "ahead": 1}),
        ("--ahead needs --date", {"by": "zone", "prior": "smooth", "ahead": 1}),
        ("needs strata", {"prior": "smooth"}),
        ("cannot go with --prior smooth", SMOOTH | {"prior_absent": 0.1}),
        ("cannot go with --cluster", SMOOTH | {"cluster": "size"}),
        ("--lat needs --lon", {"lat": "size"}),
    ],
)
def test_refusals(message, options):
    with refused(message):
        poolwise.estimate(pools(mondays([2024])), **options)


def test_other_commands_refuse_it():
    with refused("estimate and vector-index only"):
        poolwise.compare(pools(mondays([2024])), between="zone", prior="smooth")


def test_chicago_from_the_command_line():
    arguments = ["--year", "SEASON YEAR", "--week", "WEEK", "--by", "TRAP", "--lat", "LATITUDE", "--lon", "LONGITUDE"]
    arguments += ["--size", CHICAGO["size"], "--prior", "smooth", "--as-of", "2016-W33", "--format", "csv"]
    rows = csv_rows(cli("estimate", real_file("chicago-portal/wnv.csv"), *arguments).stdout)
    assert max(each["period"] for each in rows) == "2016-W33"
    assert all(0 < float(each["lower"]) < float(each["estimate"]) <= float(each["upper"]) < 1 for each in rows)


def test_the_backtest_scores_what_as_of_would_have_forecast():
    # For pools of one, the mean chance of a positive is the posterior mean.
    singles = pools(mondays([2024], [31]), each=60).with_columns(
        size=pl.lit(1, pl.Int64), result=pl.int_range(240) % 70 == 0
    )
    data = pl.concat([pools(mondays([2022, 2023]) + mondays([2024], [30])), singles])
    found = poolwise.backtest(data, by="zone", date="date", seasons=1, ahead=1).to_polars()
    scored = data.filter(date=dt.date(2024, 7, 29))

    def log_loss(table, period):
        rate = scored.join(table.filter(period=period), on="zone", maintain_order="left")["estimate"].to_numpy()
        chance = (1 - (1 - rate) ** scored["size"].to_numpy()).clip(1e-4, 1 - 1e-4)
        return -np.log(np.where(scored["result"], chance, 1 - chance)).mean()

    last_week = log_loss(poolwise.estimate(data, by="zone", date="date").to_polars(), "2024-W30")
    assert row(found, ahead=1, method="last week")["log_loss"] == pytest.approx(last_week)
    forecast = log_loss(smoothed(data, as_of="2024-W30", ahead=1, estimator="mean"), "2024-W31")
    assert row(found, ahead=1, method="smoothed")["log_loss"] == pytest.approx(forecast, rel=0.005)
    assert row(found, ahead=1, method="smoothed")["pools"] == scored.height


def test_the_backtest_cannot_foresee_noise():
    data = pools(mondays([2023, 2024]), lambda _: 0.01, each=2, zones=dict.fromkeys("ABCDEFGH", 1))
    found = poolwise.backtest(data, by="zone", date="date", seasons=1).to_polars().filter(method="smoothed", ahead=0)
    last = data.filter(pl.col("date").dt.year() == 2024)
    chance = 1 - 0.99 ** last["size"].to_numpy()
    assert found["log_loss"][0] > -np.log(np.where(last["result"], chance, 1 - chance)).mean() - 0.005


def test_the_backtest_says_what_it_found(tmp_path):
    result = poolwise.backtest(pools(mondays([2022, 2023, 2024])), by="zone", date="date", seasons=2)
    assert result.summary.count("beat every rival") == 3
    result.write(tmp_path / "backtest.png")
    with refused("needs each pool's date"):
        poolwise.backtest(pools(mondays([2024])), by="zone")
    with refused("nothing to replay"):
        poolwise.backtest(pools(mondays([2024]), lambda _: 0.0), date="date")
