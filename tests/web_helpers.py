"""Using the local page: in a browser as a person does, and without one as its script does."""

import contextlib
import html
import io
import re
import subprocess
import sys

from helpers import ROOT
from werkzeug.datastructures import MultiDict

from poolwise.web.app import create_app

EXAMPLES = ROOT / "src" / "poolwise" / "examples"
BASE = "http://127.0.0.1:8765"
FLAG = re.compile(r"(?<![\w-])--[a-z]|`\w+`|poolwise (estimate|compare|check|regress|risk|plan|report|vector-index)")


@contextlib.contextmanager
def serving(port=0):
    command = [sys.executable, "-m", "poolwise", "serve", "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stdout if (found := re.search(r"http\S+", line)))
        finally:
            process.terminate()


class Page:
    """Each step waits until the form has been drawn again."""

    def __init__(self, browser_page):
        self.browser = browser_page

    def __call__(self, selector):
        return self.browser.locator(selector)

    def settled(self):
        self("#form[aria-busy=false]").wait_for()
        return self

    def open(self, address):
        self.browser.goto(address)
        return self.settled()

    def field(self, name):
        return self(f'[id="{name}"]')

    def reach(self, name):
        """Unfolds whatever hides a field."""
        for section in self(f'details:not([open]):has([data-option="{name.partition(".")[0]}"])').element_handles():
            section.query_selector("summary").click()
        if self.field(name).is_hidden():
            self(f'[data-action=reveal]:has(+ * [id="{name}"])').click()
        return self.field(name)

    def drop(self, name, *paths):
        """As the system hands files to the browser when they are dragged onto a box."""
        self.reach(name).scroll_into_view_if_needed()
        box, session = self.field(name).bounding_box(), self.browser.context.new_cdp_session(self.browser)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        with self.browser.expect_response("**/form?*"):
            for kind in ("dragEnter", "dragOver", "drop"):
                session.send(
                    "Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 20, "y": box["y"] + 20, "data": data}
                )
        return self.settled()

    def load(self, config):
        self.field("settings").set_input_files(config)
        return self.settled()

    def set(self, entries):
        for name, value in entries.items():
            field = self.reach(name)
            if field.evaluate("element => element.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)
            self.settled()
        return self

    def click(self, words):
        self.browser.get_by_role("button", name=words, exact=True).click()
        return self.settled()

    def run(self):
        """The answer's text, or else the message."""
        self.browser.evaluate("() => document.querySelectorAll('#answer > *, #problem').forEach((old) => old.remove())")
        self.field("run").click()
        self("#answer > section, #problem").wait_for()
        return self.settled()("#answer .current, #problem").inner_text()

    def download(self, words, folder):
        with self.browser.expect_download() as started:
            self.browser.get_by_role("link", name=words, exact=True).click()
        started.value.save_as(path := folder / started.value.suggested_filename)
        return path


@contextlib.contextmanager
def opened_page(browser, address):
    """It fails a test in which a script breaks, or anything is asked of another computer."""
    context, problems = browser.new_context(base_url=address), []
    opened = context.new_page()
    opened.set_default_timeout(60_000)
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or problems.append(sent.url))
    opened.on("dialog", lambda dialog: dialog.accept())
    yield Page(opened)
    context.close()
    assert not problems


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<pre.*?</pre>|<[^>]+>", " ", markup, flags=re.DOTALL)).split())


class Client:
    def __init__(self, app=None):
        self.app = app or create_app(8765)
        self._client = self.app.test_client()

    def get(self, path, **more):
        return self._client.get(path, base_url=BASE, **more)

    def post(self, path, data=None, **more):
        reply = self._client.post(path, base_url=BASE, data=MultiDict(data) if isinstance(data, list) else data, **more)
        # A large body is a temporary file.
        reply.request.input_stream.close()
        return reply

    def upload(self, contents, name="pools.csv"):
        return self.post("/upload", {"file": (io.BytesIO(contents), name)}).json[0]

    def form(self, task, entries, job=""):
        return self.post(f"/{task}/form?job={job}", entries).text

    def run(self, task, entries):
        reply = self.post(f"/{task}/run", entries).json
        while reply["state"] == "working":
            reply = self.get(f"/job/{reply['job']}").json
        return reply

    def answer(self, task, entries):
        reply = self.run(task, entries)
        assert reply["state"] == "answered", self.problem(task, entries)
        return reply["answer"]

    def file(self, task, entries, ending="csv"):
        return self.get(f"/job/{self.run(task, entries)['job']}/download/{ending}")

    def problem(self, task, entries):
        """The option beside which the message stands, and the message. None if there is an answer."""
        if (reply := self.run(task, entries))["state"] == "answered":
            return None
        before, message = re.search(
            r'(.*)id="problem" role="alert">(.*?)</p>', self.form(task, entries, reply["job"]), re.DOTALL
        ).groups()
        return re.findall(r'data-option="(\w+)"|id="general"', before)[-1], html.unescape(message)
