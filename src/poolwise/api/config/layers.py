"""How one layer of options, such as the flags, lies over another, such as a config file's table."""

from collections.abc import Callable
from typing import Any, TypeAlias

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import is_set
from poolwise.api.options.estimators import CLASSICAL
from poolwise.tables.parsing import cells

Layer: TypeAlias = dict[str, Any]
Names: TypeAlias = tuple[str, ...]

FILTERS = ("where", "traps_where", "catch_where")

# Ways of saying one thing, by command. An option of one way displaces a lower layer's options of the others.
_ALTERNATIVES: dict[str, list[list[Names]]] = {
    "precision": [
        [("margin",), ("relative_margin",), ("width",), ("mse",), ("pools",), ("budget",)],
        [("pools",), ("budget",), ("clusters",)],
        [("margin", "relative_margin", "width", "mse"), ("criterion",)],
    ],
    "detect": [[("confidence",), ("pools",)], [("pools",), ("clusters",)]],
    "power": [[("threshold",), ("versus",)], [("pools",), ("power",)], [("pools",), ("clusters",)]],
    "prior": [[("guess", "at_most", "confidence"), ("prevalence", "pools", "size", "alpha", "prior", "estimator")]],
    "accept": [[("accept",), ("producer_risk", "consumer_risk", "max_size")]],
    "screen": [
        [("prevalence", "protocol", "size"), ("risks",)],
        [("protocol",), ("scheme", "size", "max_size", "min_sensitivity")],
        [("stage_sensitivity",), ("sensitivity",)],
        [("stage_specificity",), ("specificity",)],
    ],
    "risk": [[("design",), ("pools", "size")]],
    "regress": [[("against",), ("predict",), ("curve",), ("show",)]],
}
_ALTERNATIVES_EVERYWHERE: list[list[Names]] = [
    [("day_first",), ("month_first",)],
    [("date",), ("year", "week")],
    [("output",), ("format",)],
    [("pools_per_cluster",), ("max_pools_per_cluster",)],
    [
        ("result", "pool_id", "test_id", "individual_id", "retest", "positive_for", "ct_max"),
        ("positives", "pools", "individuals"),
    ],
    [("size",), ("individuals",)],
    [("pool_id",), ("test_id", "individual_id")],
]
# These hold one way only: a flag never switches off the clustering that a file asks for.
_DISPLACES: dict[str, Names] = {
    "like": ("estimator", "interval", "prior"),
    "cluster": ("estimator", "interval", "prior", "prior_absent", "ahead", "lat", "lon"),
    "positives": ("label",),
    "size": ("max_size",),
    "icc": ("pools",),
    "guess": ("sensitivity", "specificity", "dilution"),
}


def _left_side(entry: Any) -> str:
    return str(entry[0]) if isinstance(entry, tuple) and entry else str(entry).partition("=")[0]


def _same_column(one: Any, other: Any) -> bool:
    return cells.key(_left_side(one)) == cells.key(_left_side(other))


def _same_choice(one: Any, other: Any) -> bool:
    """Filters on one column are, but for a bound beside the opposite bound or beside labels to drop."""
    first, second = parse.row_filter(one), parse.row_filter(other)
    if cells.key(first.column) != cells.key(second.column):
        return False
    if first.bound and second.bound:
        return first.bound.is_lower == second.bound.is_lower
    if first.bound or second.bound:
        return not (first.negated or second.negated)
    return True


def _same_word(one: Any, other: Any) -> bool:
    return parse.result_word(one)[0] == parse.result_word(other)[0]


def _same_labels(one: Any, other: Any) -> bool:
    """Whether two merges make the same label, or take the same one, in what may be the same column."""
    first, second = parse.merge(one), parse.merge(other)
    if first.column and second.column and cells.key(first.column) != cells.key(second.column):
        return False
    taken_by_both = set(map(cells.key, first.old)) & set(map(cells.key, second.old))
    return cells.key(first.new) == cells.key(second.new) or bool(taken_by_both)


# Options whose entries add up, each with the test of whether two entries are about one thing.
_ADD_UP: dict[str, Callable[[Any, Any], bool]] = {
    **dict.fromkeys(FILTERS, _same_choice),
    **dict.fromkeys(("traps_column", "clusters_across"), _same_column),
    "label": _same_word,
    "merge": _same_labels,
}


def _added(lower: Any, upper: Any, same_subject: Callable[[Any, Any], bool]) -> list[Any]:
    old, new = parse.entries_of(lower), parse.entries_of(upper)
    try:
        return [entry for entry in old if not any(same_subject(entry, other) for other in new)] + new
    except (ValueError, TypeError):
        # An entry is malformed. The option's own check will say which.
        return old + new


def _displaced_by(name: str, command: str) -> set[str]:
    displaced = set(_DISPLACES.get(name, ())) - ({"prior"} if command == "regress" else set())
    for ways in _ALTERNATIVES_EVERYWHERE + _ALTERNATIVES.get(command, []):
        if any(name in way for way in ways):
            displaced.update(other for way in ways if name not in way for other in way)
    return displaced


def _leaves_a_prior_idle(options: Layer) -> bool:
    """Classical estimators, with their usual interval, have no use for a prior."""
    if "estimator" not in options or options.keys() & {"interval", "like"}:
        return False
    try:
        return bool(parse.listed(parse.one_of(CLASSICAL))(options["estimator"]))
    except (ValueError, TypeError):
        return False


def overlaid(lower: Layer, upper: Layer, command: str) -> Layer:
    """Both layers' options. The upper wins where they set the same thing; an empty list there clears the lower's.

    >>> overlaid({"where": ["method=L", "week=32"], "month_first": True}, {"where": "week=33", "day_first": True}, "")
    {'where': ['method=L', 'week=33'], 'day_first': True}
    """
    displaced = {other for name, value in upper.items() if is_set(value) for other in _displaced_by(name, command)}
    if "prior" in lower | upper and _leaves_a_prior_idle(lower | upper):
        if "estimator" in upper:
            displaced.add("prior")
        elif "prior" in upper:
            displaced.add("estimator")
    merged = {name: value for name, value in lower.items() if name not in displaced}
    for name, value in upper.items():
        if name in _ADD_UP and name in merged and is_set(value):
            value = _added(merged[name], value, _ADD_UP[name])
        merged[name] = value
    return merged
