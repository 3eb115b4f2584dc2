"""The page's fields and messages come from the commands' own options."""

import html
import io
import re

import pytest

from poolwise.api.options.declaring import options_of
from poolwise.web.app import create_app
from poolwise.web.tasks import FILE_TASKS, PLANS

BASE = "http://127.0.0.1:8765"


@pytest.fixture
def client():
    return create_app(8765).test_client()


@pytest.fixture
def example(client):
    return client.post("/upload", base_url=BASE, data={"example": "yes"}).location


def field_names(text):
    return set(re.findall(r'<(?:input|select|textarea)[^>]* name="(\w+)"', text))


def problem(reply):
    return html.unescape(re.search(r'id="problem"[^>]*>(.*?)</p>', reply.text)[1])


@pytest.mark.parametrize("task", FILE_TASKS.values(), ids=FILE_TASKS)
def test_the_file_page_offers_every_option(client, example, task):
    missing = options_of(task.entry.function).keys() - field_names(client.get(example, base_url=BASE).text)
    # These tables are no workbooks, and the page takes no boundaries.
    missing -= {"sheet", "traps_sheet", "areas", "area_name"}
    assert missing == {"config", "join", "on", "join_sheet", "join_encoding"}


def test_a_form_cannot_name_a_file_to_join(client, example, tmp_path):
    (path := tmp_path / "zones.csv").write_text("zone,region\nEast,Coast\n")
    reply = client.get(f"{example}&run=1&size=size&result=result&by=region&join={path}&on=zone", base_url=BASE)
    assert "has no column 'region'" in problem(reply)


def test_a_range_can_be_typed(client, example):
    reply = client.get(example + "&run=1&size=size&result=result&where=size%3E%3D10", base_url=BASE)
    assert "Rows where size>=10" in html.unescape(reply.text)


@pytest.mark.parametrize("kind", PLANS)
def test_a_plan_offers_every_option(client, kind):
    offered = field_names(client.get(f"/plan/{kind}", base_url=BASE).text)
    assert offered == options_of(PLANS[kind].entry.function).keys() - {"config"}


def test_the_calculator_offers_what_needs_no_file(client):
    expected = (
        "positives pools size individuals sensitivity specificity "
        "dilution estimator interval prior prior_absent level bound"
    )
    assert field_names(client.get("/calculator", base_url=BASE).text) == {*expected.split(), "per", "threshold", "like"}


def test_a_message_names_fields_by_their_labels(client):
    reply = client.get("/calculator?positives=1&pools=9&size=5&estimator=mle&prior=jeffreys", base_url=BASE)
    assert problem(reply) == (
        "“Prior” has no effect on a classical estimator and interval. Leave it out, or add “Interval” set to hpd."
    )


def test_folded_options_reach_the_command(client, example):
    fields = "&run=1&size=size&result=result&bound=upper&sensitivity=&sensitivity_number=0.9&totals=on"
    text = client.get(example + fields + "&where=zone%3DEast%0D%0Aspecies%3Dtarsalis", base_url=BASE).text
    for words in ("--bound upper", "--sensitivity 0.9", "--totals", "--where zone=East --where species=tarsalis"):
        assert words in text


def test_the_columns_are_listed_in_the_encoding_that_is_given(client):
    table = io.BytesIO("зона,size,result\nA,10,1\n".encode("cp1251"))
    link = client.post("/upload", base_url=BASE, data={"data_file": (table, "pools.csv")}).location
    assert 'name="by" value="зона"' in client.get(link + "&encoding=cp1251", base_url=BASE).text
    reply = client.get(link + "&encoding=nonesuch&run=1&size=size&result=result", base_url=BASE)
    assert "nonesuch" in problem(reply)
    assert "encoding" in field_names(reply.text)
