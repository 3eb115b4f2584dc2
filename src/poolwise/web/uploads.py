"""What the server holds, in memory only, each for the browser that sent it or asked for it."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from poolwise.api.preview import HeldFile, Preview

MAX_UPLOAD = 200 * 10**6
_LONGEST_NAME = 150

Held = TypeVar("Held")


class Store(Generic[Held]):
    """Past `most` things, or `most_bytes` by their `size`, it forgets those that were used longest ago."""

    def __init__(
        self,
        most: int,
        most_bytes: float = 0,
        size: Callable[[Held], int] = lambda _: 0,
        forget: Callable[[Held], None] = lambda _: None,
    ) -> None:
        self._forget = forget
        self._held: OrderedDict[tuple[str, str], Held] = OrderedDict()
        self._most, self._most_bytes, self._size, self._lock = most, most_bytes, size, threading.Lock()

    def add(self, browser: str, thing: Held) -> str:
        key = secrets.token_urlsafe(9)
        with self._lock:
            self._held[browser, key] = thing
            while len(self._held) > self._most or sum(map(self._size, self._held.values())) > self._most_bytes:
                self._forget(self._held.popitem(last=False)[1])
        return key

    def get(self, browser: str, key: str) -> Held | None:
        with self._lock:
            if (browser, key) in self._held:
                self._held.move_to_end((browser, key))
            return self._held.get((browser, key))


@dataclass(frozen=True)
class Upload(HeldFile):
    """`example` names the generated table that it is. `looks` holds the latest preview that starts with this file."""

    example: str = ""
    looks: dict[Any, Preview] = field(default_factory=dict, compare=False)

    @classmethod
    def named(cls, name: str, contents: bytes) -> "Upload":
        """Without any folder or control character in its name."""
        plain = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2]))
        return cls(plain[-_LONGEST_NAME:] or "upload", contents)


def upload_store(most_bytes: int = 3 * MAX_UPLOAD) -> Store[Upload]:
    return Store(200, most_bytes, lambda upload: len(upload.contents))
