"""The picture of a backtest: whether pools were positive as often as predicted."""

from collections.abc import Sequence

from poolwise.inference.smoothing.backtest import Predictor, Trial
from poolwise.output.figures.pictures import Chart, Line
from poolwise.output.narrative.backtest import best_rival, lead_words, predictor_name

_MOST_CHARTS = 4


def _chart(trial: Trial, unit: str) -> Chart:
    rival = best_rival(trial)
    lines = []
    for predictor, style in ((Predictor.SMOOTHED, "line"), (rival, "points")):
        _, chance, share = trial.calibration(predictor)
        name = f"{predictor_name(predictor, unit)}: log loss {trial.log_loss(predictor):.3f}"
        lines.append(Line(name, chance, share, style))
    top = max(line.x.max() for line in lines)
    lines.append(Line("as predicted", [0, top], [0, top], "dashed"))
    predicted = f"predicted chance of a positive pool, {lead_words(trial.ahead, unit)}"
    return Chart(predicted, "pools that were positive", lines, shares=("x", "y"))


def calibration_picture(trials: Sequence[Trial], unit: str) -> list[Chart]:
    """Smoothing beside its best rival, at each of the first few leads."""
    return [_chart(trial, unit) for trial in trials[:_MOST_CHARTS]]
