"""Whether the rows of a table of counts differ by more than chance."""

from poolwise.api.steps.reading import Survey
from poolwise.inference.dispersion import Dispersion, dispersion_of
from poolwise.output.narrative.dispersion import clustering_notice


def survey_dispersion(survey: Survey) -> Dispersion | None:
    """None where the rows cannot show it. Rows that give only total individuals may differ by their pools' sizes."""
    rows = survey.rows
    if rows is None or rows.from_totals or rows.pool is not None:
        return None
    return dispersion_of(rows.stratum, rows.size, rows.pools, rows.positives, rows.assay)


def dispersion_notices(survey: Survey) -> tuple[str, ...]:
    """For a result that takes a table's pools as independent, where they plainly are not."""
    found = survey_dispersion(survey) if survey.sheets else None
    return (clustering_notice(found),) if found and found.is_plain else ()
