"""A picture as a whole matplotlib figure, with its title and small print, and that figure as a file."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from poolwise.numerics.floats import usual_floats
from poolwise.output.display import printable
from poolwise.output.figures import style
from poolwise.output.figures.charts import draw_charts, draw_charts_on
from poolwise.output.figures.course import draw_course, draw_course_on
from poolwise.output.figures.forest import draw_forest, draw_forest_on
from poolwise.output.figures.map import draw_map, draw_map_on, key_height
from poolwise.output.figures.pictures import Course, Forest, Map, Picture, Season
from poolwise.output.figures.season import draw_season, draw_season_on

# As shares of the type's size.
_LINE_HEIGHT, _LETTER_WIDTH, _BOLD = 1.35, 0.56, 1.15
_TITLE_SIZE, _MAP_PRINT, _TITLE_PAD = 11, 9, 6
# In inches.
_ROOM_FOR_AN_AXIS, _NARROWEST_TEXT = 0.6, 3.0
_MOST_TITLE_LINES, _MOST_FOOTER_LINES = 3, 8
_DOTS_AN_INCH, _FEWEST_DOTS_ACROSS = 150, 1100


class _NotebookFigure(Figure):
    """Shows in a notebook without pyplot."""

    @usual_floats
    def draw(self, renderer: Any) -> None:
        # Ticks and their labels are made only now, whoever saves the figure.
        with style.styled():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return saved(self, "png")


def _wrapped(text: str, width: float, size: float, most_lines: int) -> list[str]:
    letters = int(width * style.POINTS_AN_INCH / (size * _LETTER_WIDTH))
    return textwrap.wrap(printable(text), letters, max_lines=most_lines, placeholder="...")


def _lengthen(figure: Figure, *, below: float = 0, above: float = 0) -> None:
    """Add some inches to the figure, leaving what is drawn at its size."""
    old_height = figure.get_figheight()
    height = old_height + below + above

    def moved(share: float) -> float:
        return (share * old_height + below) / height

    anchors = [legend.get_bbox_to_anchor().transformed(figure.transFigure.inverted()) for legend in figure.legends]
    figure.set_figheight(height)
    figure.subplots_adjust(bottom=moved(figure.subplotpars.bottom), top=moved(figure.subplotpars.top))
    for text in figure.texts:
        text.set_y(moved(text.get_position()[1]))
    for legend, anchor in zip(figure.legends, anchors, strict=True):
        legend.set_bbox_to_anchor((anchor.x0, moved(anchor.y0), anchor.width, anchor.height * old_height / height))


def _add_footer(figure: Figure, sentences: Sequence[str], size: float = style.SMALL_PRINT) -> None:
    lines = [line for text in sentences for line in _wrapped(text, figure.get_figwidth(), size, _MOST_FOOTER_LINES)]
    if lines:
        _lengthen(figure, below=_LINE_HEIGHT * size / style.POINTS_AN_INCH * (len(lines) + 0.5))
        figure.text(0.01, 0.06 / figure.get_figheight(), "\n".join(lines), fontsize=size, color=style.GREY, va="bottom")


def _add_title(figure: Figure, title: str) -> None:
    """Every figure has room for one line."""
    lines = _wrapped(title, figure.get_figwidth(), _BOLD * _TITLE_SIZE, _MOST_TITLE_LINES)
    if len(lines) > 1:
        _lengthen(figure, above=_LINE_HEIGHT * _TITLE_SIZE / style.POINTS_AN_INCH * (len(lines) - 1))
    top = 1 - 0.1 / figure.get_figheight()
    figure.suptitle("\n".join(lines), x=0.01, y=top, ha="left", fontsize=_TITLE_SIZE, fontweight="bold")


@usual_floats
def draw(picture: Picture, title: str, caption: str = "", narrow: bool = False) -> Figure:
    with style.styled():
        figure = _NotebookFigure()
        if isinstance(picture, Map):
            _add_footer(figure, [*draw_map(figure, picture, narrow), caption], _MAP_PRINT)
        elif isinstance(picture, Forest):
            draw_forest(figure, picture, narrow)
            _add_footer(figure, [caption, picture.left_out])
        elif isinstance(picture, Season):
            draw_season(figure, picture, narrow)
            _add_footer(figure, [caption, picture.rows.left_out])
        elif isinstance(picture, Course):
            draw_course(figure, picture, is_small=not title, narrow=narrow)
            _add_footer(figure, [caption] if title else [])
        else:
            draw_charts(figure, picture, narrow)
            _add_footer(figure, [caption])
        _add_title(figure, title)
    return figure


@usual_floats
def draw_on(axes: Axes, picture: Picture, title: str, caption: str = "") -> Figure:
    """In a user's own axes, with the title above and the small print below. Several panels share the axes' room."""
    with style.styled():
        room_above, room_below, sentences = 0.0, _ROOM_FOR_AN_AXIS, [caption]
        if isinstance(picture, Map):
            room_below, sentences = key_height(picture), [*draw_map_on(axes, picture), caption]
        elif isinstance(picture, Forest):
            room_above, sentences = draw_forest_on(axes, picture), [caption, picture.left_out]
        elif isinstance(picture, Season):
            room_above, sentences = draw_season_on(axes, picture), [caption, picture.rows.left_out]
        elif isinstance(picture, Course):
            room_above = draw_course_on(axes, picture)
        else:
            room_above = draw_charts_on(axes, picture)
        width = max(style.width_of(axes), _NARROWEST_TEXT)
        lines = _wrapped(title, width, _BOLD * _TITLE_SIZE, _MOST_TITLE_LINES)
        # A single panel's own title moves up, after the figure's.
        lines += [name] if (name := axes.get_title("left")) else []
        pad = _TITLE_PAD + room_above * style.POINTS_AN_INCH
        axes.set_title("\n".join(lines), loc="left", y=1, pad=pad, size=_TITLE_SIZE, weight="bold", parse_math=False)
        lines = [line for text in sentences for line in _wrapped(text, width, style.SMALL_PRINT, _MOST_FOOTER_LINES)]
        if lines:
            below: dict[str, Any] = {"xytext": (0, -room_below * style.POINTS_AN_INCH), "textcoords": "offset points"}
            look: dict[str, Any] = {"va": "top", "size": style.SMALL_PRINT, "color": style.GREY}
            axes.annotate("\n".join(lines), (0, 0), xycoords="axes fraction", **below, **look)
    figure = axes.get_figure(root=True)
    assert figure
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
    dots_an_inch = max(_DOTS_AN_INCH, _FEWEST_DOTS_ACROSS // figure.get_figwidth())
    with style.styled():
        figure.savefig(buffer, format=form, dpi=dots_an_inch, metadata=metadata[form])
    return buffer.getvalue()
