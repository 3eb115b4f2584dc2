"""A result as HTML. The page is one file, and needs no network."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2

from poolwise.errors import as_flag, as_keyword
from poolwise.output.contents import Contents
from poolwise.output.display import Display, chance, rounded
from poolwise.output.figures.pictures import Course


def picture_address(result: Contents, number: int) -> str:
    """The plot as a data address. An image, unlike inline SVG, can run nothing."""
    from poolwise.output.files.images import rendered

    image = rendered(result, "svg", titled=False, number=number)
    return "data:image/svg+xml;base64," + base64.b64encode(image).decode()


def loader() -> jinja2.BaseLoader:
    return jinja2.PackageLoader("poolwise.output")


HELPERS: dict[str, Any] = {
    "display_of": Display.of,
    "picture_address": picture_address,
    "rounded": rounded,
    "chance": chance,
    "as_flag": as_flag,
    "as_keyword": as_keyword,
}
TESTS: dict[str, Any] = {"course": lambda picture: isinstance(picture, Course)}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(loader=loader(), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(HELPERS)
    environment.tests.update(TESTS)
    return environment


def page(result: Contents) -> str:
    return _environment().get_template(result.template).render(result=result)


def collection(title: str, introduction: str, results: Sequence[Contents]) -> str:
    return (
        _environment().get_template("collection.html").render(title=title, introduction=introduction, results=results)
    )


def fragment(result: Contents, most_rows: int) -> str:
    return _environment().get_template("notebook.html").render(result=result, most_rows=most_rows)
