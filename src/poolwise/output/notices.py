"""Notices, which name options as each interface does."""

from poolwise.errors import Spelling, as_keyword, worded


class Notice(str):
    """Text in Python's words that remembers its mentions, so that it can be put in another interface's.

    >>> from poolwise.errors import as_flag, mention
    >>> notice = Notice(f"To join them, use {mention('merge')}.")
    >>> notice, notice.worded(as_flag)
    ('To join them, use `merge`.', 'To join them, use --merge.')
    """

    _with_mentions: str

    def __new__(cls, text: str) -> "Notice":
        with_mentions = text._with_mentions if isinstance(text, Notice) else text
        notice = super().__new__(cls, worded(with_mentions, as_keyword))
        notice._with_mentions = with_mentions
        return notice

    def worded(self, spelling: Spelling) -> str:
        return worded(self._with_mentions, spelling)
