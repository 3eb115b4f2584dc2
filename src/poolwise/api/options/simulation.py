"""Simulation in place of exact sums."""

from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option, Options
from poolwise.api.options.inputs import Whole
from poolwise.api.options.units import NO_UNIT


class SimulationOptions(Options, section="Simulation"):
    simulate: Option[Whole, int | None] = Option(
        parse.whole(2, 10**7), "N", "Surveys to simulate", "Simulate N surveys in place of the exact sums.",
        unit="surveys",
    )  # fmt: skip
    seed: Option[Whole, int | None] = Option(
        parse.whole(0, 2**53), "N", "Seed", "The seed of the random numbers (default: 0).",
        needs=("simulate",), unit=NO_UNIT,
    )  # fmt: skip
