"""The table of `compare`: a row for each pair of groups."""

from typing import Any

from numpy.typing import NDArray

from poolwise.inference.compare.groups import Comparison
from poolwise.inference.strata.method import Method
from poolwise.model.counts import Counts
from poolwise.output.columns.estimate import SETTING_ROLES, settings_columns
from poolwise.output.narrative.compare import pair_notes
from poolwise.output.narrative.methods import axis_name
from poolwise.output.roles import Meaning, Role, Roles, estimate_roles
from poolwise.output.table import ResultTable

_TEST = ("lr_statistic", "lr_df", "lr_p_value")


def comparison_table(found: Comparison, names: NDArray[Any], method: Method, counts: Counts, per: float) -> ResultTable:
    """`names` has each group's label."""
    pairing = {} if found.correlations is None else {"correlation": found.correlations}
    columns = {
        "first": names[found.first],
        "second": names[found.second],
        "first_estimate": found.first_estimate * per,
        "second_estimate": found.second_estimate * per,
        "difference": found.difference * per,
        "lower": found.difference_limits[0] * per,
        "upper": found.difference_limits[1] * per,
        "ratio": found.ratio,
        "ratio_lower": found.ratio_limits[0],
        "ratio_upper": found.ratio_limits[1],
        "prob_greater": found.prob_greater,
        **dict(zip(_TEST, found.homogeneity, strict=True)),
        **pairing,
        "note": pair_notes(found, method, counts),
        **settings_columns(method, per, len(found.first)),
    }
    roles: Roles = {
        **dict.fromkeys(("first", "second"), Role.STRATUM),
        **dict.fromkeys(("first_estimate", "second_estimate"), Meaning(Role.VALUE, axis_name(per))),
        **estimate_roles("difference", unit=axis_name(per)),
        **estimate_roles("ratio", "ratio_lower", "ratio_upper"),
        "note": Role.NOTE,
        **dict.fromkeys((*_TEST, *pairing), Role.SETTING),
        **SETTING_ROLES,
    }
    return ResultTable(columns, roles)
