"""The real server on this computer, and Chromium to use it with."""

import shutil

import pytest
from web_helpers import Page, serving


@pytest.fixture(scope="session")
def address():
    with serving() as found:
        yield found


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=path))
        launched.close()


@pytest.fixture
def page(browser, address):
    """It fails a test in which a script breaks, or anything is asked of another computer."""
    context, problems = browser.new_context(base_url=address), []
    opened = context.new_page()
    opened.set_default_timeout(60_000)
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or problems.append(sent.url))
    opened.on("dialog", lambda dialog: dialog.accept())
    yield Page(opened)
    context.close()
    assert not problems
