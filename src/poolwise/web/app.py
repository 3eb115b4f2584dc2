"""The routes. A page is an empty frame, which its script fills with the form and then with the answer."""

from collections.abc import Callable
from typing import Any

import jinja2
from flask import Flask, abort, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from poolwise.api.commands.example import example_bytes
from poolwise.errors import InputError
from poolwise.output.files import html
from poolwise.web import answers, memory
from poolwise.web.controls import COMPARISONS
from poolwise.web.forms import Form
from poolwise.web.guards import guard
from poolwise.web.jobs import Job
from poolwise.web.tasks import TABS, TASKS, Task
from poolwise.web.uploads import MAX_UPLOAD, Store, Upload, upload_store

_TOO_LARGE = f"That file is over {MAX_UPLOAD // 10**6} MB, the limit for this page. The command line reads up to 4 GB."
_FORGOTTEN = "That result is no longer held. Ask for it again."
# In seconds: how long a request waits for a job before it says how far that is.
_PATIENCE = 0.4
_MOST_JOBS = 30


def _task(address: str) -> Task:
    return TASKS.get(address) or abort(404)


def _sent_files() -> list[Upload]:
    uploads = [Upload.named(file.filename or "", file.read()) for file in request.files.getlist("file")]
    if not uploads:
        abort(400, "No file came with the request.")
    return uploads if max(len(upload.contents) for upload in uploads) <= MAX_UPLOAD else abort(413)


class Routes:
    def __init__(self) -> None:
        self._uploads, self._jobs = upload_store(), Store[Job](_MOST_JOBS, forget=Job.cancel)

    def _form(self, address: str) -> Form:
        return Form(_task(address), request.form, lambda key: self._uploads.get(g.browser, key))

    def _job(self, key: str) -> Job:
        return self._jobs.get(g.browser, key) or abort(404, _FORGOTTEN)

    def _entry(self, upload: Upload) -> str:
        return f"{self._uploads.add(g.browser, upload)}/{upload.name}"

    def page(self, address: str = next(iter(TASKS))) -> ResponseReturnValue:
        task = _task(address)
        tab = next(tab for tab in TABS if task in tab.tasks)
        return render_template("task.html", task=task, tab=tab, slots=memory.slots(task))

    def form(self, address: str) -> ResponseReturnValue:
        """With the error of the job that is named, if it has one."""
        form = self._form(address)
        form.suggest()
        if (job := self._jobs.get(g.browser, request.args.get("job", ""))) and job.error:
            form.show(job.error)
        return render_template("form.html", form=form, task=form.task)

    def upload(self) -> ResponseReturnValue:
        return jsonify([self._entry(upload) for upload in _sent_files()])

    def example(self, address: str) -> ResponseReturnValue:
        task = _task(address)
        entries = {}
        for name, value in task.entry.page_example.items():
            if task.options[name].is_file:
                entries[name] = [(name, self._entry(Upload(f"{value}.csv", example_bytes(value), example=value)))]
            else:
                entries[name] = task.controls[name].filled(value)
        return jsonify(entries)

    def settings(self, address: str) -> ResponseReturnValue:
        task = _task(address)
        try:
            return jsonify(memory.loaded(task, _sent_files()[0]))
        except InputError as error:
            abort(422, error.worded(task.spelling))

    def run(self, address: str) -> ResponseReturnValue:
        form = self._form(address)
        key = self._jobs.add(g.browser, Job(form.task, form.keywords, form.attachments.uploads))
        return self.state(key)

    def state(self, key: str) -> ResponseReturnValue:
        job = self._job(key)
        if not job.has_ended(_PATIENCE):
            return jsonify(job=key, progress=job.progress, state="working")
        if job.error:
            return jsonify(job=key, state="refused")
        return jsonify(job=key, state="answered", answer=answers.page(job, key))

    def cancel(self, key: str) -> ResponseReturnValue:
        self._job(key).cancel()
        return jsonify(None)

    def of_answer(self, view: Callable[..., ResponseReturnValue]) -> Callable[..., ResponseReturnValue]:
        def route(key: str, **parts: Any) -> ResponseReturnValue:
            job = self._job(key)
            try:
                return view(job, key, **parts) if job.result is not None else abort(404, _FORGOTTEN)
            except InputError as error:
                abort(422, error.worded(job.task.spelling))

        return route


def _problem(error: HTTPException) -> ResponseReturnValue:
    message = _TOO_LARGE if error.code == 413 else error.description
    if request.accept_mimetypes.best == "application/json":
        return jsonify(problem=message), error.code or 500
    return render_template("problem.html", title=error.name, message=message), error.code or 500


def create_app(port: int) -> Flask:
    app, routes = Flask("poolwise.web"), Routes()
    app.config["MAX_CONTENT_LENGTH"] = MAX_UPLOAD + 10**6
    app.jinja_options = {
        "loader": jinja2.ChoiceLoader([jinja2.PackageLoader("poolwise.web"), html.loader()]),
        "trim_blocks": True,
        "lstrip_blocks": True,
    }
    app.jinja_env.globals.update(html.HELPERS, tabs=TABS, comparisons=COMPARISONS)
    app.jinja_env.globals.update(max_upload=MAX_UPLOAD, too_large=_TOO_LARGE)
    app.jinja_env.tests.update(html.TESTS, set_in=lambda control, form: form.is_set(control))
    guard(app, port)
    rules: dict[str, Callable[..., ResponseReturnValue]] = {
        "GET /": routes.page,
        "GET /<address>": routes.page,
        "POST /<address>/form": routes.form,
        "POST /<address>/example": routes.example,
        "POST /<address>/settings": routes.settings,
        "POST /<address>/run": routes.run,
        "POST /upload": routes.upload,
        "GET /job/<key>": routes.state,
        "POST /job/<key>/cancel": routes.cancel,
        "GET /job/<key>/table/<int:number>": routes.of_answer(answers.table),
        "GET /job/<key>/figure/<int:number>": routes.of_answer(answers.figure),
        "GET /job/<key>/download/<ending>": routes.of_answer(answers.download),
    }
    for rule, view in rules.items():
        method, path = rule.split()
        app.add_url_rule(path, endpoint=path, view_func=view, methods=[method])
    app.register_error_handler(HTTPException, _problem)
    return app
