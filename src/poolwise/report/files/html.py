"""A result as HTML. The page is one file, and needs no network."""

import base64
from functools import cache
from typing import Any

import jinja2

from poolwise.report.display import Display
from poolwise.report.result import Result


def picture_address(result: Result) -> str:
    """The plot as a data address. An image, unlike inline SVG, can run nothing."""
    from poolwise.report.figures.plots import rendered

    return "data:image/svg+xml;base64," + base64.b64encode(rendered(result, "svg", titled=False)).decode()


def loader() -> jinja2.BaseLoader:
    return jinja2.PackageLoader("poolwise.report")


HELPERS: dict[str, Any] = {"display_of": Display.of, "picture_address": picture_address}


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(loader=loader(), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(HELPERS)
    return environment


def page(result: Result) -> str:
    return _environment().get_template("report.html").render(result=result)


def collection(title: str, introduction: str, results: list[Result]) -> str:
    return (
        _environment().get_template("collection.html").render(title=title, introduction=introduction, results=results)
    )


def fragment(result: Result, most_rows: int) -> str:
    return _environment().get_template("notebook.html").render(result=result, most_rows=most_rows)
