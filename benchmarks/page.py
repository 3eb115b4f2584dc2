"""The local page in Chromium: the time from the click to the answer, and to its last picture."""

import shutil
import statistics
import sys
import time
from pathlib import Path

from tools import print_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from web_helpers import Page, serving

CHICAGO = Path(__file__).parents[2] / "shared" / "data" / "chicago-portal" / "wnv.csv"
_TIMED = """async () => {
  const answer = document.getElementById("answer"), start = performance.now();
  const shown = new Promise((done) => new MutationObserver(done).observe(answer, { childList: true }));
  document.getElementById("run").click();
  await shown;
  const words = performance.now();
  await Promise.all([...document.images].map((image) => image.decode()));
  return [words - start, performance.now() - start];
}"""


def timed(page, runs=5):
    """The first run, which a user meets, and the median of the rest."""
    times = [[each / 1000 for each in page.settled().browser.evaluate(_TIMED)] for _ in range(runs)]
    return *times[0], *(statistics.median(each) for each in zip(*times[1:], strict=True))


def rows(page):
    yield "Calculator", *timed(page.open("/calculator").set({"positives": "3", "pools": "24", "size": "7"}))
    if CHICAGO.exists():
        page.open("/")
        start = time.perf_counter()
        page.drop("data", CHICAGO)
        yield "Chicago's file, from the drop to its columns", time.perf_counter() - start, "", "", ""
        yield "Chicago's report, with its map", *timed(page)


def main(folder, only=""):
    from playwright.sync_api import sync_playwright

    with serving() as address, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = Page(browser.new_context(base_url=address).new_page())
        print_table("The page", ["Seconds", "First: answer", "Pictures", "Again: answer", "Pictures"], rows(page))
