"""Bytes to text, for configs and tables alike."""

import math

from charset_normalizer import CharsetMatch, from_bytes

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def decode(content: bytes) -> CharsetMatch | None:
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # By the library's ranking alone, a lone Ⅳ or ≥ among numbers makes UTF-8 lose to cp1252.
    return min(matches, key=lambda match: match.encoding != "utf_8", default=None)
