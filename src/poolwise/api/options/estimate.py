"""The options of `estimate`, with clusters or without."""

from poolwise.api.options.assay import AssayColumnOptions
from poolwise.api.options.clusters import ClusterModelOptions, ClusterOptions
from poolwise.api.options.method import (
    AbsenceOption,
    EstimatorsOption,
    LikeOption,
    MethodOptions,
    PerOption,
    ThresholdOption,
)
from poolwise.api.options.protocols import MixedPoolOptions, ShowOption
from poolwise.api.options.smoothing import ForecastOption, MapOptions
from poolwise.api.options.source import ConfigOption
from poolwise.api.options.strata import RollupOptions, SurveyOptions, WeightOption


class EstimateOptions(
    SurveyOptions,
    RollupOptions,
    WeightOption,
    EstimatorsOption,
    MethodOptions,
    AbsenceOption,
    AssayColumnOptions,
    PerOption,
    ThresholdOption,
    LikeOption,
    MapOptions,
    ForecastOption,
    MixedPoolOptions,
    ShowOption,
    ClusterOptions,
    ClusterModelOptions,
    ConfigOption,
):
    @property
    def threshold_in_units(self) -> float | None:
        return self.threshold.in_units(self.per) if self.threshold else None
