"""What the tests of reading share."""

import io
import re

from helpers import refused

import poolwise
from poolwise.errors import as_flag


def read(contents, **options):
    return poolwise.estimate(io.BytesIO(contents.encode() if isinstance(contents, str) else contents), **options)


def tally(result):
    """Positive pools, and pools."""
    return result["positives"].sum(), result["pools"].sum()


def refusal(function, *arguments, **options):
    with refused() as caught:
        function(*arguments, **options)
    return caught.value.worded(as_flag)


def advised(message, flag):
    """The values with an = in them that a message gives for a flag, as a shell would read them."""
    found = re.findall(rf"{flag} (?:'([^']*)'|(\S*=\S*?)[.;]?(?: |$))", message)
    return [in_quotes or bare for in_quotes, bare in found]
