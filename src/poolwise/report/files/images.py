"""A result's figures, drawn, and as PNG, SVG or PDF. Importing this loads matplotlib."""

from matplotlib.figure import Figure

from poolwise.errors import InputError
from poolwise.report.contents import Contents
from poolwise.report.display import printable
from poolwise.report.figures.plots import draw, saved


def figure_of(result: Contents, number: int = 0, titled: bool = True) -> Figure:
    if not result.figures:
        raise InputError("This result has no plot.", remedy="Write it as a table.")
    title = result.figures[number].title or result.title
    return draw(result.pictures[number], title if titled else "", result.record.caption)


def rendered(result: Contents, form: str, titled: bool = True, number: int = 0) -> bytes:
    figure = figure_of(result, number, titled)
    description = "\n".join(f"{label}: {printable(text)}" for label, text in result.record.entries.items())
    return saved(figure, form, description)
