"""What every plot promises: its subject, percent axes, a clear legend, cuts marked, and years overlaid."""

import datetime as dt

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from test_writing import POOLS, RESULTS, TRAPS

import poolwise


def weekly(*spans, **options):
    """Three pools a week, for so many weeks from each first day."""
    days = [dt.date.fromisoformat(first) + dt.timedelta(weeks=week) for first, weeks in spans for week in range(weeks)]
    data = {"date": days * 3, "result": [1] * len(days) + [0] * (2 * len(days))}
    return poolwise.estimate(data, size=10, date="date", **options)


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def ticks(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("name", RESULTS)
def test_no_legend_covers_a_panel_or_leaves_the_figure_and_any_plot_goes_in_given_axes(name):
    result = RESULTS[name]()
    figure = result.plot()
    FigureCanvasAgg(figure).draw()
    for legend in filter(None, (axes.get_legend() for axes in figure.axes)):
        box = legend.get_window_extent()
        assert not any(box.overlaps(axes.bbox) for axes in figure.axes)
        assert box.x1 <= figure.bbox.x1
        assert not box.overlaps(figure.texts[-1].get_window_extent())
    mine = Figure()
    left, right = mine.subplots(1, 2)
    assert result.plot(ax=right) is mine
    FigureCanvasAgg(mine).draw()
    assert [axes.has_data() for axes in (left, *(right.child_axes or [right])[:1])] == [False, True]


def test_a_title_names_what_the_filters_chose():
    figure = poolwise.estimate(POOLS, by="zone", where=["species=tarsalis", "zone!=East"]).plot()
    assert figure.get_suptitle() == "Prevalence by zone: species tarsalis"


@pytest.mark.parametrize(("per", "sign"), [(None, "%"), (1000, "")])
def test_a_share_has_a_percent_axis(per, sign):
    (axes,) = poolwise.estimate(POOLS, by="zone", per=per).plot().axes
    assert axes.xaxis.get_major_formatter()(0.005) == ("0.5%" if sign else "0.005")


def test_a_southern_summer_stays_whole_with_the_latest_in_front():
    (axes,) = weekly(("2022-11-29", 10), ("2023-11-28", 10), ("2024-11-26", 8)).plot().axes
    assert ticks(axes.get_xticklabels()) == ["48", "49", "50", "51", "52", "1", "2", "3", "4", "5"]
    lines = lines_of(axes)
    latest, earlier = lines["2024\N{EN DASH}25"], lines["2023\N{EN DASH}24"]
    assert [np.isfinite(line.get_ydata()).sum() for line in (latest, earlier)] == [8, 10]
    assert latest.zorder > earlier.zorder


def test_sampling_all_year_is_cut_at_new_year_and_its_forecast_runs_on():
    (axes,) = weekly(("2023-01-03", 104), prior="smooth", ahead=2).plot().axes
    lines = lines_of(axes)
    assert np.isfinite(lines["2024"].get_ydata()).sum() == np.isfinite(lines["2023"].get_ydata()).sum() == 52
    assert np.flatnonzero(np.isfinite(lines["forecast"].get_ydata())).tolist() == [51, 52, 53]


def test_one_survey_a_year_is_laid_end_to_end():
    (axes,) = weekly(("2022-06-07", 1), ("2023-06-06", 1), ("2024-06-04", 1)).plot().axes
    assert sorted(ticks(axes.get_xticklabels())) == ["2022", "2023", "2024"]


def test_a_prediction_is_told_from_a_measurement():
    (axes,) = weekly(("2025-06-03", 4), ("2025-07-08", 4), prior="smooth").plot().axes
    assert lines_of(axes)["not tested; predicted"].get_xdata().tolist() == [4]


@pytest.mark.parametrize("column", ["site", "week"])
def test_an_interval_that_the_axis_cuts_is_marked(column):
    data = {column: [1, 2, 3, 4, 5], "pools": [90, 90, 1, 90, 90], "size": [50, 50, 1, 50, 50], "x": [2, 3, 0, 2, 1]}
    (axes,) = poolwise.estimate(data, by=column, pools="pools", positives="x").plot().axes
    (point,) = lines_of(axes)["runs off the axis"].get_xydata().tolist()
    assert point == ([axes.get_xlim()[1], 2] if column == "site" else [2, axes.get_ylim()[1]])


def test_a_history_with_no_earlier_year_says_so():
    options = {"date": "date", "history": 2}
    assert not poolwise.estimate(POOLS, **options).notices
    alone = poolwise.estimate(POOLS, as_of="2024", **options)
    index = poolwise.vector_index(POOLS, traps=TRAPS, visit=["trap", "date"], as_of="2024", **options)
    for result in (alone, index):
        assert any("found no earlier year" in notice for notice in result.notices)
        assert "mean of earlier years" not in lines_of(result.plot().axes[0])
