"""The runs of `estimate` and `vector-index` from which a report is built."""

from dataclasses import replace
from functools import partial
from typing import Any

from poolwise.api.command import run
from poolwise.api.commands.estimate import estimate
from poolwise.api.commands.vector_index import vector_index
from poolwise.api.options.parsing import Threshold, tables_in
from poolwise.api.options.weekly import ReportOptions
from poolwise.api.preview import NamedBytes
from poolwise.api.steps.methods import as_prevalence
from poolwise.api.steps.targets import Totals, target_name
from poolwise.errors import InputError, listed, mention
from poolwise.inference.strata.priors import Smooth
from poolwise.output.result import Result
from poolwise.output.weekly.readings import Lookup, Readings
from poolwise.tables.parsing import cells
from poolwise.tables.sources.opening import contents_of
from poolwise.tables.sources.several import OpenedOnce
from poolwise.tables.strata.grouping import Merge

_DEFAULT_METHOD = {"estimator": None, "interval": None, "like": None, "prior": None}
_UNMAPPED = {"lat": None, "lon": None, "areas": None, "area_name": None}


def _kept(source: Any) -> Any:
    """What a stream held, to be read any number of times."""
    if isinstance(source, list | tuple):
        return type(source)(map(_kept, source))
    is_stream = source == "-" if isinstance(source, str) else callable(getattr(type(source), "read", None))
    if not is_stream:
        return source
    contents, name = contents_of(source)
    return NamedBytes(name, contents)


def _rewind(source: Any) -> None:
    for each in tables_in(source):
        if isinstance(each, NamedBytes):
            each.seek(0)


class Runs:
    """`threshold` is an index with traps, and else in the units of `per`."""

    def __init__(self, options: ReportOptions) -> None:
        self._options, self.has_traps = options, options.has_catches
        usual_per = 1000.0 if self.has_traps else 100.0
        self.per = usual_per if options.per == 1 else options.per
        files = [name for name, option in options.declared.items() if option.is_file]
        self._files = {name: _kept(value) for name, value in vars(options).items() if name in files}
        for name in ("data", "traps"):
            if self._files.get(name) is not None:
                self._files[name] = OpenedOnce(self._files[name])
        self.threshold: float | None = None
        self._share: Threshold | None = None
        if options.threshold and self.has_traps:
            if options.threshold.is_percentage:
                options.refuse(ReportOptions.threshold, reason="is a vector index with traps, and no percentage")
            self.threshold = options.threshold.value
        elif share := as_prevalence(options.threshold, options.per):
            self.threshold, self._share = share * self.per, Threshold(share, is_percentage=True)
        self._measured = {"prior": None if isinstance(options.prior, Smooth) else options.prior, "ahead": None}
        self._smoothed = _DEFAULT_METHOD | {"prior": Smooth(), "ahead": options.ahead}

    def _run(self, command: Any, **changes: Any) -> Result:
        for source in self._files.values():
            _rewind(source)
        usual = self._files | _UNMAPPED | {"per": self.per, "threshold": None}
        return run(command, self._options, **(usual | changes))

    def _rates(self, **changes: Any) -> Result:
        estimator = self._options.estimator
        return self._run(estimate, **({"estimator": (estimator,) if estimator else None} | changes))

    def readings(self, merges: tuple[Merge, ...]) -> Readings:
        """Each area and species in each period, with their totals."""
        options = self._options
        by = (*options.by, options.species) if options.species and not self.has_traps else options.by
        strata = {"by": by, "merge": merges, "totals": Totals.WITHIN_PERIODS if by else False}
        rates = self._rates(**strata, **self._measured, threshold=self._share)
        lookup = partial(Lookup, areas=len(options.by), target=_one_target(options, rates))
        smoothed = self._rates(**strata, **self._smoothed)
        if self.has_traps:
            index = lookup(self._run(vector_index, **strata, **self._measured, threshold=self.threshold))
            smoothed_index = self._run(vector_index, **strata, **self._smoothed)
            return Readings(lookup(rates), lookup(smoothed), index, index, lookup(smoothed_index))
        chances = measured = lookup(rates)
        if self._share and (options.estimator or options.interval or options.like):
            # A classical method gives no probability.
            chances = lookup(self._rates(**strata, **(_DEFAULT_METHOD | self._measured), threshold=self._share))
        return Readings(measured, lookup(smoothed), chances)

    def subtotal_merges(self) -> tuple[Merge, ...]:
        """The user's merges with each subtotal as one more. A subtotal takes in the merges that make its members."""
        options, merges = self._options, list(self._options.merge)
        for subtotal in options.subtotal:
            members = set(map(cells.key, subtotal.old))
            inner = [merge for merge in options.merge if cells.key(merge.new) in members]
            made = {cells.key(merge.new) for merge in inner}
            old = [label for label in subtotal.old if cells.key(label) not in made]
            old += [label for merge in inner for label in (merge.new, *merge.old)]
            merges = [merge for merge in merges if merge not in inner]
            merges.append(replace(subtotal, old=tuple(dict.fromkeys(old)), column=options.by[0], any_spelling=True))
        return tuple(merges)

    def _by_trap(self, trap: str | None) -> tuple[str, ...]:
        by = self._options.by
        if trap is None:
            return ()
        return by if cells.key(trap) in map(cells.key, by) else (*by, trap)

    def _mapped(self, by: tuple[str, ...], **place: Any) -> Result:
        # A map writes a share as a percentage.
        per, areas = 1 if self.per == 100 else self.per, self._files.get("areas")
        return self._rates(by=by, **(self._smoothed | {"ahead": None}), per=per, areas=areas, **place)

    def places(self, trap: str | None) -> Result:
        """The smoothed rate of each trap, or of each pair of coordinates if no column names the traps."""
        try:
            return self._mapped(self._by_trap(trap), lat=self._options.lat, lon=self._options.lon)
        except InputError as error:
            if error.option != "lat" or self._options.traps is None or self._options.join:
                raise
            join = f"add that table with {mention('join')} as well, and link it with {mention('on', trap)}"
            raise error.advising(f"If the coordinates are in the trap table, {join}.") from None

    def shaded_areas(self) -> Result:
        return self._mapped(self._options.by, area_name=self._options.area_name)

    def visits(self, trap: str) -> Result:
        """Which traps gave a catch, or with no trap table a result, in which periods."""
        plain = _DEFAULT_METHOD | {"by": self._by_trap(trap), "ahead": None}
        if not self.has_traps:
            return self._rates(**plain)
        species = cells.key(self._options.species)
        renamed = tuple(names for names in self._options.traps_column if cells.key(names[0]) != species)
        return self._run(vector_index, **plain, species=None, traps_column=renamed)


def _one_target(options: ReportOptions, rates: Result) -> str | None:
    """The column of targets, if there is one. It must hold a single target."""
    name = target_name(options)
    if name and (name in options.by or len(set(rates[name])) > 1):
        choice = mention("where", f"{name}={rates[name][0]}")
        remedy = f"Choose it with {choice}, and keep it out of {mention('by')}."
        raise InputError(
            f"A report is of one target, and here are {listed(dict.fromkeys(rates[name]))}.", "where", remedy
        )
    return name
