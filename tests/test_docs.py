"""The docs' console examples and the examples in --help are run here; pytest runs the Python ones as doctests."""

import re

import pytest
from refresh_docs import PAGES, in_example_folder, output_of, refreshed

from poolwise.api.registry import COMMANDS, PLAN

HELP_EXAMPLES = [
    f"poolwise {entry.name} {example}"
    for entry in (*COMMANDS, PLAN)
    for example in entry.examples
    if entry.name != "serve"
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_what_the_program_does(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(page), "run scripts/refresh_docs.py"
    assert all((page.parent / target).exists() for target in re.findall(r"\]\(([^)#:]+)[)#]", text))


@pytest.mark.parametrize("command", HELP_EXAMPLES)
def test_a_help_example_runs(command):
    with in_example_folder() as folder:
        assert output_of(command, folder).strip()
