"""Every kind of figure keeps its words on the paper, on a phone and on a wide screen."""

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from recipes import recipe_results

import poolwise
from poolwise.output.files.images import figure_of, rendered


def one_of_each_kind():
    kinds = {}
    for result in recipe_results().values():
        for number, picture in enumerate(result.pictures):
            kind = (picture[0].x_label, picture[0].y_label) if isinstance(picture, list) else type(picture)
            kinds.setdefault(kind, (result, number))
    names = [f"A place with a name that goes on and on, number {number}" for number in range(60)]
    many = poolwise.estimate({"place": names, "result": [0, 1] * 30}, by="place", size=5, threshold=1, per=100_000)
    return [*kinds.values(), (many, 0)]


@pytest.mark.parametrize("narrow", [True, False])
def test_nothing_is_clipped(narrow):
    for result, number in one_of_each_kind():
        figure = figure_of(result, number, narrow=narrow)
        drawn = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
        width, height = figure.get_size_inches()
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0, result.title
        assert (width < 4.5) == narrow


def test_an_axis_in_percent_says_so():
    picture = rendered(poolwise.estimate(positives=3, pools=24, size=7, per=100, threshold=1), "svg", narrow=True)
    assert b">prevalence (%)<" in picture
    assert b">threshold<" in picture
