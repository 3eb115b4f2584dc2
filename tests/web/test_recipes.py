"""Each recipe in the manual gives the same CSV through the page's fields, in Chromium, as on the command line."""

import re
import shlex
import shutil
import tomllib

import click
import pytest
import tomli_w
from refresh_docs import PAGES, run
from web_helpers import EXAMPLES, opened_page

from poolwise.api.registry import COMMANDS
from poolwise.cli.flags import parameters_of
from poolwise.web.tasks import TASKS


def recipes():
    for path in PAGES:
        text = path.read_text(encoding="utf-8")
        configs = {block.split()[1]: block for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL)}
        for number, command in enumerate(re.findall(r"^\$ ((?:.*\\\n)*.*)", text, re.MULTILINE)):
            words = shlex.split(re.sub(r" -o \S+", "", command.replace("\\\n", " ").rpartition("&&")[2]))[1:]
            words = [word.rpartition("examples/")[2] for word in words]
            entry = next(entry for entry in COMMANDS if words[: len(entry.name.split())] == entry.name.split())
            if entry.page_title:
                yield pytest.param(entry, words[len(entry.name.split()) :], configs, id=f"{path.stem}-{number}")


def as_config(entry, arguments, folder):
    """The recipe's options as a config file, which is how they get into the fields."""
    flags = click.Command("", params=parameters_of(entry)).make_context("", list(arguments)).params
    given = {name: value for name, value in flags.items() if value and name != "format"}
    options = {name: value if value is True or len(value) > 1 else value[0] for name, value in given.items()}
    if "config" not in options:
        return {"file" if name == "data" else name: value for name, value in options.items()}
    saved = tomllib.loads((folder / options.pop("config")).read_text())
    return {name: value for name, value in saved.items() if name != "output"} | options


@pytest.fixture(scope="module")
def shared_page(browser, address):
    """One for all recipes, and without pictures, since each new page or picture takes longer than most recipes."""
    with opened_page(browser, address) as page:
        page.browser.route("**/figure/*", lambda route: route.abort())
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    shared_page.browser.evaluate("() => localStorage.clear()")


@pytest.mark.parametrize(("entry", "arguments", "configs"), list(recipes()))
def test_a_recipe_gives_the_same_csv(page, tmp_path, entry, arguments, configs):
    shutil.copytree(EXAMPLES, folder := tmp_path / "files")
    for name, text in configs.items():
        (folder / name).write_text(re.sub(r"(?m)^output = .*", "", text))
    options = as_config(entry, arguments, folder)
    (config := tmp_path / "recipe.toml").write_text(tomli_w.dumps(options))
    task = TASKS["calculator" if entry.name == "estimate" and "file" not in options else entry.name.replace(" ", "-")]
    page.open(f"/{task.address}").load(config)
    for name, option in task.options.items():
        if option.is_file and (file := options.get("file" if name == "data" else name)):
            page.drop(name, folder / file)
    assert "Download" in (shown := page.run()), shown
    expected = run([*entry.name.split(), *arguments, "--format", "csv"], folder)
    assert page.download("CSV", tmp_path).read_text(encoding="utf-8") == expected.stdout, expected.stderr
