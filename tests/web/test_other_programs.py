"""The page in Firefox, its workbook in LibreOffice, and its command in bash and PowerShell."""

import csv
import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import csv_rows
from web_helpers import EXAMPLES, Client


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on the PATH")


def test_the_weekly_report_in_firefox(address):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    service = webdriver.FirefoxService(program("geckodriver"))
    with webdriver.Firefox(options, service) as firefox:
        firefox.implicitly_wait(30)

        def found(selector):
            return firefox.find_element("css selector", selector)

        firefox.get(address)
        for name, file in (("data", "seasons.csv"), ("traps", "season-traps.csv")):
            found(f"[aria-busy=false] #{name}").send_keys(str(EXAMPLES / file))
            found(f'[aria-busy=false] [data-option="{name}"] .held')
        found("#threshold").send_keys("0.75")
        found("#run").click()
        assert "vector index" in found("#answer .headline").text
        assert "Forecast" in found("#answer").text
        drawn = (
            "Promise.all([...document.images].map((image) => image.decode())).then((all) => arguments[0](all.length))"
        )
        assert firefox.execute_async_script(drawn) > 1


def test_the_workbook_reopens_in_libreoffice(tmp_path):
    office, client = program("libreoffice", "soffice"), Client()
    data = client.upload(b"zone,size,result\n=1+1,10,1\n=1+1,10,0\nB,10,0\n")
    entries = {"data": data, "size": "size", "result": "result", "by": "zone", "per": "100"}
    (tmp_path / "rates.xlsx").write_bytes(client.file("estimate", entries, "xlsx").data)
    profile, whole_numbers = (
        (tmp_path / "profile").as_uri(),
        "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,false,false",
    )
    command = [office, f"-env:UserInstallation={profile}", "--headless", "--convert-to", whole_numbers, "rates.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    with (tmp_path / "rates.csv").open(encoding="utf-8") as file:
        reopened = list(csv.DictReader(file))
    assert [row["zone"] for row in reopened] == ["=1+1", "B"]
    expected = csv_rows(client.file("estimate", entries).text)
    assert [float(row["upper"]) for row in reopened] == pytest.approx([float(row["upper"]) for row in expected])


@pytest.mark.parametrize(("shell", "names"), [("macOS and Linux", ["bash"]), ("PowerShell", ["pwsh"])])
def test_the_command_that_is_shown_runs(tmp_path, shell, names):
    path, client = program(*names), Client()
    contents = "Bob\u2019s zone,$size,result\nN;1,10,>40\nN;1,10,positive\n'S',10,>40\n007,10,>40\n".encode()
    (tmp_path / (name := "R&D pools(1).csv")).write_bytes(contents)
    awkward = {"data": client.upload(contents, name), "size": "$size", "result": "result", "by": "Bob\u2019s zone"}
    awkward |= {"label.0.left": ">40", "label.0.right": "negative", "threshold": "5", "per": "100"}
    awkward |= {
        "where.0.column": "Bob\u2019s zone",
        "where.0.labels": ["N;1", "007", "'S'"],
        "sensitivity.number": "45/50",
    }
    example = [tuple(entry) for each in client.post("/estimate/example").json.values() for entry in each]
    for entries in (awkward, [*example, ("size", "size"), ("result", "result")]):
        shown = re.search(rf'<pre data-shell="{shell}">(.*?)</pre>', client.answer("estimate", entries), re.DOTALL)[1]
        script = tmp_path / "run.ps1"
        script.write_text(html.unescape(shown) + " -o shown.csv\n", encoding="utf-8")
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            [path, script], cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert (tmp_path / "shown.csv").read_text(encoding="utf-8") == client.file("estimate", entries).text, (
            done.stderr
        )
