"""The folder that `reproduce` fills: a file for each table and figure, and a page that shows them all."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from poolwise.errors import InputError, listed
from poolwise.output.contents import Contents
from poolwise.output.figures.pictures import Picture, Plot
from poolwise.output.figures.thesis import all_eight_picture, optimal_beta_picture, wrong_beta_picture
from poolwise.output.files.html import collection
from poolwise.output.files.writing import replacing, write
from poolwise.output.narrative import thesis as words
from poolwise.output.table import ResultTable
from poolwise.planning.ranking import Table
from poolwise.thesis.claims import all_eight_estimators, wrong_beta
from poolwise.thesis.printed import FIGURE_DESIGNS, Recomputed

INDEX = "index.html"
_OUR_TITLE = b"thesis, recomputed</title>"


def _charted(title: str, table: Table, picture: Callable[[ResultTable], Picture], summary: str = "") -> Contents:
    return Contents(title, ResultTable(table), summary=summary, figures=(Plot(picture),))


def _files(tables: Recomputed) -> dict[str, Contents]:
    """In the order of the page."""
    files = {}
    for number, designs in FIGURE_DESIGNS.items():
        picture = partial(optimal_beta_picture, designs)
        files[f"figure_{number}.png"] = _charted(words.figure_title(number), tables.betas_of(designs), picture)
    files["other_estimators.csv"] = _charted(
        words.ALL_EIGHT_TITLE, all_eight_estimators(), all_eight_picture, words.ALL_EIGHT_SUMMARY
    )
    files["wrong_beta.csv"] = _charted(
        words.WRONG_BETA_TITLE, wrong_beta(), wrong_beta_picture, words.WRONG_BETA_SUMMARY
    )
    for number, table in tables.by_number.items():
        files[f"table_{number:02}.csv"] = Contents(words.table_title(number, tables), ResultTable(table))
    return files


def _check_nothing_else_is_replaced(folder: Path, names: list[str]) -> None:
    """Files of these names are ours to replace only in a folder that an earlier run filled."""
    index = folder / INDEX
    if index.is_file() and _OUR_TITLE in index.read_bytes():
        return
    taken = [name for name in (INDEX, *names) if os.path.lexists(folder / name)]
    if taken:
        cause = f"{str(folder)!r} already holds {listed(taken, 3)}, which reproduce did not write."
        raise InputError(cause, "output", "Choose another folder.")


def write_folder(folder: Path, tables: Recomputed, introduction: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = f"Cannot make the folder {str(folder)!r}: {error.strerror}."
        raise InputError(cause, "output", "Choose another.") from None
    files = _files(tables)
    _check_nothing_else_is_replaced(folder, list(files))
    page = collection(words.PAGE_TITLE, introduction, list(files.values()))
    # The index goes first, so that a run that was cut short can be repeated.
    with replacing(folder / INDEX) as stream:
        stream.write(page.encode())
    for name, contents in files.items():
        write(contents, folder / name, ())
