"""The local page, through its real server on this computer, and in a real browser."""

import contextlib
import html
import http.client
import io
import re
import shlex
import shutil
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from helpers import CHICAGO, cli, csv_rows, real_file, sample

from poolwise.web.app import create_app
from poolwise.web.uploads import Uploads

BASE = "http://127.0.0.1:8765"
POOLS = b"zone,size,result\n<b>A</b>,10,1\n<b>A</b>,10,0\nB,10,weak\n"


@contextlib.contextmanager
def serving(port=0):
    command = [sys.executable, "-m", "poolwise", "serve", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := re.search(r"http\S+", line)))
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def address():
    with serving() as found:
        yield found


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=path))
        launched.close()


@pytest.fixture
def page(browser, address):
    context, problems = browser.new_context(base_url=address), []
    opened = context.new_page()
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("request", lambda request: request.url.startswith((address, "data:")) or problems.append(request.url))
    yield opened
    context.close()
    assert not problems


def upload(client, name="pools.csv"):
    reply = client.post("/upload", base_url=BASE, data={"data_file": (io.BytesIO(POOLS), name)})
    return reply.location + "&run=1&size=size&result=result&by=zone&word=weak&meaning=skip"


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "poolwise.example:8765"},
        {"Origin": "http://poolwise.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(headers):
    client = create_app(8765).test_client()
    assert client.get("/calculator", base_url=BASE).status_code == 200
    assert client.get("/calculator", base_url=BASE, headers=headers).status_code == 403


def test_an_upload_is_for_its_own_browser_and_no_form_names_a_path(tmp_path):
    app = create_app(8765)
    owner, stranger = app.test_client(), app.test_client()
    link = upload(owner)
    assert "&lt;b&gt;A" in owner.get(link, base_url=BASE).text
    assert "no longer held" in stranger.get(link, base_url=BASE).text
    (tmp_path / "private.csv").write_text("secret,size,result\n1,5,0\n")
    for target in (
        f"/?run=1&data={tmp_path}/private.csv",
        f"{link}&task=vector-index&traps={tmp_path}/private.csv",
        f"/calculator?positives=1&data={tmp_path}/private.csv&config={tmp_path}/private.csv",
    ):
        reply = owner.get(target, base_url=BASE)
        assert (reply.status_code, "secret" in reply.text) == (422, False)


def test_names_stay_text_and_the_command_repeats_the_result(tmp_path):
    client, name = create_app(8765).test_client(), "-<i>it's $(ünï); x.csv"
    link = upload(client, name)
    text, download = client.get(link, base_url=BASE).text, client.get(link + "&download=csv", base_url=BASE)
    assert "<i>" not in text
    assert "<b>" not in text
    assert download.headers["Content-Disposition"].isascii()
    (tmp_path / name).write_bytes(POOLS)
    words = shlex.split(html.unescape(re.search(r'<pre id="command"[^>]*>(.*?)</pre>', text)[1]))
    assert cli(*words[1:], "--format", "csv", cwd=tmp_path).stdout == download.text


def test_the_page_filters_the_catch_and_says_so():
    client = create_app(8765).test_client()
    link = client.post("/upload", base_url=BASE, data={"example": "yes"}).location
    link += "&run=1&size=size&result=result&task=vector-index&catch=catch&catch_where=species%3Dtarsalis"
    text = client.get(link, base_url=BASE).text
    assert "Catch where species=tarsalis." in text
    assert "--catch-where species=tarsalis" in text


def test_the_memory_for_uploads_is_bounded():
    store = Uploads(most_bytes=25)
    keys = [store.add("me", "f", bytes(10)) for _ in range(3)]
    assert [store.get("me", key) is not None for key in keys] == [False, True, True]


def test_a_huge_upload_is_refused_before_it_is_sent(address):
    with contextlib.closing(http.client.HTTPConnection(address.split("/")[2], timeout=10)) as connection:
        connection.request("POST", "/upload", headers={"Content-Length": str(250 * 10**6)})
        assert connection.getresponse().status == 413


def test_a_busy_port_gets_another():
    with socket.create_server(("127.0.0.1", 0)) as busy, serving(port := busy.getsockname()[1]) as found:
        assert found.startswith("http://127.0.0.1:")
        assert f":{port}/" not in found


def test_twenty_requests_at_once_each_get_their_own_answer(address):
    def ask(positives):
        with urllib.request.urlopen(f"{address}calculator?positives={positives}&pools=30&size=10") as reply:
            return reply.read().decode()

    with ThreadPoolExecutor(20) as threads:
        for positives, text in enumerate(threads.map(ask, range(20))):
            assert f">{sample(positives, 30, 10)['upper']:.4g}<" in text


def test_from_chicagos_file_to_a_workbook_with_the_command_lines_numbers(page):
    path, strata = real_file("chicago-portal/wnv.csv"), ("SEASON YEAR", "WEEK", "SPECIES")
    page.goto("/")
    page.set_input_files("#data_file", path)
    page.select_option("#size", CHICAGO["size"])
    for name in strata:
        page.check(f'[name=by][value="{name}"]')
    page.click("#run")
    assert "827 strata" in page.inner_text(".headline")
    page.select_option("#per", "1000")
    with page.expect_navigation():
        page.click("#run")
    with page.expect_download() as download:
        page.click("a:text('Excel')")
    sheet = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))["Results"]
    by = [word for name in strata for word in ("--by", name)]
    expected = csv_rows(cli("estimate", path, "--size", CHICAGO["size"], *by, "--per", 1000, "--format", "csv").stdout)
    assert [cell.value for cell in sheet["I"][1:]] == pytest.approx(
        [float(row["upper"]) for row in expected], rel=1e-14
    )


def test_unknown_words_are_offered_for_mapping(page):
    page.goto("/")
    page.set_input_files("#data_file", {"name": "pools.csv", "mimeType": "text/csv", "buffer": POOLS})
    page.click("#run")
    assert "'weak' is not a known result" in page.inner_text("fieldset:has([name=result]) .error")
    page.select_option("#meaning1", "positive")
    page.click("#run")
    assert page.inner_text(".headline").startswith("2 of 3 pools")


def test_a_file_that_is_no_table_is_explained(page):
    page.goto("/")
    page.set_input_files("#data_file", {"name": "x.xlsx", "mimeType": "text/plain", "buffer": b"PK\x03\x04 damaged"})
    assert "cannot be read as a workbook" in page.inner_text(".error")


def test_the_example_gives_a_vector_index_and_a_comparison(page):
    page.goto("/")
    page.click("text=Try the example")
    page.check("[value=vector-index]")
    page.click("#run")
    assert "360 trap nights" in page.inner_text(".headline")
    page.check("[value=compare]")
    page.select_option("#between", "species")
    with page.expect_navigation():
        page.click("#run")
    assert "--between species" in page.inner_text("#command")


def test_the_calculator_by_keyboard_at_a_phones_width(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/calculator")
    page.focus("#positives")
    for typed, key in (("30", "Tab"), ("24", "Tab"), ("7", "Enter")):
        page.keyboard.type(typed)
        page.keyboard.press(key)
    page.wait_for_selector(".error")
    page.wait_for_load_state()
    assert "more positives" in page.inner_text(".field:has(#positives) .error")
    assert (page.input_value("#pools"), page.evaluate("document.activeElement.id")) == ("24", "positives")
    page.fill("#positives", "3")
    page.keyboard.press("Enter")
    assert "1.85%" in page.inner_text(".headline")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("kind", "fields", "words"),
    [
        ("precision", {"prevalence": "1%", "width": "1%", "size": "25"}, "pools of 25"),
        ("detect", {"prevalence": "1%", "size": "10"}, "30 pools of 10"),
        ("accept", {"good": "0.05%", "bad": "0.5%", "producer_risk": "10%", "size": "100"}, "10 pools of 100"),
    ],
)
def test_plans(page, kind, fields, words):
    page.goto(f"/plan/{kind}")
    for name, value in fields.items():
        page.fill(f"#{name}", value)
    page.click("#run")
    assert words in page.inner_text(".headline")
    page.wait_for_load_state()
    assert page.eval_on_selector("figure img", "image => image.naturalWidth") > 0
