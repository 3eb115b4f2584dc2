"""The parts of the manual's reference that are written from the program: each command's options, and the columns."""

from collections import defaultdict

import poolwise
from poolwise.api.command import description_of
from poolwise.api.options.declaring import options_of
from poolwise.api.registry import COMMANDS
from poolwise.cli.flags import help_of
from poolwise.cli.running import Destination
from poolwise.errors import as_flag
from poolwise.output.glossary import IN_TABLES_WITH, TERMS

MAIN_SECTION = "Main options"
COLUMNS_HEADING = "## Every other column"


def _table(headings, rows):
    lines = [" | ".join(cell.replace("|", "\\|") for cell in cells) for cells in (headings, *rows)]
    head, *body = (f"| {line} |" for line in lines)
    return "\n".join([head, "|---" * len(headings) + "|", *body])


def _page(*paragraphs):
    return "\n\n".join(paragraphs) + "\n"


def _as_flag(option):
    if option.name == "data":
        return "FILE"
    flag = "-o, --output" if option.name == "output" else as_flag(option.name)
    return f"{flag} {option.metavar or ''}".strip()


def _as_keyword(option):
    return option.name


def _option_tables(options, spelled):
    """Grouped as the local page groups them, with those that it keeps in view first."""
    sections = defaultdict(list, {MAIN_SECTION: []})
    for option in options:
        meaning = help_of(option)
        if option.required:
            meaning += " Required."
        sections[option.section or MAIN_SECTION].append((f"`{spelled(option)}`", meaning))
    return [f"## {title}\n\n{_table(('Option', 'Meaning'), rows)}" for title, rows in sections.items() if rows]


def _command_page(entry):
    options = list(options_of(entry.function).values())
    if entry.prints:
        options += [option.but(section="Output") for option in Destination.declared.values()]
    examples = "\n".join(f"poolwise {entry.name} {example}" for example in entry.examples)
    return _page(
        f"# poolwise {entry.name}",
        description_of(entry.function),
        f"```text\n{examples}\n```",
        f"In Python, this is [`poolwise.{entry.python_name}`](../python.md).",
        *_option_tables(options, _as_flag),
    )


def _posterior_page():
    return _page(
        "# poolwise.posterior",
        description_of(poolwise.posterior),
        "This is in Python only, and gives a [`Posterior`](../python.md#posterior). Its keywords follow.",
        *_option_tables(options_of(poolwise.posterior).values(), _as_keyword),
    )


def _path(entry):
    return f"commands/{entry.name.replace(' ', '-')}.md"


def _list_of_commands():
    rows = [(f"[`{entry.name}`]({_path(entry)})", entry.summary) for entry in COMMANDS]
    rows.append(("[`posterior`](commands/posterior.md)", "One sample's whole posterior, in Python only."))
    return _page(
        "# Commands",
        "Each command's page lists all of its options, as `poolwise COMMAND --help` does.",
        _table(("Command", "Purpose"), rows),
    )


def command_pages():
    """The text of each page, by its path within the reference."""
    pages = {_path(entry): _command_page(entry) for entry in COMMANDS}
    return pages | {"commands/posterior.md": _posterior_page(), "commands.md": _list_of_commands()}


def with_columns(text):
    """The page of result columns, with its last section written from the glossary."""
    rows = [(name, "", term) for name, term in TERMS.items()]
    for sign, terms in IN_TABLES_WITH.items():
        rows += [(name, f"`{sign}`", term) for name, term in terms.items() if term != TERMS.get(name)]
    cells = [(f"`{name}`", sign, term.heading, term.meaning) for name, sign, term in sorted(rows)]
    return _page(
        text[: text.index(COLUMNS_HEADING)] + COLUMNS_HEADING,
        "Where a name has a meaning in only one kind of table, the second cell names another column of that table.",
        _table(("Column", "Beside", "Heading on the page", "Meaning"), cells),
    )
