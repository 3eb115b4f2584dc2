"""Rewrite what the docs show of the program: the output of each console example, and the generated reference.

Each page is followed from the top in an empty folder, as a reader would follow it. A `toml` block is saved under the
name in its first line, and a `csv` block under the name after its fence. The poolwise commands of an `sh` block are
run, and those of a `console` block get their output. The tests check that running this would change nothing.
"""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from click.testing import CliRunner
from reference_pages import command_pages, with_columns

from poolwise.cli.commands import root

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_LINES = 16
BLOCK = re.compile(r"^```(?P<kind>\w+) ?(?P<name>.*)\n(?P<text>(?s:.*?))^```", re.MULTILINE)
# A command goes on past each line that ends in a backslash.
COMMAND = r"(?:.*\\\n)*.*"


def in_example_folder():
    folder = tempfile.TemporaryDirectory()
    shutil.copytree(ROOT / "src" / "poolwise" / "examples", folder.name, dirs_exist_ok=True)
    return folder


def run(arguments, folder="."):
    """The command line in this process, which saves loading the libraries for each example. It must succeed."""
    with contextlib.chdir(folder):
        done = CliRunner().invoke(root, list(map(str, arguments)), prog_name="poolwise", catch_exceptions=False)
    if done.exit_code:
        raise RuntimeError(f"{arguments}\n{done.stderr}")
    return done


def output_of(command, folder):
    """The README's first command installs and then runs; only the run is repeated here."""
    words = shlex.split(command.replace("\\\n", " ").rpartition("&&")[2], comments=True)
    arguments = [str(ROOT / word) if word.startswith("src/") else word for word in words[1:]]
    done = run(arguments, folder)
    lines = done.stdout.splitlines()
    return "".join(f"{line}\n" for line in lines[:MOST_LINES] + ["..."] * (len(lines) > MOST_LINES)) + done.stderr


def followed(block, folder):
    """Do what the block asks of a reader, and give it back as it should be shown."""
    kind, text = block["kind"], block["text"]
    if kind == "toml":
        (Path(folder) / text.split()[1]).write_text(text, encoding="utf-8")
    elif kind == "csv":
        (Path(folder) / block["name"]).write_text(text, encoding="utf-8")
    elif kind == "sh":
        for command in re.findall(rf"^poolwise (?!serve){COMMAND}", text, re.MULTILINE):
            output_of(command, folder)
    elif kind == "console":
        commands = re.findall(rf"^\$ ({COMMAND})", text, re.MULTILINE)
        return "```console\n" + "".join(f"$ {command}\n{output_of(command, folder)}" for command in commands) + "```"
    return block[0]


def refreshed(page):
    text = page.read_text(encoding="utf-8")
    if page == REFERENCE / "columns.md":
        return with_columns(text)
    with tempfile.TemporaryDirectory() as folder:
        return BLOCK.sub(lambda block: followed(block, folder), text)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path), encoding="utf-8")
    for name, generated in command_pages().items():
        (REFERENCE / name).write_text(generated, encoding="utf-8")
