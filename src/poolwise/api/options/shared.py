"""The options that several commands share, each declared once for Python, the command line and the page."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from poolwise.api.options import parsing as parse
from poolwise.api.options.estimators import ESTIMATORS
from poolwise.api.registry import Option
from poolwise.errors import MAX_POOLS
from poolwise.inference.strata import priors
from poolwise.inference.strata.intervals import INTERVALS
from poolwise.inference.strata.presets import PRESETS

ESTIMATOR_NAMES, INTERVAL_NAMES = tuple(ESTIMATORS), tuple(INTERVALS)

Text: TypeAlias = str | None
Number: TypeAlias = float | str | None
Numbers: TypeAlias = float | str | Sequence[float] | None
Names: TypeAlias = str | Sequence[str] | None
Pairs: TypeAlias = str | Sequence[str] | Mapping[str, Any] | None

Config = Annotated[
    str | os.PathLike[str] | None, Option(parse.anything, "FILE.toml", "Options to use where none is given here.")
]

# Reading
Data = Annotated[Any, Option(parse.anything, "FILE", "CSV, TSV, xlsx, xls, ods or Parquet; - is standard input.")]
Size = Annotated[
    Numbers,
    Option(parse.column_or(parse.size), "COL|N", "Individuals in a pool: a column (default: size) or a number."),
]
ResultColumn = Annotated[Text, Option(parse.name, "COL", "The column of results, one pool a row (default: result).")]
Positives = Annotated[Numbers, Option(parse.column_or(parse.count), "COL|N", "Positive pools, in place of --result.")]
Pools = Annotated[Numbers, Option(parse.column_or(parse.count), "COL|N", "Pools tested, with --positives.")]
PoolId = Annotated[
    Names, Option(parse.name, "COL", "Rows that share this id are one pool; several columns make one id.", True)
]
AllowDependent = Annotated[
    Names, Option(parse.name, "COL", "Filter or group by this column although it follows the result.", True)
]
Label = Annotated[
    Pairs, Option(parse.result_word, "WORD=MEANING", "Read a result word as positive, negative or skip.", True)
]
Where = Annotated[Pairs, Option(parse.row_filter, "COL=A,B", "Keep only these rows; COL!=A drops rows.", True)]
SheetName = Annotated[
    str | int | None, Option(parse.name, "NAME", "A workbook's sheet (default: the first with the named columns).")
]
Encoding = Annotated[Text, Option(parse.name, "NAME", "A text file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]
Sensitivity = Annotated[
    Numbers, Option(parse.column_or(parse.accuracy), "COL|P", "The chance that an infected pool tests positive.")
]
Specificity = Annotated[
    Numbers, Option(parse.column_or(parse.accuracy), "COL|P", "The chance that a clean pool tests negative.")
]

# Strata
By = Annotated[Names, Option(parse.name, "COL", "A column whose labels make the strata.", True)]
Date = Annotated[Text, Option(parse.name, "COL", "A column of dates, which adds the stratum column period.")]
Period = Annotated[
    Text,
    Option(
        parse.one_of(("epiweek", "isoweek", "month", "year")), "NAME", "epiweek (the default), isoweek, month or year."
    ),
]
DayFirst = Annotated[bool, Option(parse.switch, None, "03/04/2025 is the 3rd of April.")]
MonthFirst = Annotated[bool, Option(parse.switch, None, "03/04/2025 is March the 4th.")]
MergeLabels = Annotated[
    Pairs, Option(parse.merge, "NEW=OLD,OLD", "Give several labels one name; COL:NEW=... names the column.", True)
]
Totals = Annotated[bool, Option(parse.switch, None, "Add roll-ups over the strata, estimated from their pools.")]
History = Annotated[
    int | None, Option(parse.whole(1, 200), "N", "Add the same period's mean over the previous N years.")
]

# Estimating
Estimators = Annotated[
    Names,
    Option(
        parse.listed(parse.one_of(ESTIMATORS)),
        "NAME,...",
        f"{', '.join(ESTIMATORS)}. Default: mode, or mean with a prior.",
    ),
]
Estimator = Annotated[
    Text, Option(parse.one_of(ESTIMATORS), "NAME", f"{', '.join(ESTIMATORS)}. Default: mode, or mean with a prior.")
]
Interval = Annotated[
    Text,
    Option(
        parse.one_of(INTERVALS),
        "NAME",
        f"{', '.join(INTERVALS)}. Default: guarded; hpd with a prior; skew-score with a classical estimator.",
    ),
]
Prior = Annotated[
    str | priors.Prior | None, Option(parse.prior, "PRIOR", "beta:A,B or pool-beta:A,B[,SIZE] or jeffreys or learn.")
]
PriorAbsent = Annotated[
    Number, Option(parse.within(0, 1, "[)"), "P", "The prior chance that the prevalence is exactly 0.")
]
Level = Annotated[float | str, Option(parse.level, "P", "The interval's level.")]
Bound = Annotated[
    str, Option(parse.one_of(("both", "upper", "lower")), "SIDE", "both, or a one-sided upper or lower bound.")
]
Per = Annotated[float | str, Option(parse.positive, "N", "Give prevalences per N individuals.")]
Threshold = Annotated[
    Number, Option(parse.threshold, "T", "Add a verdict against T, in the units of --per or as 0.05%.")
]
Like = Annotated[Text, Option(parse.one_of(PRESETS), "TOOL", f"Another tool's defaults: {', '.join(PRESETS)}.")]

# Designs
PoolCount = Annotated[int | None, Option(parse.whole(1, MAX_POOLS), "N", "The number of pools.")]
PoolSize = Annotated[int | None, Option(parse.size, "N", "Individuals in a pool.")]
Prevalence = Annotated[Number, Option(parse.prevalence, "P", "The true prevalence, as 0.01 or 1%.")]
PrevalenceRange = Annotated[
    Numbers, Option(parse.prevalence_range, "P|LOW..HIGH", "The likely prevalence, or a range of them.")
]
TestSensitivity = Annotated[
    float | str, Option(parse.accuracy, "P", "The chance that an infected pool tests positive.")
]
TestSpecificity = Annotated[float | str, Option(parse.accuracy, "P", "The chance that a clean pool tests negative.")]
Seed = Annotated[int | None, Option(parse.whole(0, 2**53), "N", "The seed of the random numbers (default: 0).")]
Simulate = Annotated[int | None, Option(parse.whole(2, 10**7), "N", "Simulate N surveys in place of the exact sums.")]
