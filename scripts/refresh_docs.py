"""Rewrite what the docs show of the program: the output of each console example, and docs/reference/commands.md.

The tests check that running this would change nothing.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import poolwise
from poolwise.api.command import description_of
from poolwise.api.options.declaring import options_of
from poolwise.api.registry import COMMANDS
from poolwise.cli.flags import help_of
from poolwise.errors import as_flag

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MOST_LINES = 16


def in_example_folder():
    folder = tempfile.TemporaryDirectory()
    shutil.copytree(ROOT / "src" / "poolwise" / "examples", folder.name, dirs_exist_ok=True)
    return folder


def output_of(command, folder):
    """The README's first command installs and then runs; only the run is repeated here."""
    words = shlex.split(command.replace("\\\n", " ").rpartition("&&")[2])
    arguments = [str(ROOT / word) if word.startswith("src/") else word for word in words[1:]]
    settings = {"cwd": folder, "env": os.environ | {"PYTHONUTF8": "1"}, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, "-m", "poolwise", *arguments], **settings)
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stderr}")
    lines = done.stdout.splitlines()
    return "".join(f"{line}\n" for line in lines[:MOST_LINES] + ["..."] * (len(lines) > MOST_LINES)) + done.stderr


def option_row(option):
    usage = "FILE" if option.name == "data" else f"{as_flag(option.name)} {option.metavar or ''}".strip()
    cells = [cell.replace("|", "\\|") for cell in (f"`{usage}`", help_of(option))]
    return f"| {' | '.join(cells)} |"


def reference():
    """An option is described under the first command that takes it."""
    commands = [(entry.name, entry.python_name, entry.function) for entry in COMMANDS]
    commands.sort(key=lambda command: command[0].startswith("plan "))
    lines, first_use = [], {}
    for name, python_name, function in [*commands, ("posterior", "posterior", poolwise.posterior)]:
        lines += [f"## {name}", "", f"{description_of(function)} In Python: `poolwise.{python_name}`.", ""]
        own, shared = [], {}
        for keyword, option in options_of(function).items():
            row = option_row(option)
            home = first_use.setdefault(row, name)
            if home == name:
                own.append(row)
            else:
                shared.setdefault(home, []).append("`FILE`" if keyword == "data" else f"`{as_flag(keyword)}`")
        if own:
            lines += ["| Option | Meaning |", "|---|---|", *own, ""]
        lines += [f"As for `{home}`: {', '.join(flags)}.\n" for home, flags in shared.items()]
    return "\n".join(lines)


def refreshed(page):
    text = page.read_text(encoding="utf-8")
    if page.name == "commands.md":
        return text[: text.index("## estimate")] + reference()
    with in_example_folder() as folder:

        def rewritten(block):
            if block[1] == "toml":
                (Path(folder) / block[2].split()[1]).write_text(block[2])
                return block[0]
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)", block[2], re.MULTILINE)
            return "```console\n" + "".join(f"$ {c}\n{output_of(c, folder)}" for c in commands) + "```"

        return re.sub(r"```(console|toml)\n(.*?)```", rewritten, text, flags=re.DOTALL)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path), encoding="utf-8")
