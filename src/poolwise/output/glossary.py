"""What each column of a result is called, and means, for a reader who does not code."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple


class Form(Enum):
    """How a column's values are written."""

    TEXT = auto()
    NUMBER = auto()
    """Rounded, and in the column's own unit."""
    COUNT = auto()
    """In full if it is whole."""
    SCORE = auto()
    """With the digits that tell close rivals apart."""
    EXACT = auto()
    SHARE = auto()
    CHANCE = auto()
    """A share that never claims certainty."""
    P_VALUE = auto()
    SQUARED_SHARE = auto()
    CODE = auto()
    """The name of a method, which is put in words."""


class Term(NamedTuple):
    heading: str
    meaning: str
    form: Form = Form.NUMBER


_TEXT, _COUNT, _EXACT, _SHARE, _CHANCE = Form.TEXT, Form.COUNT, Form.EXACT, Form.SHARE, Form.CHANCE
_SCORE = Form.SCORE

_ESTIMATES = {
    "pools": Term("Pools", "The number of pools tested.", _COUNT),
    "positives": Term("Positive pools", "The number of pools that tested positive.", _COUNT),
    "individuals": Term("Individuals", "The number of individuals in all those pools.", _COUNT),
    "clusters": Term("Clusters", "The number of clusters, such as villages or sites, that are sampled.", _COUNT),
    "estimate": Term("Prevalence", "The estimated share of individuals that are infected."),
    "verdict": Term("Verdict", "Whether the whole interval lies above or below the threshold.", _TEXT),
    "prob_below": Term("Chance below threshold", "The chance that the true value is below the threshold.", _CHANCE),
    "prob_over": Term(
        "Chance above threshold",
        "The chance that the true value is above the threshold. Blank for one species: the threshold is for their sum.",
        _CHANCE,
    ),
    "prob_absent": Term("Chance of no infection", "The chance that no individual at all is infected.", _CHANCE),
    "prob_rising": Term("Chance rising", "The chance that the prevalence is higher than a period before.", _CHANCE),
    "prob_above_usual": Term("Chance above usual", "The chance that it is above the usual for the season.", _CHANCE),
    "p_value": Term("p-value", "Small if such results would be rare with the truth at the threshold.", Form.P_VALUE),
    "usual": Term("Usual prevalence", "The smoothed prevalence at this time of year in earlier years."),
    "history": Term("Earlier years", "The mean of the estimates for the same time in earlier years."),
    "history_years": Term("Years compared", "The number of earlier years in that mean.", _COUNT),
    "note": Term("Note", "Anything about this row that deserves a look.", _TEXT),
    "lat": Term("Latitude", "Degrees north of the equator.", _EXACT),
    "lon": Term("Longitude", "Degrees east of Greenwich.", _EXACT),
    "prob_infected": Term("Chance infected", "The chance that it is infected, given all the results.", _CHANCE),
}
_SETTINGS = {
    "level": Term("Confidence level", "How often an interval is meant to hold the true value.", _SHARE),
    "threshold": Term("Threshold", "The value against which each row is judged.", _EXACT),
    "estimator": Term("Estimator", "How this row's estimate was made.", Form.CODE),
    "interval": Term("Kind of interval", "How this row's limits were found.", Form.CODE),
    "prior": Term("Prior", "What was assumed of the prevalence before these results.", Form.CODE),
    "bound": Term("Limits given", "Whether the interval has both limits, or only one.", Form.CODE),
    "like": Term("Defaults of", "The other program whose choices were followed.", _TEXT),
}
_SURVEILLANCE = {
    "vector_index": Term("Vector index", "The estimated number of infected vectors that a trap catches in a night."),
    "rate": Term("Infection rate", "The estimated share of those tested that are infected."),
    "caught": Term("Caught", "The number caught in the traps.", _COUNT),
    "trap_nights": Term("Trap nights", "The nights of trapping, added over the traps.", _COUNT),
    "abundance": Term("Abundance", "The mean catch of one trap in one night."),
    "smoothed": Term("Smoothed", "The estimate that also draws on other periods and places."),
    "forecast": Term("Forecast", "The value expected in that period."),
    "kind": Term("Covers", "Whether the row is one area, a subtotal or all areas.", _TEXT),
    "period": Term("Period", "The week, month or year that the figures are for.", _TEXT),
    "from": Term("From", "The period's first day.", _TEXT),
    "to": Term("To", "The period's last day.", _TEXT),
    "incomplete": Term("Incomplete", "The areas whose figure lacks some pools or catches.", _TEXT),
    "rank": Term("Rank", "The trap's place, counting from the highest smoothed rate.", _COUNT),
    "last_reported": Term("Last reported", "The last period in which the trap has a record.", _TEXT),
}
_COMPARISONS = {
    "difference": Term("Difference", "The first group's prevalence less the second's."),
    "first_estimate": Term("First's prevalence", "The estimated prevalence in the first group."),
    "second_estimate": Term("Second's prevalence", "The estimated prevalence in the second group."),
    "ratio": Term("Ratio", "How many times the second group's prevalence the first's is."),
    "prob_greater": Term("Chance first is higher", "The chance that the first has the higher prevalence.", _CHANCE),
    "correlation": Term("Correlation", "How far the two groups rise and fall together in the same clusters."),
    "lr_statistic": Term("Likelihood-ratio statistic", "How much better the results fit if differences are allowed."),
    "lr_df": Term("Degrees of freedom", "The number of differences that the test allows.", _COUNT),
    "lr_p_value": Term("p-value for no difference", "Small if chance alone would seldom do this.", Form.P_VALUE),
}
_REGRESSION = {
    "odds_ratio": Term(
        "Odds ratio",
        "How many times this term multiplies the odds; for the intercept, the odds.",
    ),
    "se": Term("Standard error", "How far the estimate would typically move in a repeat of the study."),
    "loglik": Term("Log likelihood", "How well the model fits; higher is better.", _EXACT),
    "aic": Term("AIC", "The model's misfit, with a charge for each term; lower is better.", _EXACT),
    "link": Term("Scale of the effects", "The scale on which the terms add up.", _TEXT),
    "covariance": Term("Covariance", "How the errors of the two terms' estimates go together."),
    "chance_positive": Term("Chance positive", "The model's chance that this row's pool tests positive.", _CHANCE),
    "residual": Term("Residual", "How far the result lies from what the model expects."),
}
_CHECKS = {
    "expected": Term("Positives expected", "The number of positive pools that was predicted."),
    "exponent": Term("Exponent of pool size", "It is 1 if positives rise with pool size as the model says."),
    "dispersion": Term("Variance over that expected", "It is near 1 if batches differ only by chance."),
    "dispersion_p_value": Term("p-value for no clustering", "Small if batches differ beyond chance.", Form.P_VALUE),
    "log_loss": Term("Log loss", "How surprising the results were, given the predictions; lower is better.", _SCORE),
    "brier": Term("Brier score", "The mean squared gap between chance and result; lower is better.", _SCORE),
    "calibration_error": Term("Calibration error", "The mean gap between predicted and actual positives.", _SHARE),
    "mean_chance": Term("Predicted positive", "The mean predicted chance of a positive, in these pools.", _CHANCE),
    "share_positive": Term("Were positive", "The share of these pools that tested positive.", _SHARE),
}
_DESIGNS = {
    "size": Term("Pool size", "The number of individuals in a pool.", _COUNT),
    "cost": Term("Cost", "The total cost, in the units of the costs given. With none given, a test costs 1.", _COUNT),
    "prevalence": Term("Prevalence", "The share of individuals that are infected.", _SHARE),
    "width": Term("Width of interval", "The expected distance between the interval's limits.", _SHARE),
    "mse": Term("Mean squared error", "The mean square of the estimate's error, as a share.", Form.SQUARED_SHARE),
    "prob_all_positive": Term("Chance all positive", "The chance that no pool is negative.", _CHANCE),
    "stable_pools": Term("Pools to be safe", "From this many pools on, the power never dips below the goal.", _COUNT),
    "power": Term("Power", "The chance that the survey reaches the right verdict.", _CHANCE),
    "least_positives": Term("Fewest positives", "The verdict needs at least this many positive pools.", _COUNT),
    "most_positives": Term("Most positives", "The verdict needs at most this many positive pools.", _COUNT),
    "confidence": Term("Chance of detection", "The chance that any infected pool tests positive.", _CHANCE),
    "population": Term("Population", "The individuals that the row stands for, which weight it in a total.", _COUNT),
    "prob_false_alarm": Term("Chance of false alarm", "The chance of a positive with no infection.", _CHANCE),
    "accept": Term("Most positives allowed", "The lot passes with up to this many positive pools.", _COUNT),
    "producer_risk": Term("Good lot fails", "The chance that a lot which should pass is rejected.", _CHANCE),
    "consumer_risk": Term("Bad lot passes", "The chance that a lot which should fail is accepted.", _CHANCE),
    "prob_accept": Term("Chance of passing", "The chance that a lot at this prevalence is accepted.", _CHANCE),
    "pools_per_cluster": Term("Pools per cluster", "The number of pools from each cluster.", _COUNT),
    "periods": Term("Periods of trapping", "How long each cluster is sampled for.", _COUNT),
    "design_effect": Term("Design effect", "How many individuals it takes to match one independent, tested alone."),
    "cost_times_variance": Term("Cost times variance", "The price of precision with this design; lower is better."),
    "expectation": Term("Mean estimate", "The estimate's mean over all the results that could occur.", _SHARE),
    "bias": Term("Bias", "The mean estimate less the true prevalence.", _SHARE),
    "coverage": Term("Coverage", "The chance that the interval holds the true prevalence.", _CHANCE),
    "bias_se": Term("Bias, simulation error", "The standard error of the simulated bias.", _SHARE),
    "mse_se": Term("Squared error, simulation error", "The standard error of the simulated mean squared error."),
    "coverage_se": Term("Coverage, simulation error", "The standard error of the simulated coverage.", _SHARE),
    "width_se": Term("Width, simulation error", "The standard error of the simulated width.", _SHARE),
}
_SCREENING = {
    "scheme": Term("Scheme", "The way in which specimens are pooled and retested.", _TEXT),
    "protocol": Term("Protocol", "The pool sizes of each stage, with a bar between stages; or an array's.", _TEXT),
    "tests_per_individual": Term("Tests per individual", "Expected tests; without pooling it is 1.", _SCORE),
    "cost_per_individual": Term("Cost per individual", "The expected cost of classifying one individual.", _SCORE),
    "cost_per_infection_found": Term("Cost per infection found", "The expected cost of finding one infection."),
    "sensitivity": Term("Sensitivity", "The share of the infected that the whole protocol finds.", _SHARE),
    "specificity": Term("Specificity", "The share of the uninfected that the whole protocol clears.", _SHARE),
    "positive_predictive_value": Term("Positives that are right", "Of those called positive, the infected.", _SHARE),
    "negative_predictive_value": Term("Negatives that are right", "Of those called negative, the uninfected.", _SHARE),
    "pool": Term("Pool", "The pool to put this specimen in.", _EXACT),
    "row": Term("Row", "The row's number in its file.", _EXACT),
    "risk": Term("Risk", "The specimen's chance of being infected, as it was given.", _SHARE),
}
_PRIORS = {
    "alpha": Term("Alpha", "The prior's first number: about the infected individuals that it is worth.", _EXACT),
    "beta": Term("Beta", "The prior's second number: about the uninfected individuals that it is worth.", _EXACT),
    "mean": Term("Mean prevalence", "The prevalence that the prior expects on average.", _SHARE),
    "default_mse": Term("The default's squared error", "The same error without this prior.", Form.SQUARED_SHARE),
    "mse_ratio": Term("Error against the default", "Its mean squared error as a share of the default's.", _SHARE),
    "loses_below": Term("Worse below", "Below this true prevalence, the default does better.", _SHARE),
    "loses_above": Term("Worse above", "Above this true prevalence, the default does better.", _SHARE),
}
TERMS = _ESTIMATES | _SETTINGS | _SURVEILLANCE | _COMPARISONS | _REGRESSION | _CHECKS | _DESIGNS | _SCREENING | _PRIORS
"""For columns that are not labels. A label may be a user's own column, whatever its name."""

_TERM = Term("Term", "A part of the model: a covariate, one of its levels, or a spread (sd).", _TEXT)
_AHEAD = Term("Periods ahead", "How far ahead the prediction was made; 0 is the same period.", _COUNT)
_AREA = Term("Area", "The area that the row is for.", _TEXT)
_TRAP = Term("Trap", "The trap, after its area.", _TEXT)
_IN_FILE = {"file": Term("File", "The file that the row came from.", _TEXT), "row": TERMS["row"]}
_FITTED = Term("Fitted prevalence", "The model's prevalence for individuals like this one.", _SHARE)

IN_TABLES_WITH: Mapping[str, Mapping[str, Term]] = {
    "difference": {
        "first": Term("First", "The first group of the pair.", _TEXT),
        "second": Term("Second", "The group with which it is compared.", _TEXT),
    },
    "se": {
        "term": _TERM,
        "factor": Term("Grouping", "The column that names the clusters.", _TEXT),
        "cluster": Term("Cluster", "The cluster whose effect this is.", _TEXT),
        "estimate": Term("Effect", "Above 0 it raises the prevalence, and below 0 it lowers it."),
        "p_value": Term("p-value", "Small if such results would be rare were there no effect.", Form.P_VALUE),
    },
    "covariance": {"term": _TERM, "with": Term("With", "The other term of the pair.", _TEXT)},
    "residual": {**_IN_FILE, "prevalence": _FITTED},
    "prob_infected": {
        **_IN_FILE,
        "prevalence": _FITTED,
        "tests": Term("Tests", "The number of tests that included this individual.", _COUNT),
        "positives": Term("Positive tests", "How many of those tests were positive.", _COUNT),
    },
    "exponent": {
        "lower": Term("Exponent's lower limit", "The least exponent that fits the results."),
        "upper": Term("Exponent's upper limit", "The greatest exponent that fits the results."),
        "p_value": Term("p-value for an exponent of 1", "Small if the model does not fit.", Form.P_VALUE),
    },
    "log_loss": {"ahead": _AHEAD, "method": Term("Predicted by", "Smoothing, or one of its simple rivals.", _TEXT)},
    "mean_chance": {"ahead": _AHEAD},
    "coverage": {
        "prevalence": Term("True prevalence", "The prevalence at which the method is tried.", _SHARE),
        **{name: TERMS[name] for name in ("pools", "size", "estimator")},
    },
    "tests_per_individual": {
        "prevalence": TERMS["prevalence"],
        "size": Term("Largest pool", "The number of individuals in the protocol's largest pool.", _COUNT),
    },
    "risk": {"specimen": Term("Specimen", "The specimen's id.", _TEXT)},
    "alpha": {"prior": Term("Prior", "The text that asks for this prior: its kind, and its two numbers.", _TEXT)},
    "kind": {"area": _AREA, "species": Term("Species", "One species, or the total of them all.", _TEXT)},
    "from": {"area": _AREA, "period": TERMS["period"]},
    "rank": {"trap": _TRAP},
    "last_reported": {"trap": _TRAP},
}
"""Labels of our own, and names that mean something else in one table, by a column that only that table has."""


def cluster_term(level: str) -> Term:
    return Term(f"Clustering by {level} (ICC)", "How alike those of one cluster are, from 0 (not at all) to 1.")


def series_term(name: str) -> Term:
    return Term(name, "The figure measured there in each period.")
