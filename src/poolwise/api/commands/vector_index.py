"""`poolwise vector-index`: infected vectors per trap night."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from poolwise.api import methods as words
from poolwise.api.commands.former_estimate import apply_with_totals, rollup_words, title, verdict_words
from poolwise.api.options import parsing as parse
from poolwise.api.options import shared as opt
from poolwise.api.reading import context, grouping_of, layout_of
from poolwise.api.registry import Given, Option, command, refuse, require
from poolwise.errors import InputError, listed
from poolwise.inference.strata.method import Estimates, Method
from poolwise.inference.vector_index import Catches, index_table
from poolwise.model.counts import Counts
from poolwise.model.scale import limit_z
from poolwise.numerics.arrays import Flags, Floats, Texts
from poolwise.report.display import counted, percent, shown
from poolwise.report.figures.pictures import Picture, Plot
from poolwise.report.figures.strata import by_strata
from poolwise.report.narrative.notes import add_note, note_texts
from poolwise.report.narrative.priors import prior_notices
from poolwise.report.result import Result
from poolwise.report.roles import Meaning, Role, Roles, estimate_roles
from poolwise.report.table import ResultTable, constant
from poolwise.tables.parsing import cells
from poolwise.tables.parsing.periods import TOTAL
from poolwise.tables.strata.history import history
from poolwise.tables.strata.rollups import roll_up, with_total
from poolwise.tables.strata.strata import Strata
from poolwise.tables.traps.layout import TrapLayout
from poolwise.tables.traps.surveillance import Surveillance, read_surveillance

_EFFORT = parse.column_or(parse.positive)
Traps = Annotated[Any, Option(parse.anything, "FILE", "The table of trap catches.")]
Species = Annotated[
    opt.Text, Option(parse.name, "COL", "The column of species. Without it, the species are merged first.")
]
Catch = Annotated[
    opt.Pairs,
    Option(parse.catch_column, "COL", "The column of catches (default: catch), or SPECIES=COL for each species.", True),
]
Visit = Annotated[opt.Names, Option(parse.name, "COL", "A column that helps to identify one setting of a trap.", True)]
Nights = Annotated[float | str | None, Option(_EFFORT, "COL|N", "The nights for which a trap was set (default: 1).")]
TrapCount = Annotated[float | str | None, Option(_EFFORT, "COL|N", "The traps set at one visit (default: 1).")]
TrapsWhere = Annotated[opt.Pairs, Option(parse.row_filter, "COL=A,B", "Keep only these rows of the trap table.", True)]
CatchWhere = Annotated[
    opt.Pairs,
    Option(parse.row_filter, "COL=A,B", "Count only these rows as catch; the others keep their effort.", True),
]
Repeats = Annotated[
    opt.Text,
    Option(parse.one_of(("add", "once")), "NAME", "add or once: trap rows that repeat a visit, species and catch."),
]
TrapsColumn = Annotated[
    opt.Pairs, Option(parse.renaming, "COL=NAME", "The trap table's name for a --by, --date or --species column.", True)
]
TrapsSheet = Annotated[str | int | None, Option(parse.name, "NAME", "The trap workbook's sheet.")]
TrapsEncoding = Annotated[opt.Text, Option(parse.name, "NAME", "The trap file's encoding.")]
IndexThreshold = Annotated[opt.Number, Option(parse.positive, "T", "Add a verdict on the index against T.")]
RatePer = Annotated[
    float | str, Option(parse.positive, "N", "Give rates per N individuals. The index is never scaled.")
]

_METHOD = (
    "Abundance is the catch per trap night, with empty traps counted. The vector index is abundance times infection "
    "rate{}. Its limits combine those of the rate with the spread of catches between trap visits, by the method of "
    "variance estimates recovery."
)


@command
def vector_index(
    data: opt.Data = None,
    *,
    traps: Traps = None,
    species: Species = None,
    catch: Catch = None,
    visit: Visit = None,
    nights: Nights = None,
    trap_count: TrapCount = None,
    traps_where: TrapsWhere = None,
    catch_where: CatchWhere = None,
    repeats: Repeats = None,
    traps_column: TrapsColumn = None,
    traps_sheet: TrapsSheet = None,
    traps_encoding: TrapsEncoding = None,
    size: opt.Size = None,
    result: opt.ResultColumn = None,
    positives: opt.Positives = None,
    pools: opt.Pools = None,
    pool_id: opt.PoolId = None,
    label: opt.Label = None,
    where: opt.Where = None,
    allow_dependent: opt.AllowDependent = None,
    sheet: opt.SheetName = None,
    encoding: opt.Encoding = None,
    by: opt.By = None,
    date: opt.Date = None,
    period: opt.Period = None,
    day_first: opt.DayFirst = False,
    month_first: opt.MonthFirst = False,
    merge: opt.MergeLabels = None,
    totals: opt.Totals = False,
    history: opt.History = None,
    estimator: opt.Estimator = None,
    interval: opt.Interval = None,
    prior: opt.Prior = None,
    level: opt.Level = 0.95,
    bound: opt.Bound = "both",
    sensitivity: opt.Sensitivity = 1.0,
    specificity: opt.Specificity = 1.0,
    per: RatePer = 1,
    threshold: IndexThreshold = None,
    like: opt.Like = None,
    config: opt.Config = None,
) -> Result:
    """Estimate the vector index, infected vectors per trap night, from a pool table and a trap table.

    Each stratum gets a row for each species, and a total row that sums over them.

    >>> tested = {"size": [20, 20, 20], "result": [1, 0, 0]}
    >>> vector_index(tested, traps={"catch": [50, 0, 40]}, estimator="mle")["vector_index"].round(3)
    array([0.602])
    """
    given = Given(**locals())
    require(given, "data", "traps")
    method = words.methods_of(given)[0]
    grouping_of(given, given.species)
    found = read_surveillance(
        given.data, layout_of(given), given.traps, _trap_layout(given), grouping_of(given), given.species
    )
    method = method.fitted(found.counts)
    strata, counts, catches, is_total, uneven = _with_totals(given, found)
    rates = apply_with_totals(method, counts, is_total)
    z = limit_z(method.level, method.bound)
    table = _table(given, found, counts, catches, rates, z, uneven)

    if given.species:
        rows = np.arange(strata.count * (catches.species + 1))
        kinds = with_total(given.species, found.species, rows % (catches.species + 1))
        strata = Strata(len(rows), strata.take(rows // (catches.species + 1)).columns | {given.species: kinds})
    labelled = ResultTable(_finished(given, method, strata, table, rates), _roles(given.per)).with_strata(strata)
    labels = labelled.labels
    return Result(
        title(given, "Vector index"),
        labelled,
        summary=_summary(given, method, found, labelled, labels, is_total),
        method=words.signed(
            words.method_words(rates.methods_used),
            words.assay_words(counts),
            _METHOD.format(", summed over species" if given.species else ", with the species merged first"),
            rollup_words(given),
        ),
        figures=(Plot(partial(_picture, method, given.threshold, labels, bool(given.species))),),
        **context(given, *found.selections, notices=(*prior_notices(method.prior), *_unmatched(found))),
    )


def _roles(per: float) -> Roles:
    unit = "infected vectors per trap night"
    return {
        **words.prevalence_roles(per),
        **dict.fromkeys(("caught", "trap_nights"), Role.COUNT),
        **estimate_roles("rate", "rate_lower", "rate_upper", words.axis_name(per)),
        **estimate_roles("vector_index", unit=unit),
        "history": Meaning(Role.HISTORY, unit, of="vector_index"),
    }


def _trap_layout(given: Given) -> TrapLayout:
    shared = {cells.key(name) for name in (*given.by, given.date, given.species) if name}
    if strangers := [ours for ours, _ in given.traps_column if cells.key(ours) not in shared]:
        raise InputError(
            f"--traps-column names {listed(strangers)}, which is not a --by, --date or --species column.",
            "traps_column",
        )
    if len({cells.key(column) for _, column in given.catch}) < len(given.catch):
        refuse(given, "catch", "names a column twice, which would double its catch")
    for name in ("nights", "trap_count"):
        if isinstance(value := getattr(given, name), tuple) and len(value) > 1:
            refuse(given, name, "is a column or one number, not a list")
    if len({cells.key(ours) for ours, _ in given.traps_column}) < len(set(given.traps_column)):
        refuse(given, "traps_column", "gives one column two names. Give it one")
    if not given.visit:
        refuse(given, "repeats", "needs --visit, which says what one visit is")
    return TrapLayout(
        given.catch or ((None, "catch"),), given.visit, given.nights, given.trap_count, given.traps_where,
        given.catch_where, dict(given.traps_column), given.traps_sheet, given.traps_encoding, given.repeats,
        given.totals,
    )  # fmt: skip


def _with_totals(given: Given, found: Surveillance) -> tuple[Strata, Counts, Catches, Flags | None, Flags]:
    """Also which rows are totals, and which totals cover a stratum that only one of the tables has."""
    strata, width = found.strata, len(found.species.values)
    if not strata.columns:
        refuse(given, "totals", "needs strata: give --by or --date")
    rollup = roll_up(strata, list(strata.columns) if given.totals else [])
    member, into = ((rows[:, None] * width + np.arange(width)).ravel() for rows in (rollup.member, rollup.into))
    counts = found.counts.take(member).merged(into, rollup.strata.count * width)
    # Each visit counts once more in every roll-up that holds its stratum.
    homes = rollup.into.reshape(-1, strata.count)
    visit = (found.visit + len(found.effort) * np.arange(len(homes))[:, None]).ravel()
    effort, count = (np.tile(values, len(homes)) for values in (found.effort, found.count))
    kind = np.tile(found.kind, len(homes))
    catches = Catches(rollup.strata.count, width, homes[:, found.stratum].ravel(), effort, visit, kind, count)
    trapped, tested = _coverage(found)
    caught = np.bincount(found.stratum[found.visit], minlength=strata.count) > 0
    one_sided = (tested & ~trapped) | (caught & ~tested)
    uneven = rollup.is_total & (np.bincount(rollup.into, one_sided[rollup.member]) > 0)
    return rollup.strata, counts, catches, np.repeat(rollup.is_total, width) if given.totals else None, uneven


def _coverage(found: Surveillance) -> tuple[Flags, Flags]:
    """Which strata have trap visits, and which have tested pools."""
    trapped = np.bincount(found.stratum, minlength=found.strata.count) > 0
    return trapped, found.counts.cells.reshape(found.strata.count, -1).sum(axis=1) > 0


def _table(
    given: Given, found: Surveillance, counts: Counts, catches: Catches, rates: Estimates, z: float, uneven: Flags
) -> dict[str, NDArray[Any]]:
    """Built as (strata, species and total) tables, and then flattened."""
    shape = catches.strata, catches.species
    rate, lower, upper = (rates[name].reshape(shape) for name in ("estimate", "lower", "upper"))
    caught, nights = catches.caught, np.where(catches.nights > 0, catches.nights, np.nan)[:, None]

    def summed(values: NDArray[Any]) -> NDArray[Any]:
        return np.column_stack([values, values.sum(axis=1)])

    table = {name: summed(values.reshape(shape)) for name, values in words.count_columns(counts).items()}
    table |= {"caught": summed(caught) + 0 * nights, "trap_nights": np.repeat(nights, shape[1] + 1, axis=1)}
    table["abundance"] = table["caught"] / nights
    for name, values in (("rate", rate), ("rate_lower", lower), ("rate_upper", upper)):
        table[name] = np.column_stack([values * given.per, np.full(shape[0], np.nan)])
    table |= dict(zip(("vector_index", "lower", "upper"), index_table(catches, (rate, lower, upper), z), strict=True))
    lacking = (caught > 0) & np.isnan(rate)
    table["note"] = _notes(found, note_texts(rates.notes, rates.methods[0]).reshape(shape), table["caught"], lacking)
    tested = table["individuals"][:, :-1]
    overdrawn = (tested > caught) & ~np.isnan(nights)
    add_note(table["note"], _with_any(overdrawn), "more tested than caught")
    uneven = uneven[:, None] & ~np.isnan(table["vector_index"])
    add_note(table["note"], uneven, "covers strata that lack pools or traps")

    # The upper limit that a verdict of "below" must clear. It is unknown where a part of the index is missing.
    shortfall = np.where(overdrawn, np.inf, 1.0)
    if found.fewer_traps:
        # The other traps' pools explain an excess. The index must then be low even if all had been caught in these.
        np.divide(tested, caught, out=shortfall, where=overdrawn & (caught > 0))
    shortfall[lacking] = np.inf
    shortfall = np.column_stack([shortfall, shortfall.max(axis=1)])
    known = np.isfinite(shortfall) & ~uneven
    table["ceiling"] = np.multiply(table["upper"], shortfall, out=np.full(known.shape, np.inf), where=known)
    return {name: (values if given.species else values[:, 0]).ravel() for name, values in table.items()}


def _with_any(flags: Flags) -> Flags:
    """A (strata, species) table, with a column for the total."""
    return np.column_stack([flags, flags.any(axis=1)])


def _notes(found: Surveillance, rate_notes: Texts, caught: Floats, lacking: Flags) -> Texts:
    notes = np.column_stack([rate_notes, np.full(len(caught), None)])
    notes[:, :-1][lacking] = "caught but not tested"
    notes[(caught == 0) & (notes == "not tested")] = None
    add_note(notes, caught == 0, "not caught")
    add_note(notes, np.isnan(caught), "no trap data")
    names = [cells.text(name) or "(blank)" for name in found.species.items]
    for stratum in np.flatnonzero(lacking.any(axis=1)):
        notes[stratum, -1] = (
            f"lacks {', '.join(names[kind] for kind in lacking[stratum].nonzero()[0])}: caught but not tested"
        )
    return notes


def _served_by(rates: Estimates, rows: int) -> Estimates:
    """The method of each row. A total over species names theirs if they share one, and else the one asked for."""
    if rows == len(rates.served_by):
        return rates
    served_by = rates.served_by.reshape(rows - len(rates.served_by), -1)
    asked = np.array([next(i for i, m in enumerate(rates.methods) if m.prior == own.prior) for own in rates.methods])
    shared = (served_by == served_by[:, :1]).all(axis=1)
    total = np.where(shared, served_by[:, 0], asked[served_by[:, 0]])
    return replace(rates, served_by=np.column_stack([served_by, total]).ravel())


def _finished(
    given: Given, method: Method, strata: Strata, table: dict[str, NDArray[Any]], rates: Estimates
) -> dict[str, NDArray[Any]]:
    note, ceiling = table.pop("note"), table.pop("ceiling")
    if method.bound == "lower":
        table["upper"] = table["upper"] + np.inf
    elif method.bound == "upper":
        table["lower"] = np.where(np.isnan(table["lower"]), np.nan, 0.0)
    if given.history:
        table |= history(strata, table["vector_index"], given.history)
    if given.threshold:
        table["verdict"] = verdict = words.verdicts(table["lower"], table["upper"], given.threshold)
        verdict[(verdict == "below") & (ceiling > given.threshold)] = "inconclusive"
    table |= {"note": note} | words.served_by_columns(_served_by(rates, strata.count), given.per)
    return table | ({"threshold": constant(given.threshold, strata.count)} if given.threshold else {})


def _unmatched(found: Surveillance) -> list[str]:
    trapped, tested = _coverage(found)
    notices = []
    for where, has, lacks in ((tested & ~trapped, "pool", "trap"), (trapped & ~tested, "trap", "pool")):
        if where.any() and found.strata.columns:
            labels = found.strata.take(where.nonzero()[0][:3]).labels().values()
            examples = listed(" / ".join(map(shown, row)) for row in zip(*labels, strict=True))
            notices.append(
                f"Only in the {has} table, with no {lacks} data: {counted(where.sum(), 'stratum')}, such as {examples}."
            )
    return notices


def _summary(
    given: Given,
    method: Method,
    found: Surveillance,
    table: ResultTable,
    labels: list[str],
    is_total: Flags | None,
) -> str:
    counts = found.counts
    text = (
        f"{found.count.sum():,.0f} caught in {counted(found.effort.sum(), 'trap night')}; "
        f"{counts.positives.sum():,.0f} of {counted(counts.pools.sum(), 'pool')} tested positive."
    )
    rows = np.flatnonzero(table[labels[-1]] == TOTAL) if given.species else np.arange(len(table["lower"]))
    if is_total is not None:
        rows = rows[~is_total[:: len(found.species.values)]]
    if not np.isnan(table["vector_index"][rows]).all():
        top = rows[np.nanargmax(table["vector_index"][rows])]
        index, lower, upper = (shown(float(table[name][top]), 3) for name in ("vector_index", "lower", "upper"))
        place = " / ".join(shown(table[name][top]) or "(blank)" for name in labels[: len(labels) - bool(given.species)])
        lead = f"The highest vector index, in {place}, is" if len(rows) > 1 else "The vector index is"
        text += f" {lead} {index} ({words.interval_words(method, lower, upper)})."
    return text + (verdict_words(table["verdict"][rows], shown(given.threshold)) if given.threshold else "")


def _picture(
    method: Method, threshold: float | None, labels: list[str], by_species: bool, result: ResultTable
) -> Picture:
    axis = f"infected vectors per trap night, with {percent(method.level, 8)} interval"
    marks = {"threshold": threshold} if threshold else {}
    if by_species and len(result) > 40:
        return by_strata(result, labels[:-1], "vector_index", axis, marks, result[labels[-1]] == TOTAL)
    return by_strata(result, labels, "vector_index", axis, marks)
