"""A picture as a whole matplotlib figure, with its title and small print, and that figure as a file."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from poolwise.numerics.floats import usual_floats
from poolwise.report.display import printable
from poolwise.report.figures import style
from poolwise.report.figures.charts import draw_charts
from poolwise.report.figures.forest import draw_forest
from poolwise.report.figures.pictures import Forest, Picture, Season
from poolwise.report.figures.season import draw_season

_FOOTER_LINE_HEIGHT = 0.15
_FOOTER_LETTERS_AN_INCH = 14
_MOST_FOOTER_LINES = 6
_LONGEST_TITLE = 90
_DOTS_AN_INCH = 150


class _NotebookFigure(Figure):
    """Shows in a notebook without pyplot."""

    @usual_floats
    def draw(self, renderer: Any) -> None:
        # Ticks and their labels are made only now, whoever saves the figure.
        with style.styled():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return saved(self, "png")


def _add_footer(figure: Figure, sentences: Sequence[str]) -> None:
    """Lengthen the figure by some lines of small print, leaving what is drawn at its size."""
    letters = int(figure.get_figwidth() * _FOOTER_LETTERS_AN_INCH)
    lines = [
        line for text in sentences for line in textwrap.wrap(printable(text), letters, max_lines=_MOST_FOOTER_LINES)
    ]
    if not lines:
        return
    old_height = figure.get_figheight()
    height = old_height + _FOOTER_LINE_HEIGHT * (len(lines) + 0.5)

    def raised(share: float) -> float:
        return 1 - (1 - share) * old_height / height

    figure.set_figheight(height)
    figure.subplots_adjust(bottom=raised(figure.subplotpars.bottom), top=raised(figure.subplotpars.top))
    for text in figure.texts:
        text.set_y(raised(text.get_position()[1]))
    for legend in figure.legends:
        legend.set_bbox_to_anchor(style.legend_corner(figure))
    figure.text(0.01, 0.06 / height, "\n".join(lines), fontsize=style.SMALL_PRINT, color=style.GREY, va="bottom")


@usual_floats
def draw(picture: Picture, title: str, caption: str = "") -> Figure:
    with style.styled():
        figure = _NotebookFigure()
        if isinstance(picture, Forest):
            draw_forest(figure, picture)
            _add_footer(figure, [caption, picture.left_out])
        elif isinstance(picture, Season):
            draw_season(figure, picture)
            _add_footer(figure, [caption, picture.rows.left_out])
        else:
            draw_charts(figure, picture)
            _add_footer(figure, [caption])
        top = 1 - 0.1 / figure.get_figheight()
        figure.suptitle(style.short(title, _LONGEST_TITLE), x=0.01, y=top, ha="left", fontsize=11, fontweight="bold")
    return figure


@usual_floats
def saved(figure: Figure, form: str, description: str = "") -> bytes:
    buffer = io.BytesIO()
    # Each format has its own name for a description. Without a date, one result always gives the same file.
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Description": description},
        "svg": {"Description": description, "Date": None},
        "pdf": {"Subject": description, "CreationDate": None},
    }
    with style.styled():
        figure.savefig(buffer, format=form, dpi=_DOTS_AN_INCH, metadata=metadata[form])
    return buffer.getvalue()
