"""The page in Chromium, used as a person would use it."""

import socket

import pytest
from helpers import cli, csv_rows, real_file
from web_helpers import EXAMPLES, serving

from poolwise.web.tasks import TASKS

POOLS, TRAPS = EXAMPLES / "seasons.csv", EXAMPLES / "season-traps.csv"
PHONE = {"width": 390, "height": 800}


def test_next_weeks_report_takes_two_drops_and_a_click(page, tmp_path):
    page.open("/").drop("data", POOLS).drop("traps", TRAPS)
    assert "suggested" in page('[data-option="visit"]').inner_text()
    answer = page.set({"threshold": "0.75", "title": "Our county"}).run()
    assert all(heading in answer for heading in ("Our county", "The season", "Forecast", "The map"))
    page.browser.wait_for_function("() => [...document.images].every((image) => image.naturalWidth)")
    first, settings = page.download("CSV", tmp_path), page.download("Settings", tmp_path)
    assert (first.name, settings.name) == ("seasons-our-county-2025-w33.csv", "weekly-report-settings.toml")
    expected = first.read_text()

    for table in (POOLS, TRAPS):
        (tmp_path / table.name).write_bytes(table.read_bytes())
    assert cli("report", "--config", settings, "--format", "csv").stdout == expected
    page.click("Start afresh").load(settings)
    assert "Drop season-traps.csv here" in page('[data-option="traps"]').inner_text()
    page.drop("data", POOLS).drop("traps", TRAPS).run()
    assert page.download("CSV", tmp_path).read_text() == expected


def test_chicagos_report_needs_no_choice_and_a_long_table_starts_with_the_latest(page):
    answer = page.open("/").drop("data", real_file("chicago-portal/*.csv")).run()
    assert "The map" in answer
    page.open("/estimate").set({"by": "TRAP", "year": "SEASON YEAR", "week": "WEEK"}).run()
    rows = page(".results tbody tr")
    assert "2017" in rows.first.inner_text()
    page("[type=search]").fill("t115 2012")
    page.browser.get_by_text("Rows 1 to 100 of").wait_for(state="hidden")
    assert all("T115" in text and "2012" in text for text in rows.all_inner_texts())
    page.browser.get_by_role("button", name="Positive pools").click()
    page("[aria-sort=descending]").wait_for()
    place = [each.strip() for each in page(".results th").all_inner_texts()].index("Positive pools")
    positives = [int(row.locator("td").nth(place).inner_text()) for row in rows.all()]
    assert positives == sorted(positives, reverse=True) != sorted(positives)


def test_a_female_only_index_from_a_column_for_each_species(page, tmp_path):
    (pools := tmp_path / "pools.csv").write_text("species,size,result\npipiens,10,1\npipiens,10,0\ntarsalis,5,0\n")
    (traps := tmp_path / "traps.csv").write_text("trap,sex,Cx p,Cx t\nA,F,30,6\nA,M,500,500\nB,F,10,2\nB,M,500,500\n")
    page.open("/vector-index").drop("data", pools).drop("traps", traps)
    page.set({"catch.0.right": "Cx p", "catch.0.left": "pipiens", "catch.1.right": "Cx t", "catch.1.left": "tarsalis"})
    assert page.browser.get_by_label("F", exact=True).is_checked()
    page.run()
    rows = csv_rows(page.download("CSV", tmp_path).read_text())
    assert [float(row["abundance"]) for row in rows] == [20, 4, 24]


def test_no_mistake_change_of_tab_or_restart_loses_what_was_typed(page, tmp_path):
    (bad := tmp_path / "traps.xlsx").write_bytes(b"PK\x03\x04 cut off")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with serving(port) as address:
        page.open(address).drop("data", POOLS).set({"title": "Mine", "by": "species", "ahead": "2o"})
        assert "Periods to forecast" in page.run()
        assert page('[data-option="ahead"] #problem').is_visible()
        assert "damaged" in page.drop("traps", bad)('[data-option="traps"]').inner_text()
        page.open(f"{address}calculator").set({"pools": "24"})
    with serving(port):
        assert page.open(f"{address}calculator").field("pools").input_value() == "24"
        assert "Drop seasons.csv here" in page.open(address)('[data-option="data"]').inner_text()
        page.drop("data", POOLS)
        assert [page.field(name).input_value() for name in ("title", "by", "ahead")] == ["Mine", "species", "2o"]


def test_unknown_words_are_asked_about_and_the_questions_go_with_their_column(page, tmp_path):
    (path := tmp_path / "pools.csv").write_text("trap,size,result\nA,10,weak\nB,10,negative\nC,10,odd\n")
    page.open("/estimate").drop("data", path).set({"result": "trap"}).run()
    assert page("[name^='label.'][name$='.asked']").count() == 3
    page.set({"result": "result"}).run()
    assert page("[name^='label.'][name$='.asked']").count() == 2
    assert "1 of 2 pools" in page.set({"label.0.right": "positive", "label.1.right": "skip"}).run()


def test_a_result_is_marked_once_its_settings_change(page):
    page.open("/calculator").set({"positives": "3", "pools": "24", "size": "7"}).run()
    assert page(".stale").is_hidden()
    page.set({"positives": "4"})
    assert page(".stale").is_visible()
    assert page(".downloads").is_hidden()


def test_the_calculator_by_keyboard_answers_on_a_phones_first_screen(page):
    page.browser.set_viewport_size(PHONE)
    page.open("/calculator").field("positives").focus()
    for keys in ("3", "24", "7"):
        page.browser.keyboard.type(keys)
        page.browser.keyboard.press("Tab")
    page.field("threshold").fill("1")
    page.browser.keyboard.press("Enter")
    assert page(".headline").inner_text().startswith("The estimated prevalence is 1.85%")
    assert "more pools" in page("#answer").inner_text()
    for selector in (".headline", "figure img", ".results td:has-text('inconclusive')"):
        box = page(selector).bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


def test_long_work_shows_progress_and_can_be_cancelled(page):
    page.open("/risk").set({"prevalence": "1, 2, 3", "design": "30x50+30x20+30x10+30x5\n30x40+30x20+30x10+30x5"})
    with page.browser.expect_response("**/run") as started:
        page.field("run").click()
    page("#working progress[value]").wait_for()
    page.click("Cancel")
    assert page("#working").is_hidden()
    ended = f"async () => (await (await fetch('/job/{started.value.json()['job']}')).json()).state"
    while (state := page.browser.evaluate(ended)) == "working":
        pass
    assert state == "refused"
    assert not page("#answer").inner_text()


@pytest.mark.parametrize("task", [*(address for address, task in TASKS.items() if task.reads_pools), "plan-screen"])
def test_each_example_runs_passes_axe_and_fits_a_phone(page, task):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page.browser.set_viewport_size(PHONE)
    page.open(f"/{task}")
    assert not axe.run(page.browser).violations_count
    page.click("Try an example") if TASKS[task].reads_pools else page.set({"prevalence": "1"})
    page.run()
    assert page("#answer .headline").is_visible()
    page.browser.evaluate("() => document.querySelectorAll('details').forEach((each) => (each.open = true))")
    found = axe.run(page.browser)
    assert not found.violations_count, found.generate_report()
    assert page.browser.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def sexes(folder, name, female="Female"):
    (pools := folder / "pools.csv").write_text("date,size,result\n2025-08-12,10,1\n2025-08-12,10,0\n")
    rows = [
        f"2025-08-12,{trap},{sex},{catch}"
        for trap, sex, catch in (("A", "Female", 30), ("A", "Male", 500), ("B", female, 10))
    ]
    (traps := folder / name).write_text("\n".join(["date,trap,sex,catch", *rows, ""]))
    return pools, traps


def test_females_are_suggested_and_a_new_label_next_week_is_asked_about(page, tmp_path):
    pools, traps = sexes(tmp_path, "first.csv")
    assert "leaves out 500 'Male'" in page.open("/vector-index").drop("data", pools).drop("traps", traps).run()
    assert "'Gravid', new since" in page.drop("traps", sexes(tmp_path, "second.csv", "Gravid")[1]).run()
    page.browser.get_by_label("Gravid", exact=True).check()
    assert "40 caught" in page.run()


def test_a_threshold_keeps_its_meaning_and_a_removed_table_takes_its_settings_along(page, tmp_path):
    pools, traps = sexes(tmp_path, "traps.csv")
    page.open("/").drop("data", pools).set({"threshold": "2", "per": "1000"})
    assert page.field("threshold").input_value() == "20"
    assert page.drop("traps", traps).field("threshold").input_value() == ""
    assert "It was 20 per 1,000" in page('[data-option="threshold"]').inner_text()
    assert "vector index" in page.run()
    assert "vector index" not in page.click("Remove: Your table of trap catches").run()
