"""The real server on this computer, and Chromium to use it with."""

import shutil

import pytest
from web_helpers import opened_page, serving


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
    with opened_page(browser, address) as opened:
        yield opened
