"""A command at work in a thread of its own, which says how far it is and can be cancelled."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from poolwise.api.options.parsing import tables_in
from poolwise.api.preview import NamedBytes
from poolwise.errors import InputError
from poolwise.output.result import Result
from poolwise.progress import listener
from poolwise.web.tasks import Task
from poolwise.web.uploads import Upload

_FAULT = "Something went wrong inside poolwise. The window in which it was started has the details."


class _Cancelled(BaseException):
    """Not an Exception, so that no step of the work takes it for a failure of its own."""


class Job:
    """It ends with a `result` or an `error`, unless it is cancelled. `progress` is the step, and how much is done."""

    def __init__(self, task: Task, read_form: Callable[[], Mapping[str, Any]], uploads: list[Upload]) -> None:
        self.task, self._read_form = task, read_form
        self.keywords: Mapping[str, Any] = {}
        self.examples = [upload for upload in uploads if upload.example]
        self.stem = uploads[0].name.rpartition(".")[0] if uploads else ""
        self.result: Result | None = None
        self.error: InputError | None = None
        self.progress: tuple[str, int, int] | None = None
        self._is_cancelled = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def _listen(self, step: str, done: int, total: int) -> None:
        if self._is_cancelled:
            raise _Cancelled
        self.progress = step, done, total

    def _work(self) -> None:
        listener.set(self._listen)
        try:
            self.keywords = self._read_form()
            self.result = self.task.entry.function(**self.keywords)
        except InputError as error:
            self.error = error
        except _Cancelled:
            self.error = InputError("The work was cancelled.")
        except Exception:
            logging.exception("A command failed.")
            self.error = InputError(_FAULT)
        finally:
            # Only the files' names are needed from here on.
            del self._read_form
            for file in (each for value in self.keywords.values() for each in tables_in(value)):
                if isinstance(file, NamedBytes):
                    file.close()

    def has_ended(self, within: float) -> bool:
        self._thread.join(within)
        return not self._thread.is_alive()

    def cancel(self) -> None:
        """The work stops at its next report of progress."""
        self._is_cancelled = True
