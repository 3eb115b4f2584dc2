"""The table of individuals, with each one's chance of being infected."""

from poolwise.api.steps.reading import Survey, context
from poolwise.errors import InputError
from poolwise.inference.individuals import averaged_over_posterior
from poolwise.inference.strata.method import Method
from poolwise.model.protocols.observations import ProtocolObservations, in_units
from poolwise.output.columns.individuals import individuals_table
from poolwise.output.narrative import protocols as words
from poolwise.output.narrative.methods import assay_words, signed
from poolwise.output.result import Result


def individuals_result(survey: Survey, method: Method) -> Result:
    assert survey.rows
    if not (members := survey.rows.members):
        raise InputError(f"{survey.sheets[0].name} has no tested individual.", "data", "Check the result column.")
    stratum, order = survey.rows.stratum[members.row], in_units(members.protocol)
    with members.refusing_tangles(order):
        observations = ProtocolObservations.of(members.protocol.of_members(order))
    chances = averaged_over_posterior(observations, stratum[order], method, survey.counts)[order.argsort()]
    in_file = members.row.argsort()
    return Result(
        words.INDIVIDUALS_TITLE,
        individuals_table(members, {"prob_infected": chances}).with_strata(survey.strata.take(stratum[in_file])),
        summary=words.individuals_summary(chances),
        method=signed(words.chances_method(method.prior), assay_words(survey.counts)),
        **context(*survey.sheets),
    )
