"""Options that a first look at the tables suggests, for an interface to show and its user to confirm."""

from collections.abc import Mapping
from typing import Any

from poolwise.api.config.layers import overlaid
from poolwise.api.options.declaring import Declared
from poolwise.api.preview import Preview
from poolwise.tables.parsing import cells

# These commands follow areas through time, so their strata can be suggested. Elsewhere strata are the question.
_OVER_TIME = ("report", "backtest")


def _of_pools(pools: Mapping[str, str]) -> dict[str, Any]:
    is_counted = "positives" in pools and "pools" in pools
    kinds = ("size", "positives", "pools") if is_counted else ("size", "result")
    return {kind: pools.get(kind) for kind in kinds}


def _of_time_and_place(pools: Mapping[str, str], traps: Mapping[str, str] | None) -> dict[str, Any]:
    """A programme's own weeks come before dates, which may be those of the test."""
    shared = {kind: title for kind, title in pools.items() if traps is None or kind in traps}
    kinds = ["year", "week"] if "year" in shared and "week" in shared else ["date"]
    found = {kind: shared.get(kind) for kind in kinds} | {"by": shared.get("area")}
    if "lat" in pools and "lon" in pools:
        found |= {"lat": pools["lat"], "lon": pools["lon"]}
    return found


def _catch_columns(pools: Preview, traps: Preview) -> Any:
    """One column, or where the trap table names no species, a column for each that a heading holds."""
    species = pools.labels(pools.likely["species"]) if "species" in pools.likely else None
    if not species or "species" in traps.likely:
        return traps.likely.get("catch")
    headed = {label: [t for t in traps.columns if cells.key(label) in cells.key(t)] for label in species if label}
    return [(label, titles[0]) for label, titles in headed.items() if len(titles) == 1] or traps.likely.get("catch")


def _females(traps: Preview) -> list[tuple[str, list[str]]]:
    """Only they bite, so only they count in a vector index."""
    labels = (traps.labels(traps.likely["sex"]) if "sex" in traps.likely else None) or []
    females = [label for label in labels if cells.key(label) == "f" or cells.key(label).startswith("female")]
    return [(traps.likely["sex"], females)] if 0 < len(females) < len(labels) else []


def _of_traps(pools: Preview, traps: Preview) -> dict[str, Any]:
    kinds = ["collection"] if "collection" in traps.likely else ["trap", "date"]
    return {
        "visit": [traps.likely[kind] for kind in kinds if kind in traps.likely],
        "species": pools.likely.get("species"),
        "catch": _catch_columns(pools, traps),
        "catch_where": _females(traps),
        **{kind: traps.likely.get(kind) for kind in ("nights", "trap_count")},
    }


def _choice_of_target(pools: Preview, given: Mapping[str, Any]) -> list[tuple[str, list[str]]]:
    """A filter with nothing ticked, which has to be filled in or removed: viruses are not to be added up unasked."""
    target = pools.likely.get("target")
    if not target or len(pools.labels(target) or []) < 2:
        return []
    is_in_use = any(target in (value if isinstance(value, list) else [value]) for value in given.values())
    return [] if is_in_use else [(target, [])]


def _renamed(chosen: Mapping[str, Any], pools: Preview, traps: Preview) -> list[tuple[str, str]]:
    """The pool table's columns that are in use, and that the trap table has under another name."""
    values = (chosen.get(name) for name in ("by", "date", "year", "week", "species", "trap"))
    in_use = [title for value in values for title in (value if isinstance(value, list) else [value])]
    both = ((title, traps.likely.get(kind)) for kind, title in pools.likely.items())
    return [(ours, theirs) for ours, theirs in both if theirs and ours in in_use and not traps.named(ours)]


def suggested(
    command: str, declared: Declared, given: Mapping[str, Any], previews: Mapping[str, Preview]
) -> dict[str, Any]:
    """For the options that are not `given`, and that nothing given rules out."""
    pools, traps = previews.get("data"), previews.get("traps")
    found: dict[str, Any] = {}
    if pools:
        found |= _of_pools(pools.likely) | {"where": _choice_of_target(pools, given)}
        if "join" in previews:
            shared = [title for title in pools.columns if previews["join"].named(title)]
            found["on"] = shared if len(shared) == 1 else None
        if command in _OVER_TIME:
            found |= _of_time_and_place(pools.likely, traps.likely if traps else None)
        if command == "report":
            found["trap"] = pools.likely.get("trap")
        if traps:
            found |= _of_traps(pools, traps)
            found["traps_column"] = _renamed({**found, **given}, pools, traps)
    if "risks" in previews:
        found["risk_column"] = previews["risks"].likely.get("risk")
    found = {name: value for name, value in found.items() if value and name in declared}
    return {name: value for name, value in overlaid(found, dict(given), command).items() if name not in given}
