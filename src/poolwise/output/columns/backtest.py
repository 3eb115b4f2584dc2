"""The tables of `backtest`."""

from collections.abc import Sequence

import numpy as np

from poolwise.inference.smoothing.backtest import Predictor, Trial
from poolwise.output.narrative.backtest import predictor_name
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable

_ROLES = {"ahead": Role.STRATUM, "method": Role.STRATUM, "pools": Role.COUNT, "positives": Role.COUNT}


def backtest_table(trials: Sequence[Trial], unit: str) -> ResultTable:
    rows = [(trial, predictor) for trial in trials for predictor in trial.chances]
    columns = {
        "ahead": np.array([trial.ahead for trial, _ in rows]),
        "method": np.array([predictor_name(predictor, unit) for _, predictor in rows], dtype=object),
        "pools": np.array([trial.pools.weight.sum() for trial, _ in rows], dtype=np.int64),
        "positives": np.array([trial.pools.weight @ trial.pools.single.positives for trial, _ in rows], dtype=np.int64),
        "expected": np.array([trial.expected_positives(predictor) for trial, predictor in rows]),
        "log_loss": np.array([trial.log_loss(predictor) for trial, predictor in rows]),
        "brier": np.array([trial.brier_score(predictor) for trial, predictor in rows]),
        "calibration_error": np.array([trial.calibration_error(predictor) for trial, predictor in rows]),
    }
    return ResultTable(columns, _ROLES)


def calibration_table(trials: Sequence[Trial]) -> ResultTable:
    groups = [trial.calibration(Predictor.SMOOTHED) for trial in trials]
    pools, chance, share = np.hstack(groups)
    ahead = np.repeat([trial.ahead for trial in trials], [group.shape[1] for group in groups])
    return ResultTable(
        {"ahead": ahead, "pools": pools.astype(np.int64), "mean_chance": chance, "share_positive": share}, _ROLES
    )
