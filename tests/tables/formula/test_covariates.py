"""How columns become covariates, and which rows get predictions."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import close
from reading_tools import advised, refusal

import poolwise

RNG = np.random.default_rng(1)
FRAME = pd.DataFrame(
    {
        "size": 5,
        "result": RNG.integers(0, 2, 240),
        "rain": RNG.uniform(0, 200, 240),
        "dose": ["low", "high"] * 120,
        "zone": np.repeat(["coast", "hill"], 120),
        "species": ["a", "b", "c"] * 80,
        "day": ["2025-07-14", "2025-07-21", "2025-07-28"] * 80,
    }
)


def terms(data, formula):
    return poolwise.regress(data, formula=formula)["term"].tolist()


def test_an_ordered_column_keeps_its_baseline():
    ordered = FRAME.astype({"dose": pd.CategoricalDtype(["low", "high"], ordered=True)})
    enum = pl.DataFrame(FRAME.to_dict("list")).cast({"dose": pl.Enum(["low", "high"])})
    assert terms(ordered, "result ~ dose") == terms(enum, "result ~ dose") == ["(Intercept)", "dose[high]"]


def test_a_date_is_no_factor_unasked():
    for data in (FRAME, FRAME.assign(day=pd.to_datetime(FRAME["day"]))):
        assert "C(`day`)" in refusal(terms, data, "result ~ day")
        assert len(terms(data, "result ~ C(`day`)")) == 3


@pytest.mark.parametrize("formula", ["zone:species", "0 + zone:species", "zone + zone:species", "zone * species"])
def test_an_interaction_fits_each_cell_its_own_prevalence(formula):
    fit = poolwise.regress(FRAME, formula=f"result ~ {formula}")
    share = FRAME.groupby(["zone", "species"], as_index=False)["result"].mean()
    assert len(fit) == 6
    assert fit.predict(share)["estimate"] == close(1 - (1 - share["result"].to_numpy()) ** (1 / 5), 1e-6)


def test_levels_that_differ_in_case_are_pointed_out():
    fit = poolwise.regress(FRAME.replace({"hill": "Coast"}), formula="result ~ zone")
    assert "differ only in case" in fit.notices[0]


def test_the_advice_on_missing_covariates_works():
    data = FRAME.assign(zone=["", "n/a", "NA", "na", *FRAME["zone"][4:]])
    (rule,) = advised(refusal(terms, data, "result ~ zone"), "--where")
    assert poolwise.regress(data, formula="result ~ zone", where=rule).accounts[0].used == 236


def test_no_row_to_predict_is_lost():
    fit = poolwise.regress(FRAME, formula="result ~ rain")
    for data in ({"rain": [50, None, 150]}, pd.DataFrame({"rain": [50, 150, None]}), io.BytesIO(b"rain\n50\n\n150\n")):
        assert refusal(fit.predict, data).endswith("is a missing covariate. Fill it in.")
    found = fit.predict({"town": ["Y", "X", "Total"], "rain": [50, 100, 150]})
    assert (found["town"].tolist(), found["rain"].tolist()) == (["Y", "X", "Total"], [50, 100, 150])
