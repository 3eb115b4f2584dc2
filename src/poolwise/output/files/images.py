"""A result's figures, drawn, and as PNG, SVG or PDF. Importing this loads matplotlib."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from poolwise.errors import InputError
from poolwise.output.contents import Contents
from poolwise.output.display import counted, printable
from poolwise.output.figures.plots import draw, draw_on, saved


def figure_of(
    result: Contents, number: int = 0, titled: bool = True, axes: Axes | None = None, narrow: bool = False
) -> Figure:
    if not result.figures:
        raise InputError("This result has no plot.", remedy="Write it as a table.")
    if not 0 <= number < len(result.figures):
        raise InputError(f"This result has {counted(len(result.figures), 'plot')}.", remedy="They are numbered from 0.")
    title, subject = result.figures[number].title or result.title, result.record.subject
    if subject:
        title = f"{title}: {subject}"
    parts = result.pictures[number], title if titled else "", result.record.caption
    return draw(*parts, narrow=narrow) if axes is None else draw_on(axes, *parts)


def rendered(result: Contents, form: str, titled: bool = True, number: int = 0, narrow: bool = False) -> bytes:
    """A `narrow` figure is laid out for a phone."""
    figure = figure_of(result, number, titled, narrow=narrow)
    description = "\n".join(f"{label}: {printable(text)}" for label, text in result.record.entries.items())
    return saved(figure, form, description)
