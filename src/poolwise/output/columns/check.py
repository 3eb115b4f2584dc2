"""The table of `check`: a row for each class of pool sizes."""

import numpy as np

from poolwise.inference.dispersion import Dispersion
from poolwise.inference.size_check import SizeCheck
from poolwise.inference.size_classes import size_classes
from poolwise.output.roles import Role
from poolwise.output.table import ResultTable, constant


def check_table(found: SizeCheck, dispersion: Dispersion | None, level: float) -> ResultTable:
    classes = size_classes(found.counts, found.expected)
    test = {
        "exponent": found.exponent,
        "lower": found.lower,
        "upper": found.upper,
        "p_value": found.p_value,
        "level": level,
    }
    if dispersion:
        test |= {"dispersion": dispersion.ratio, "dispersion_p_value": dispersion.p_value}
    columns = {
        "size": classes.size,
        "pools": classes.pools.astype(np.int64),
        "positives": classes.positives.astype(np.int64),
        "expected": classes.expected,
        **{name: constant(value, len(classes.size)) for name, value in test.items()},
    }
    return ResultTable(columns, {"pools": Role.COUNT, "positives": Role.COUNT, **dict.fromkeys(test, Role.SETTING)})
