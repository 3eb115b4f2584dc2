"""A finished job's result: as a part of the page, as pieces that the page asks for later, and as files."""

import io
import re

from flask import Response, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from poolwise.api.saving import config_text
from poolwise.output.files.writing import WRITERS
from poolwise.output.narrative.verdicts import verdict_explanation
from poolwise.output.readable import Readable
from poolwise.output.result import Result
from poolwise.output.shells import SHELLS
from poolwise.output.weekly.bulletin import Bulletin
from poolwise.web.jobs import Job

_ROWS_AT_A_TIME = 100
_DOWNLOADS = {"html": "Report to send", "xlsx": "Excel", "csv": "CSV", "geojson": "Map layer", "toml": "Settings"}


def _result(job: Job) -> Result:
    assert job.result is not None
    return job.result


def _commands(job: Job) -> dict[str, str]:
    """For each shell. An example's files are written first, since they are nowhere on disk."""
    lines = [["poolwise", "example", "--table", upload.example, "-o", upload.name] for upload in job.examples]
    lines.append(list(_result(job).record.words))
    return {shell: "\n".join(map(spelled, lines)) for shell, spelled in SHELLS.items()}


def page(job: Job, key: str) -> str:
    result = _result(job)
    has_places = bool(job.keywords.keys() & {"lat", "area_name"}) and not isinstance(result, Bulletin)
    return render_template(
        "answer.html",
        result=result,
        task=job.task,
        address=f"/job/{key}",
        is_bulletin=isinstance(result, Bulletin),
        explanation=verdict_explanation(result),
        table_of=lambda number: table(job, key, number),
        downloads={ending: words for ending, words in _DOWNLOADS.items() if has_places or ending != "geojson"},
        commands=_commands(job),
    )


def table(job: Job, key: str, number: int) -> str:
    """Some of a table's rows. It is sorted and searched whole, however long it is."""
    result, asked = _result(job), request.args
    tables = {"": result.table, **result.more_tables}
    if number >= len(tables):
        abort(404)
    title, readable = list(tables)[number], Readable.of(list(tables.values())[number])
    sort, is_falling = asked.get("sort", type=int), "falling" in asked
    sort = sort if sort is not None and 0 <= sort < len(readable.columns) else None
    rows, start = readable.rows(sort, is_falling, asked.get("search", "")), max(asked.get("start", 0, type=int), 0)
    return render_template(
        "table.html",
        title=title,
        address=f"/job/{key}/table/{number}",
        readable=readable,
        cells=readable.cells(rows[start : start + _ROWS_AT_A_TIME]),
        view={"sort": sort, "falling": is_falling, "start": start, "step": _ROWS_AT_A_TIME, "found": len(rows)},
        is_long=len(readable) > 10,
    )


def figure(job: Job, _: str, number: int) -> ResponseReturnValue:
    from poolwise.output.files.images import rendered

    image = rendered(_result(job), "svg", titled=False, number=number, narrow="narrow" in request.args)
    return Response(image, mimetype="image/svg+xml")


def download(job: Job, _: str, ending: str) -> ResponseReturnValue:
    result, buffer = _result(job), io.BytesIO()
    if ending not in _DOWNLOADS:
        abort(404)
    if ending == "toml":
        buffer.write(config_text(job.task.entry, job.keywords).encode())
        what = f"{job.task.title} settings"
    else:
        WRITERS[f".{ending}"](result, buffer)
        period = result["period"][0] if isinstance(result, Bulletin) else ""
        what = f"{job.stem} {result.title} {period}"
    name = "-".join(re.findall(r"\w+", what.lower()))[:100]
    return send_file(io.BytesIO(buffer.getvalue()), as_attachment=True, download_name=f"{name}.{ending}")
