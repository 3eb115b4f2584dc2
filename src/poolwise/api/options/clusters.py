"""Surveys whose pools come in clusters."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options, Repeated, Side, Switch
from poolwise.api.options.inputs import Names, Numbers, Pairs
from poolwise.errors import mention

MAX_LEVELS = 3
_WITH_CLUSTER = f"With {mention('cluster')},"
_STUDENT = parse.listed(parse.within(-100, 1000))


class ClusterOptions(Options, section="Clustered survey"):
    cluster: Repeated[Names, str] = Repeated(
        parse.name, "COL", "Clusters", "A column of clusters, outermost first; up to three levels.",
        needs=("data",), column_of="data", levels=MAX_LEVELS, divides=True,
    )  # fmt: skip
    clusters_across: Repeated[Pairs, tuple[str, bool]] = Repeated(
        parse.sameness, "COL=same|different", "Clusters with one name in several strata",
        "For totals or comparisons: whether clusters of one name are the same across this column's strata.",
        needs=("cluster",), choices={"same": "are the same clusters", "different": "are different clusters"},
        sides=(Side("Column", "data"), Side("Clusters of one name")),
    )  # fmt: skip


class ClusterModelOptions(Options, section="Clustered survey"):
    per_cluster: Switch = Switch(
        "Each cluster's estimate",
        f"{_WITH_CLUSTER} add each cluster's own shrunken estimate, at every level.",
        needs=("cluster",),
    )
    cluster_level: Option[str, str | None] = Option(
        parse.name, "COL", "Only for the clusters of", f"With {mention('per_cluster')}, show this level alone.",
        needs=("per_cluster",), column_of="data",
    )  # fmt: skip
    intercept_prior: Option[Numbers, tuple[float, ...] | None] = Option(
        _STUDENT, "DF,MEAN,SCALE", "Prior on the intercept",
        f"{_WITH_CLUSTER} a t prior on the typical cluster's logit, in place of the usual prior on the mean "
        "prevalence.",
        needs=("cluster",),
    )  # fmt: skip
    sd_prior: Option[Numbers, tuple[float, ...] | None] = Option(
        _STUDENT, "DF,MEAN,SCALE", "Prior on the SD",
        f"{_WITH_CLUSTER} a half-t prior on the total SD of the logit (default: nearly flat up to 2).",
        needs=("cluster",),
    )  # fmt: skip
