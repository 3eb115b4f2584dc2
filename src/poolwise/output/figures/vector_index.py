"""The picture of `vector-index`."""

from poolwise.output.display import level_text
from poolwise.output.figures.pictures import Picture
from poolwise.output.figures.strata import by_strata
from poolwise.output.table import ResultTable
from poolwise.tables.parsing.periods import TOTAL

# With more rows than this, only the totals over species are drawn.
_MOST_ROWS_BY_SPECIES = 40


def index_picture(level: float, threshold: float | None, by_species: bool, table: ResultTable) -> Picture:
    axis = f"{table.meaning('vector_index').unit}, with {level_text(level)} interval"
    marks = {"threshold": threshold} if threshold else {}
    if by_species and len(table) > _MOST_ROWS_BY_SPECIES:
        *others, species = table.labels
        return by_strata(table, others, "vector_index", axis, marks, table[species] == TOTAL)
    return by_strata(table, table.labels, "vector_index", axis, marks)
