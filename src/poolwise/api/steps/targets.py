"""Several targets, as the options name them. Their pools are the same ones, so nothing may add them up."""

from collections.abc import Sequence
from enum import Enum, auto

from poolwise.api.options.source import SourceOptions
from poolwise.api.options.strata import SurveyOptions
from poolwise.errors import InputError, listed, mention, quoted
from poolwise.tables.parsing import cells, headings
from poolwise.tables.parsing.column import Column
from poolwise.tables.parsing.periods import PERIOD
from poolwise.tables.pools.layout import TARGET, Targets
from poolwise.tables.strata.strata import Strata


class Totals(Enum):
    """A value of `totals` for a command that runs another, and shows no total over time."""

    WITHIN_PERIODS = auto()


def _means_the_targets(name: str, source: SourceOptions) -> bool:
    return cells.key(name) in (TARGET, cells.key(source.positive_for or TARGET))


def targets_of(source: SourceOptions, dividers: Sequence[str]) -> Targets | None:
    """`dividers` are the strata or covariates that the user named. One of them may be the targets."""
    if len(source.result) < 2 and not source.positive_for:
        return None
    if len(set(map(cells.key, source.result))) < len(source.result):
        source.refuse(SourceOptions.result, reason="names a column twice", remedy="Name each once.")
    if len(source.result) > 1:
        reason = f"goes with one {mention('result')} only"
        source.refuse(SourceOptions.positive_for, reason=reason, remedy="Give the targets in one of the two ways.")
    names = [name for name in dividers if _means_the_targets(name, source)]
    filters = tuple(rule for rule in source.where if _means_the_targets(rule.column, source))
    called_target = TARGET in map(cells.key, [*names, *(rule.column for rule in filters)])
    return Targets(names[0] if names else TARGET, filters, called_target)


def check_not_the_targets(source: SourceOptions, option: str, names: Sequence[str]) -> None:
    if targets_of(source, ()) and (found := [name for name in names if _means_the_targets(name, source)]):
        cause = f"{mention(option)} cannot be {quoted(found[0])}, which stands for the targets."
        raise InputError(cause, option, "Name another column.")


def target_name(options: SurveyOptions) -> str | None:
    """The stratum column of targets: the one that the options make, or the table's own if it has a row for each."""
    if targets := targets_of(options, options.by):
        return targets.name
    # A target among the pool ids says that each target had pools of its own.
    ids = set(map(cells.key, options.pool_id or options.individual_id))
    return next((name for name in options.by if headings.names_targets(name) and cells.key(name) not in ids), None)


def target_column(options: SurveyOptions, strata: Strata) -> Column | None:
    name = target_name(options)
    return strata.columns.get(name) if name else None


def totalled_columns(options: SurveyOptions, names: Sequence[str], totals: bool | Totals) -> list[str]:
    """The stratum columns over which to add totals: none unless asked, and never the targets."""
    if not totals:
        return []
    others = [name for name in names if name != target_name(options)]
    if not others:
        because = ", since it never adds up targets, whose pools are the same" if names else ""
        remedy = f"Give {mention('by')} or {mention('date')}."
        raise InputError(f"{mention('totals')} needs {'other ' if names else ''}strata{because}.", "totals", remedy)
    return [name for name in others if name != PERIOD] if totals is Totals.WITHIN_PERIODS else others


def check_one_target(options: SurveyOptions, strata: Strata, job: str) -> None:
    """For a command whose one answer covers all strata, and would count each pool once for each target."""
    if not (targets := targets_of(options, options.by)):
        return
    names = strata.columns[targets.name].items
    if len(names) > 1:
        raise InputError(
            f"{job} is for one target at a time, and here are {listed(names)}.",
            "where",
            f"Choose one, as with {mention('where', f'{targets.name}={names[0]}')}.",
        )
