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


if __name__ == "__main__":
    generator = np.random.default_rng(2012)
    mosquito_seasons(generator)
    village_survey(generator)
