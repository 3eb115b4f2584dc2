"""`poolwise plan screen`."""

from dataclasses import replace
from functools import partial

from poolwise.api.command import command
from poolwise.api.options.screening import KnownRiskOptions, ProtocolOptions, SchemeOptions
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps.plans import DesignOptions, plan_result
from poolwise.errors import InputError, mention
from poolwise.model.assay import LEAST_YOUDEN, Assay
from poolwise.output.columns import screening as columns
from poolwise.output.figures.pictures import Plot
from poolwise.output.figures.screening import risk_picture, screening_picture
from poolwise.output.narrative import screening as narrative
from poolwise.output.narrative.methods import signed
from poolwise.output.narrative.plans import accuracy_words
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.planning.designs.precision import prevalences_between
from poolwise.planning.screening.best import best_of_each
from poolwise.planning.screening.choice import ScreeningPlan, best_of_scheme, given_protocol
from poolwise.planning.screening.protocols import Protocol
from poolwise.planning.screening.setting import Setting


class ScreenOptions(SchemeOptions, DesignOptions, ProtocolOptions, KnownRiskOptions, ConfigOption):
    @property
    def by_stage(self) -> bool:
        return bool(self.stage_sensitivity or self.stage_specificity)


def _stage_assays(options: ScreenOptions, protocol: Protocol) -> list[Assay]:
    group, assay, by_stage = ScreenOptions, options.assay, []
    for option, overall in ((group.stage_sensitivity, "sensitivity"), (group.stage_specificity, "specificity")):
        values = getattr(options, option.name)
        if assay.dilution or assay.doubt:
            options.refuse(option, reason=f"cannot go with {mention('dilution')} or an uncertain accuracy")
        if getattr(assay, overall) != 1:
            options.refuse(option, reason=f"cannot go with {mention(overall)}", remedy="Give one of them.")
        if values and len(values) != protocol.stages:
            reason = f"must have one value for each stage, and {protocol} has {protocol.stages} with its single tests"
            options.refuse(option, reason=reason)
        by_stage.append(values or [getattr(assay, overall)] * protocol.stages)
    assays = list(map(Assay, *by_stage))
    if min(each.youden for each in assays) <= LEAST_YOUDEN:
        cause = "Each stage's sensitivity and specificity must add up to more than 1, or its test says nothing."
        raise InputError(cause, "stage_sensitivity")
    return assays


def _plan(options: ScreenOptions, setting: Setting) -> ScreeningPlan:
    if options.protocol is not None:
        group = ScreenOptions
        reason = f"cannot go with {mention('protocol')}, which leaves nothing to choose"
        options.refuse(group.scheme, group.size, group.max_size, group.min_sensitivity, reason=reason)
        setting.assay.check_sizes(options.protocol.size)
        assay = _stage_assays(options, options.protocol) if options.by_stage else setting.assay
        return given_protocol(setting, options.protocol, assay)
    if options.scheme == "best":
        return best_of_each(setting, options.sizes)
    return best_of_scheme(setting, options.scheme or "dorfman", options.sizes)


def _pool_by_risk(options: ScreenOptions) -> Result:
    from poolwise.planning.screening.by_risk import pools_by_risk
    from poolwise.tables.specimens import read_specimens

    group, with_risks = ScreenOptions, f"cannot go with {mention('risks')}"
    options.refuse(group.prevalence, group.protocol, reason=with_risks, remedy="Give one of them.")
    options.refuse(group.size, reason=f"{with_risks}, which set the sizes", remedy=f"Give {mention('max_size')}.")
    if options.scheme != "dorfman":
        options.refuse(group.scheme, reason=f"{with_risks}, unless it is dorfman")
    assay, costs, largest = options.assay, options.costs, int(options.sizes[-1])
    specimens = read_specimens(
        options.risks, options.risk_column, options.specimen_id, options.risk_per,
        options.risks_sheet, options.risks_encoding,
    )  # fmt: skip
    plan = pools_by_risk(specimens.risks, assay, costs, largest, options.min_sensitivity or 0)
    words = narrative.risk_words(plan, assay)
    return Result(
        words.title,
        columns.specimen_table(specimens, plan),
        summary=words.summary,
        method=signed(words.basis, accuracy_words(assay)),
        accounts=tuple(specimens.selection.accounts()),
        notices=(*specimens.selection.notices, *narrative.risk_notices(plan, assay, largest, bool(options.max_size))),
        figures=(Plot(risk_picture),),
        more_tables={"Expected figures": ResultTable(plan.figures)},
    )


@command(ScreenOptions)
def screen(options: ScreenOptions) -> Result:
    """Find the best way to pool and retest specimens, so as to tell which of them are infected.

    It also gives the figures of a protocol in use, or sorts specimens of known risk into pools.

    >>> plan = screen(prevalence=0.01)
    >>> plan["size"][0].item(), plan["tests_per_individual"][0].round(4).item()
    (11, 0.1956)
    >>> screen(prevalence=0.05, scheme="three-stage")["protocol"][0]
    '9|3;3;3'
    """
    if options.risks is not None:
        return _pool_by_risk(options)
    if options.prevalence is None:
        remedy = f"For specimens whose risks are known, give {mention('risks')} in its place."
        raise InputError(f"{mention('prevalence')} is needed.", "prevalence", remedy)
    prevalences = prevalences_between(*options.prevalence)
    plan = _plan(options, Setting(prevalences, options.assay, options.costs, options.min_sensitivity or 0))

    table = columns.protocol_table(plan, named=bool(options.scheme or options.protocol))
    words = narrative.screening_words(plan, table)
    result = plan_result(options, table, words, Plot(partial(screening_picture, plan)))
    if options.by_stage:
        result = replace(result, method=signed(words.basis))
    # The usual notices are about the chosen size. A given protocol chooses none, and the summary speaks of dilution.
    notices = () if options.protocol or options.dilution else result.notices
    more_tables = {"Across the range": columns.range_table(plan)} if len(prevalences) > 1 else {}
    notices += narrative.screening_notices(plan, table, size_was_given=bool(options.size))
    return replace(result, notices=notices, more_tables=more_tables)
