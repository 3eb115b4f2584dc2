"""`check` reports what the likelihood says of the exponent, and never where its search ended."""

import numpy as np
import pytest
from helpers import first

import poolwise


def test_data_that_cannot_tell():
    result = poolwise.check(positives="0,3", pools="5,10", size="5,6")
    assert [first(result)[name] for name in ("exponent", "lower", "upper")] == [None] * 3
    assert result.summary.startswith("The data cannot tell")
    assert "3.00" not in repr(result)


def test_a_peak_inside_the_range_is_kept_when_its_limits_are_not():
    row = first(poolwise.check(positives=[3, 4], pools=[10, 10], size=[5, 6]))
    assert row["exponent"] == pytest.approx(np.log(np.log(0.6) / np.log(0.7)) / np.log(6 / 5), abs=1e-3)
    assert (row["lower"], row["upper"]) == (None, None)


@pytest.mark.parametrize(("positives", "words"), [([0, 40], "more often"), ([40, 0], "less often")])
def test_a_clear_departure_beyond_the_range_keeps_its_direction(positives, words):
    result = poolwise.check(positives=positives, pools=[50, 50], size=[5, 10])
    assert words in result.summary
    assert first(result)["exponent"] is None
