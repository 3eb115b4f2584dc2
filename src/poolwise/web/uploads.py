"""Uploaded files, held in memory only, each for the browser that sent it."""

import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass

from poolwise.api.preview import NamedBytes

MAX_UPLOAD = 200 * 10**6
_MOST_BYTES, _MOST_FILES = 3 * MAX_UPLOAD, 200


@dataclass(frozen=True)
class Upload:
    name: str
    contents: bytes

    def opened(self) -> NamedBytes:
        return NamedBytes(self.name, self.contents)


class Uploads:
    """Past its limits, the store forgets the files that were used longest ago."""

    def __init__(self, most_bytes: int = _MOST_BYTES) -> None:
        self._files: OrderedDict[tuple[str, str], Upload] = OrderedDict()
        self._most_bytes, self._lock = most_bytes, threading.Lock()

    def add(self, browser: str, name: str, contents: bytes) -> str:
        plain = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2]))[-150:]
        key = secrets.token_urlsafe(9)
        with self._lock:
            self._files[browser, key] = Upload(plain or "upload", contents)
            while (
                len(self._files) > _MOST_FILES or sum(len(f.contents) for f in self._files.values()) > self._most_bytes
            ):
                self._files.popitem(last=False)
        return key

    def get(self, browser: str, key: str) -> Upload | None:
        with self._lock:
            if (browser, key) in self._files:
                self._files.move_to_end((browser, key))
            return self._files.get((browser, key))
