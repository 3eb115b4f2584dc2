"""Notices, which name options as each interface does."""

from enum import Enum, auto

from poolwise.errors import Spelling, as_keyword, worded


class Topic(Enum):
    """What a notice is about, where a result that is built from others must know."""

    LEARNED_BY_SMOOTHING = auto()
    NOT_SMOOTHED = auto()


class Notice(str):
    """Text in Python's words that remembers its mentions, so that it can be put in another interface's.

    >>> from poolwise.errors import as_flag, mention
    >>> notice = Notice(f"To join them, use {mention('merge')}.")
    >>> notice, notice.worded(as_flag)
    ('To join them, use `merge`.', 'To join them, use --merge.')
    """

    _with_mentions: str
    topic: Topic | None

    def __new__(cls, text: str, topic: Topic | None = None) -> "Notice":
        with_mentions = text._with_mentions if isinstance(text, Notice) else text
        notice = super().__new__(cls, worded(with_mentions, as_keyword))
        notice._with_mentions, notice.topic = with_mentions, topic or topic_of(text)
        return notice

    def worded(self, spelling: Spelling) -> str:
        return worded(self._with_mentions, spelling)


def topic_of(notice: str) -> Topic | None:
    return notice.topic if isinstance(notice, Notice) else None
