"""What the page can do. Each task is a command, and the only options that its form may set."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from werkzeug.datastructures import MultiDict

import poolwise
from poolwise.api.options.declaring import options_of
from poolwise.errors import InputError, as_flag

_READING = (
    "sheet size result positives pools pool_id by date period day_first month_first where allow_dependent merge label "
)
_METHOD = "per level sensitivity specificity estimator interval prior "
_DESIGN = " size max_size sensitivity specificity cost_individual cost_pool"
_CLUSTERS = " icc pools_per_cluster cost_cluster"
_ONE_A_LINE = ("where", "merge", "traps_where", "catch_where", "traps_column", "clusters_across")


@dataclass(frozen=True)
class Task:
    """No form may set `data`, `traps` or `config`, which could name a path."""

    command: str
    fields: str

    @property
    def function(self) -> Callable[..., Any]:
        home, _, name = self.command.rpartition(" ")
        return getattr(poolwise.plan if home else poolwise, name.replace("-", "_"))

    def keywords(self, form: MultiDict[str, str]) -> dict[str, Any]:
        """The fields that were filled in, as the flags' own text."""
        form, options, found = _with_composites(form), options_of(self.function), {}
        for name in self.fields.split():
            if name not in options:
                continue
            values = [
                text
                for value in form.getlist(name)
                for text in (value.splitlines() if name in _ONE_A_LINE else [value])
            ]
            if values := [value.strip() for value in values if value.strip()]:
                option = options[name]
                if len(values) > 1 and option.metavar and not option.repeats:
                    raise InputError(f"{as_flag(name)} takes one value. Choose one.", name)
                found[name] = True if option.metavar is None else values if option.repeats else values[0]
        return found


def _with_composites(form: MultiDict[str, str]) -> MultiDict[str, str]:
    """Options that the form asks for in two parts, or in other words."""
    form = MultiDict(form)
    for name in ("size", "pools"):
        if form.get(f"{name}_number", "").strip():
            form[name] = form[f"{name}_number"]
    if form.get("date_order") in ("day_first", "month_first"):
        form[form["date_order"]] = "on"
    if not form.get("date"):
        for name in ("period", "day_first", "month_first"):
            form.poplist(name)
    pairs = zip(form.getlist("word"), form.getlist("meaning"), strict=False)
    form.setlist("label", [f"{word}={meaning}" for word, meaning in pairs if meaning])
    return form


FILE_TASKS = {
    "estimate": Task("estimate", _READING + _METHOD + "threshold cluster clusters_across totals history"),
    "compare": Task("compare", _READING + _METHOD + "between reference"),
    "vector-index": Task(
        "vector-index",
        _READING
        + _METHOD
        + "threshold totals history species catch visit nights trap_count traps_sheet traps_where traps_column "
        + "catch_where repeats",
    ),
}
CALCULATOR = Task("estimate", "positives pools size threshold " + _METHOD)
PLANS = {
    "precision": Task("plan precision", "prevalence width pools budget level" + _DESIGN + _CLUSTERS),
    "detect": Task("plan detect", "prevalence confidence pools population" + _DESIGN + _CLUSTERS),
    "accept": Task("plan accept", "good bad producer_risk consumer_risk" + _DESIGN),
}
