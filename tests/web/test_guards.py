"""The page answers only its own browser on this computer, on every route."""

import contextlib
import http.client
import io
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import csv_rows, sample
from web_helpers import Client, serving

from poolwise.web.app import create_app
from poolwise.web.uploads import Upload, upload_store

POOLS = b"zone,size,result\n<b>A</b>,10,1\n<b>A</b>,10,0\nB,10,0\n"
COLUMNS = {"size": "size", "result": "result", "by": "zone"}
ROUTES = [
    (method, re.sub("<.*?>", "estimate", rule.rule.replace("<int:number>", "0")))
    for rule in create_app(8765).url_map.iter_rules()
    for method in sorted(rule.methods & {"GET", "POST"})
]
STRANGERS = [
    {"Host": "poolwise.example:8765"},
    {"Origin": "http://poolwise.example"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
]


@pytest.mark.parametrize("headers", STRANGERS)
def test_a_foreign_host_or_origin_is_refused_on_every_route(headers):
    client = Client()
    for method, path in ROUTES:
        if path != "/" or "Sec-Fetch-Site" not in headers:
            assert getattr(client, method.lower())(path, headers=headers).status_code == 403, path


def test_files_and_results_are_for_their_own_browser():
    client = Client()
    other, entries = Client(client.app), {"data": client.upload(POOLS), **COLUMNS}
    job = client.run("estimate", entries)["job"]
    assert other.problem("estimate", entries)[0] == "data"
    for part in ("", "/table/0", "/figure/0", "/download/csv"):
        assert (client.get(f"/job/{job}{part}").status_code, other.get(f"/job/{job}{part}").status_code) == (200, 404)
    assert other.post(f"/job/{job}/cancel").status_code == 404


@pytest.mark.parametrize("name", ["data", "join", "areas"])
def test_no_form_or_config_file_can_name_a_path(tmp_path, name):
    (path := tmp_path / "secret.csv").write_bytes(b"zone,size,result,hidden\nB,10,1,x\n")
    client = Client()
    entries = {"data": client.upload(POOLS), **COLUMNS, name: str(path), "config": str(path)}
    assert client.problem("estimate", entries)[0] == name
    assert "hidden" not in client.form("estimate", entries).replace('type="hidden"', "").replace(" hidden>", "")
    config = f"{'file' if name == 'data' else name} = '{path}'".encode()
    assert client.post("/estimate/settings", {"file": (io.BytesIO(config), "a.toml")}).json[name] == [
        [name, "/secret.csv"]
    ]


def test_names_and_labels_stay_text():
    client = Client()
    entries = {"data": client.upload(POOLS, "../<img src=x>a.csv"), **COLUMNS, "where.0.column": "zone"}
    entries |= {"where.0.how": "!=", "where.0.labels": "B"}
    for markup in (client.form("estimate", entries), client.answer("estimate", entries)):
        assert "<b>" not in markup
        assert "<img src=x" not in markup
        assert "&lt;b&gt;A" in markup
    assert (
        client.file("estimate", entries).headers["Content-Disposition"].endswith("=img-src-x-a-prevalence-by-zone.csv")
    )


def test_scripts_get_their_type_whatever_the_system_says(monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_: ("text/plain", None))
    with contextlib.closing(Client().get("/static/page.js")) as reply:
        assert reply.mimetype == "text/javascript"


def test_the_memory_for_uploads_is_bounded():
    uploads = upload_store(most_bytes=25)
    keys = [uploads.add("browser", Upload("a.csv", bytes(10))) for _ in range(3)]
    assert [uploads.get("browser", key) is not None for key in keys] == [False, True, True]


@pytest.mark.parametrize("path", ["/upload", "/report/settings", "/report/run"])
def test_a_huge_upload_is_refused_before_it_is_sent(address, path):
    with contextlib.closing(http.client.HTTPConnection(address.split("/")[2], timeout=10)) as connection:
        connection.request("POST", path, headers={"Content-Length": str(250 * 10**6)})
        assert connection.getresponse().status == 413


def test_a_busy_port_gets_another():
    with socket.create_server(("127.0.0.1", 0)) as busy, serving(port := busy.getsockname()[1]) as found:
        assert found.startswith("http://127.0.0.1:")
        assert f":{port}/" not in found


def test_twenty_requests_at_once_each_get_their_own_answer():
    app = create_app(8765)

    def ask(positives):
        return csv_rows(Client(app).file("calculator", {"positives": positives, "pools": 30, "size": 10}).text)

    with ThreadPoolExecutor(20) as threads:
        for positives, (row,) in enumerate(threads.map(ask, range(20))):
            assert float(row["upper"]) == pytest.approx(sample(positives, 30, 10)["upper"])
