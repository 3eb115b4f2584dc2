"""Files that are given as data but hold no table that can be read, told by their first bytes."""

import re
import zlib

from poolwise.errors import InputError

_EXPORT = "Export the table as CSV or xlsx"
_UNPACK = "Unpack it first"
_R_ADVICE = "In R, save the table with write.csv"
_R_DATA = rb"RD[ABX][23]\n|X\n\x00\x00\x00"
_GZIP = b"\x1f\x8b"
_KINDS = (
    (_R_DATA, "an R data file", _R_ADVICE),
    (rb"%PDF-", "a PDF document", _EXPORT),
    (
        rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|BM....\x00{4}|RIFF....WEBP|....ftyp(heic|avif)",
        "a picture",
        _EXPORT,
    ),
    (rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "a compressed file", _UNPACK),
    (rb"SQLite format 3|....Standard (Jet|ACE) DB", "a database", _EXPORT),
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"<stata_dta>", "a Stata file", _EXPORT),
    (rb"ARROW1\x00", "an Arrow file", "Save the table as Parquet or CSV"),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml|svg)", "a web page or XML document", _EXPORT),
    (rb"\{\\rtf", "a text document", _EXPORT),
)
_START = 4096


def _unpacked_start(start: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=16 + zlib.MAX_WBITS).decompress(start, _START)
    except zlib.error:
        return b""


def check_format(raw: bytes, name: str) -> None:
    start = raw[:_START]
    # R compresses its files unless told not to.
    if start.startswith(_GZIP) and re.match(_R_DATA, _unpacked_start(start)):
        start = _unpacked_start(start)
    for pattern, kind, advice in _KINDS:
        if re.match(pattern, start, re.DOTALL):
            raise InputError(f"{name} is {kind}, which poolwise cannot read.", "data", f"{advice}.")
