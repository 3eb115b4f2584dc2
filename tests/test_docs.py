"""The docs' console examples and the examples in --help are run here; pytest runs the Python ones as doctests."""

import re

import pytest
from reference_pages import command_pages
from refresh_docs import BLOCK, PAGES, REFERENCE, ROOT, in_example_folder, output_of, refreshed

from poolwise.api.registry import COMMANDS, PLAN
from poolwise.cli.flags import parameters_of

HELP_EXAMPLES = [
    f"poolwise {entry.name} {example}"
    for entry in (*COMMANDS, PLAN)
    for example in entry.examples
    if entry.name != "serve"
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """Each as the file that it leads to, and its anchor if it has one."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_a_page_shows_what_the_program_does(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(page), "run scripts/refresh_docs.py"


def test_the_commands_pages_are_current():
    on_disk = {page.relative_to(REFERENCE).as_posix(): page for page in REFERENCE.rglob("*.md")}
    texts = {name: page.read_text(encoding="utf-8") for name, page in on_disk.items() if name.startswith("commands")}
    assert texts == command_pages(), "run scripts/refresh_docs.py"


def test_a_commands_page_has_a_row_for_each_of_its_flags():
    for entry in COMMANDS:
        page = REFERENCE / "commands" / f"{entry.name.replace(' ', '-')}.md"
        listed = re.findall(r"^\| `(?:-o, )?(--[\w-]+)", prose_of(page), re.MULTILINE)
        flags = [flag for parameter in parameters_of(entry) for flag in parameter.opts if flag.startswith("--")]
        assert sorted(listed) == sorted(flags), entry.name


def test_every_flag_that_the_manual_names_exists():
    flags = {flag for entry in COMMANDS for parameter in parameters_of(entry) for flag in parameter.opts}
    for page in PAGES:
        named = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", prose_of(page)))
        assert named <= flags | {"--help"}, name_of(page)


def test_every_link_and_anchor_works():
    broken = [
        (name_of(page), target.name, anchor)
        for page in (*PAGES, ROOT / "CHANGELOG.md")
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_indexes_lead_to_every_page():
    indexes = (ROOT / "README.md", ROOT / "docs" / "README.md", REFERENCE / "commands.md")
    linked = {target for index in indexes for target, _ in links_of(index)}
    assert [name_of(page) for page in PAGES if page.resolve() not in linked] == []


@pytest.mark.parametrize("command", HELP_EXAMPLES)
def test_a_help_example_runs(command):
    with in_example_folder() as folder:
        assert output_of(command, folder).strip()
