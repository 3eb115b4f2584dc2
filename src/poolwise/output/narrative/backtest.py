"""What `backtest` says."""

from collections.abc import Sequence

from poolwise.inference.smoothing.backtest import Predictor, Trial
from poolwise.output.display import counted, shown
from poolwise.output.narrative.estimate import by_strata_words

CALIBRATION = "Calibration of the smoothed chances"
# A gain of fewer standard errors than this may be chance.
_CLEAR = 2


def title(strata: Sequence[str]) -> str:
    return by_strata_words("Backtest", strata)


def predictor_name(predictor: Predictor, unit: str) -> str:
    return {
        Predictor.SMOOTHED: "smoothed",
        Predictor.OWN: "own estimate",
        Predictor.OWN_POOLED: f"this {unit}, all strata",
        Predictor.LAST: f"last {unit}",
        Predictor.LAST_POOLED: f"last {unit}, all strata",
        Predictor.EARLIER_YEARS: "earlier years",
        Predictor.EARLIER_YEARS_POOLED: "earlier years, all strata",
    }[predictor]


def lead_words(ahead: int, unit: str) -> str:
    return f"{counted(ahead, unit)} ahead" if ahead else f"in the same {unit}"


def best_rival(trial: Trial) -> Predictor:
    return min((each for each in trial.chances if each is not Predictor.SMOOTHED), key=trial.log_loss)


def _verdict(trial: Trial, unit: str) -> str:
    rival = best_rival(trial)
    ours, theirs = trial.log_loss(Predictor.SMOOTHED), trial.log_loss(rival)
    verdict = "beat every rival" if ours < theirs else "did worse than the best rival"
    if abs(theirs - ours) < _CLEAR * trial.gain_error(rival):
        verdict += ", though by no more than chance"
    figures = f"log loss {shown(ours, 3)} against {shown(theirs, 3)} for '{predictor_name(rival, unit)}'"
    subject = "the forecast" if trial.ahead else "smoothing"
    return f"{lead_words(trial.ahead, unit).capitalize()}, {subject} {verdict} ({figures})."


def summary(trials: Sequence[Trial], unit: str, periods: int, first_and_last: Sequence[str]) -> str:
    pools = counted(trials[0].pools.weight.sum(), "pool")
    replayed = f"Replayed {counted(periods, unit)} with {pools}, from {' to '.join(first_and_last)}."
    return " ".join([*(_verdict(trial, unit) for trial in trials), replayed])


def method(unit: str) -> str:
    return (
        f"At each {unit}, the smoothing model was fitted to the pools known by then. Each pool of that {unit} was "
        "predicted from all the others, and later pools from all of them. The rivals are default estimates, of the "
        f"pool's own stratum or of all strata together: from the other pools of the {unit}, from the last {unit} then "
        "known, and the mean of the same time in earlier years. A rival with no estimate for a pool took the next "
        "simpler one's. Log loss and Brier score are means over the pools, and lower is better; for the log loss, "
        "chances were kept 0.0001 from 0 and 1. The calibration error is the mean gap between chance and outcome, in "
        "groups of like chance."
    )


def undated_notices(pools: float) -> tuple[str, ...]:
    return (f"Left out for want of a date: {counted(pools, 'pool')}.",) if pools else ()
