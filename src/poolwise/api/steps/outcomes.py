"""For commands that work on the outcomes of a design, and not on a file."""

from poolwise.api.options.method import MethodOptions
from poolwise.api.options.simulation import SimulationOptions
from poolwise.errors import InputError, mention
from poolwise.planning.risk import Simulation


def refuse_learned_prior(options: MethodOptions) -> None:
    if str(options.prior) == "learn":
        cause = f"{mention('prior', 'learn')} needs the strata of a file, so it cannot be planned for."
        raise InputError(cause, "prior", "Give beta:A,B.")


def simulation_of(options: SimulationOptions) -> Simulation | None:
    return Simulation(options.simulate, options.seed or 0) if options.simulate else None
