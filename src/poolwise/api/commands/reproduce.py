"""`poolwise reproduce`: the tables and figures of Luo's thesis, recomputed."""

from pathlib import Path

from poolwise.api.command import command
from poolwise.api.options import parsing as parse
from poolwise.api.options.declaring import Option
from poolwise.api.options.inputs import FilePath
from poolwise.api.options.simulation import SimulationOptions
from poolwise.api.options.source import ConfigOption
from poolwise.api.steps.outcomes import simulation_of
from poolwise.output.narrative import thesis as words
from poolwise.output.narrative.methods import signed
from poolwise.output.result import Result
from poolwise.output.table import ResultTable
from poolwise.thesis.printed import recomputed


class ReproduceOptions(SimulationOptions, ConfigOption):
    output: Option[FilePath, FilePath | None] = Option(
        parse.anything, "DIR", "Folder", "The folder for the tables, the figures and index.html."
    )


@command(ReproduceOptions)
def reproduce(options: ReproduceOptions) -> Result:
    """Recompute the 19 tables and 5 figures of Luo's thesis, each beside its printed values.

    A gap is the printed MSE less ours, in the standard errors of the thesis's 10,000 runs; for tables 1 to 3,
    it is what the printed beta adds to the MSE. The result says how well each table agrees.

    >>> int(reproduce()["cells"][7:].sum())
    675
    """
    simulation = simulation_of(options)
    tables = recomputed(simulation)
    summary = words.agreement_summary(tables, simulation)
    if options.output:
        # The page's templates are slow to load, and only a folder needs them.
        from poolwise.output.files.thesis_folder import INDEX, write_folder

        write_folder(Path(options.output).expanduser(), tables, words.introduction(summary))
        summary += words.pointer(Path(options.output) / INDEX)
    return Result(words.TITLE, ResultTable(tables.agreement), summary=summary, method=signed(words.SOURCE))
