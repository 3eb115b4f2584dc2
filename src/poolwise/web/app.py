"""The pages. Each reads its form, makes one call of the API, and shows the result with the report's templates."""

import io
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

import jinja2
from flask import Flask, abort, g, jsonify, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException

from poolwise.api.commands.example import example_bytes
from poolwise.api.options.source import SourceOptions
from poolwise.api.options.traps import TrapOptions
from poolwise.api.preview import Preview, preview
from poolwise.errors import InputError
from poolwise.output.files import html
from poolwise.output.files.writing import WRITERS
from poolwise.output.result import Result
from poolwise.progress import listener
from poolwise.web.forms import form_of
from poolwise.web.guards import guard
from poolwise.web.tasks import CALCULATOR, FILE_TASKS, PLANS, Task
from poolwise.web.uploads import MAX_UPLOAD, Upload, Uploads

_GONE = "That file is no longer held in memory. Choose it again."
_TOO_LARGE = "That file is over 200 MB, the limit for this page. The command line reads up to 4 GB."
# Each table that can be uploaded, with the options that say how to open it.
_TABLES = {
    SourceOptions.data.name: (SourceOptions.sheet.name, SourceOptions.encoding.name),
    TrapOptions.traps.name: (TrapOptions.traps_sheet.name, TrapOptions.traps_encoding.name),
}
_EXAMPLE_FORM = [
    ("by", "zone"),
    ("date", "date"),
    ("per", "1000"),
    ("species", "species"),
    ("visit", "date"),
    ("visit", "trap"),
]


@dataclass
class Answer:
    """What became of a form."""

    result: Result | None = None
    error: InputError | None = None
    files: dict[str, Upload] = field(default_factory=dict)
    previews: dict[str, Preview] = field(default_factory=dict)


def _check_columns_are_chosen(keywords: dict[str, Any]) -> None:
    """The form has already suggested the usual columns, so a blank means that the table has none."""
    if not keywords.keys() & {"size", "individuals", "pool_id", "test_id"}:
        raise InputError("Choose the column that holds the pool size, or type one size for all pools.", "size")
    if "result" not in keywords and "positives" not in keywords:
        raise InputError("Choose the column that holds each pool's result.", "result")


def _first_look(upload: Upload, sheet: str | None, encoding: str | None) -> Preview:
    if encoding:
        # A wrong encoding must not take the form away. The run reports it, beside its field.
        with suppress(InputError):
            return preview(upload.name, upload.contents, sheet, encoding)
    return preview(upload.name, upload.contents, sheet)


class Pages:
    def __init__(self) -> None:
        self._uploads = Uploads()
        self._progress: dict[str, tuple[str, int, int]] = {}

    def _run(self, task: Task, answer: Answer, files: dict[str, Upload]) -> Answer:
        browser = g.browser
        token = listener.set(lambda *state: self._progress.update({browser: state}))
        try:
            keywords = task.keywords(request.args)
            if files:
                _check_columns_are_chosen(keywords)
            answer.result = task.entry.function(**{name: file.opened() for name, file in files.items()}, **keywords)
        except InputError as error:
            answer.error = error
        finally:
            listener.reset(token)
            self._progress.pop(browser, None)
        return answer

    def _respond(self, template: str, answer: Answer, task: Task, **more: Any) -> ResponseReturnValue:
        ending = f".{request.args.get('download')}"
        if answer.result is not None and ending in (".xlsx", ".csv", ".html"):
            buffer = io.BytesIO()
            try:
                WRITERS[ending](answer.result, buffer)
            except InputError as error:
                abort(422, error.worded(task.spelling))
            stem = answer.files["data"].name.rpartition(".")[0] + "-" if answer.files else ""
            buffer.seek(0)
            return send_file(buffer, as_attachment=True, download_name=f"{stem}poolwise{ending}")
        query = urlencode([item for item in request.args.items(multi=True) if item[0] != "download"])
        return render_template(
            template, answer=answer, task=task, form=request.args, query=query, **more
        ), 422 if answer.error else 200

    def analyse(self) -> ResponseReturnValue:
        form, answer = request.args, Answer()
        task = FILE_TASKS.get(form.get("task", ""), FILE_TASKS["estimate"])
        for name, (sheet, encoding) in _TABLES.items():
            if form.get(name):
                try:
                    if not (upload := self._uploads.get(g.browser, form[name])):
                        raise InputError(_GONE)
                    answer.previews[name] = _first_look(upload, form.get(sheet), form.get(encoding))
                    answer.files[name] = upload
                except InputError as error:
                    answer.error = InputError(error.worded(task.spelling), name)
        if "data" not in answer.files:
            return self._respond("start.html", answer, task)
        if "run" in form and not answer.error:
            self._run(task, answer, {name: file for name, file in answer.files.items() if name in task.options})
        tasks = list(FILE_TASKS.values())
        return self._respond("analyse.html", answer, task, tasks=tasks, layout=form_of(tasks))

    def upload(self) -> ResponseReturnValue:
        """Take a file, and go back to the form with everything else as it was."""
        form = MultiDict(request.form)
        form.poplist("run")
        if form.pop("example", None):
            keys = [
                (name, self._uploads.add(g.browser, f"{table}.csv", example_bytes(table)))
                for name, table in (("data", "pools"), ("traps", "traps"))
            ]
            return redirect("/?" + urlencode(keys + _EXAMPLE_FORM), 303)
        for name, (sheet, _) in _TABLES.items():
            if (file := request.files.get(f"{name}_file")) and file.filename:
                if len(contents := file.read()) > MAX_UPLOAD:
                    abort(413)
                form[name] = self._uploads.add(g.browser, file.filename, contents)
                form.poplist(sheet)
        return redirect("/?" + urlencode(list(form.items(multi=True))), 303)

    def _without_a_file(self, template: str, task: Task, **more: Any) -> ResponseReturnValue:
        answer = self._run(task, Answer(), {}) if request.args else Answer()
        return self._respond(template, answer, task, layout=form_of([task]), **more)

    def calculator(self) -> ResponseReturnValue:
        return self._without_a_file("calculator.html", CALCULATOR)

    def plan(self, kind: str = next(iter(PLANS))) -> ResponseReturnValue:
        if kind not in PLANS:
            abort(404)
        return self._without_a_file("plan.html", PLANS[kind], plans=PLANS)

    def progress(self) -> ResponseReturnValue:
        return jsonify(self._progress.get(g.browser))


def _problem(error: HTTPException) -> ResponseReturnValue:
    message = _TOO_LARGE if error.code == 413 else error.description
    return render_template("problem.html", title=error.name, message=message), error.code or 500


def create_app(port: int) -> Flask:
    app, pages = Flask("poolwise.web"), Pages()
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD + 10**6
    app.jinja_options = {
        "loader": jinja2.ChoiceLoader([jinja2.PackageLoader("poolwise.web"), html.loader()]),
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(
        html.HELPERS,
        source=SourceOptions,
        max_upload=MAX_UPLOAD,
        too_large=_TOO_LARGE,
    )
    guard(app, port)
    app.add_url_rule("/", view_func=pages.analyse)
    app.add_url_rule("/upload", view_func=pages.upload, methods=["POST"])
    app.add_url_rule("/calculator", view_func=pages.calculator)
    app.add_url_rule("/plan", "plans", pages.plan)
    app.add_url_rule("/plan/<kind>", view_func=pages.plan)
    app.add_url_rule("/progress", view_func=pages.progress)
    app.register_error_handler(HTTPException, _problem)
    return app
