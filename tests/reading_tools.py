"""What the tests of reading share."""

import io
import re

import pytest

import poolwise


def read(contents, **options):
    return poolwise.estimate(io.BytesIO(contents.encode() if isinstance(contents, str) else contents), **options)


def tally(result):
    """Positive pools, and pools."""
    return result["positives"].sum(), result["pools"].sum()


def refusal(function, *arguments, **options):
    with pytest.raises(poolwise.InputError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def advised(message, flag):
    """The values that a message gives for a flag."""
    return re.findall(rf"{flag} '([^']*)'", message)
