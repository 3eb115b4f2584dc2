"""Write the example tables that ship with poolwise. All of their data is made up here, from one seed."""

import csv
from datetime import date, timedelta
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent.parent / "src" / "poolwise" / "examples"
ZONES = {"East": 1.6, "North": 0.5, "South": 1.0}
SPECIES = {"pipiens": 14, "tarsalis": 30}


def write(name, header, rows):
    with (FOLDER / name).open("w", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def mosquito_seasons(random):
    pools, traps = [], []
    for start, severity in ((date(2024, 6, 18), 0.7), (date(2025, 6, 17), 1.3)):
        for week in range(12):
            day = start + timedelta(weeks=week)
            for zone, risk in ZONES.items():
                prevalence = 0.012 * severity * risk * np.exp(-(((week - 7.5) / 3) ** 2))
                for number in range(1, 6):
                    for species, usual in SPECIES.items():
                        mean = usual * (0.5 + np.exp(-(((week - 5) / 4) ** 2)))
                        catch = random.negative_binomial(2, 2 / (2 + mean))
                        visit = [day, zone, f"{zone[0]}{number}", species]
                        traps.append([*visit, catch])
                        for size in [50] * (catch // 50) + [catch % 50] * bool(catch % 50):
                            positive = random.binomial(size, prevalence) > 0
                            pools.append([*visit, size, "positive" if positive else "negative"])
    pools[-1][-1] = pools[-2][-1] = "pending"
    write("pools.csv", ["date", "zone", "trap", "species", "size", "result"], pools)
    write("traps.csv", ["date", "zone", "trap", "species", "catch"], traps)


def village_survey(random):
    rows = []
    for village in range(24):
        region, rain = ("coast", "hills")[village % 2], round(random.gamma(9, 12))
        logit = -4.6 - 0.7 * (region == "hills") + 0.008 * (rain - 100) + random.normal(0, 0.6)
        for site in range(1, 4):
            prevalence = 1 / (1 + np.exp(-logit - random.normal(0, 0.3)))
            for size in random.choice([10, 25, 25], 6):
                rows.append(
                    [region, f"V{village + 1:02}", site, rain, size, int(random.binomial(size, prevalence) > 0)]
                )
    write("survey.csv", ["region", "village", "site", "rain", "size", "result"], rows)


def programme(random):
    """Five seasons at 20 traps in a made-up town. The last is under way, and has a hot spot in the south-east."""
    north, east = random.uniform(-1, 1, (2, 20))
    north, east = np.abs(north) * np.repeat([1, 1, -1, -1], 5), np.abs(east) * np.repeat([1, -1, 1, -1], 5)
    zones = np.repeat(["NE", "NW", "SE", "SW"], 5)
    lasting_risk = np.exp(0.4 * east - 0.3 * north + random.normal(0, 0.15, 20))
    hot_spot = 1 + 2 * np.exp(-((north + 0.5) ** 2 + (east - 0.5) ** 2) / 0.25)
    pools, traps = [], []
    for year, severity in zip(range(2021, 2026), (1.2, 0.6, 1.5, 0.7, 1.3), strict=True):
        peak = random.normal(33.5, 1)
        for week in range(24, 34 if year == 2025 else 38):
            day = date.fromisocalendar(year, week, 2)
            risk = 0.007 * severity * np.exp(-(((week - peak) / 4.5) ** 2)) * lasting_risk
            for trap, prevalence in enumerate(risk * hot_spot if year == 2025 else risk):
                for species, usual in SPECIES.items():
                    mean = usual * (0.5 + 1.5 * np.exp(-(((week - 30) / 5) ** 2)))
                    catch = random.negative_binomial(2, 2 / (2 + mean))
                    visit = [day, zones[trap], f"T{trap + 1:02}", species]
                    traps.append([*visit, catch])
                    place = [round(40 + 0.05 * north[trap], 4), round(-100 + 0.07 * east[trap], 4)]
                    for size in [50] * (catch // 50) + [catch % 50] * bool(catch % 50):
                        positive = random.binomial(size, prevalence) > 0
                        pools.append([*visit, *place, size, "positive" if positive else "negative"])
    write("seasons.csv", ["date", "zone", "trap", "species", "lat", "lon", "size", "result"], pools)
    write("season-traps.csv", ["date", "zone", "trap", "species", "catch"], traps)


def herds(random):
    """Pools of 6 of one herd. A positive pool is halved, and the animals of a positive half are tested alone."""
    rows = []

    def run(name, herd, animals, infected):
        positive = random.random() < (0.94 if infected.any() else 0.01)
        rows.extend([name, animal, herd, "positive" if positive else "negative"] for animal in animals)
        return positive

    for herd, prevalence in (("east", 0.09), ("west", 0.03)):
        for pool in range(20):
            name, infected = f"{herd[0].upper()}{pool + 1}", random.random(6) < prevalence
            animals = np.array([f"{herd[0]}{6 * pool + number:03}" for number in range(1, 7)])
            if not run(name, herd, animals, infected):
                continue
            for letter, half in zip("ab", np.arange(6).reshape(2, 3), strict=True):
                if run(name + letter, herd, animals[half], infected[half]):
                    for animal in half:
                        run(f"S-{animals[animal]}", herd, [animals[animal]], infected[animal])
    write("retests.csv", ["test", "animal", "herd", "result"], rows)


def mixed_ages(random):
    """Pools of 10, filled with calves and cows as they came."""
    rows = []
    for pool in range(1, 81):
        calves = random.binomial(10, random.beta(0.7, 0.7))
        positive = random.binomial(calves, 0.08) + random.binomial(10 - calves, 0.015) > 0
        parts = (("calf", calves), ("cow", 10 - calves))
        rows += [[pool, age, count, "positive" if positive else "negative"] for age, count in parts if count]
    write("mixed.csv", ["pool", "age", "animals", "result"], rows)


if __name__ == "__main__":
    generator = np.random.default_rng(2012)
    mosquito_seasons(generator)
    village_survey(generator)
    programme(generator)
    herds(generator)
    mixed_ages(generator)
