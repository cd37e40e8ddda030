"""File names made from users' words."""

import re
import unicodedata
from collections.abc import Iterable

MOST_CHARACTERS = 90
# File systems allow 255 bytes, and a number and a suffix may follow.
MOST_BYTES = 180


def file_stems(names: Iterable[str]) -> list[str]:
    """Lower-case letters and digits of any script, distinct also where case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        words = re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).lower())
        cut = words[:MOST_CHARACTERS].encode()[:MOST_BYTES].decode(errors="ignore")
        stem = base = cut.strip("_")
        count = 1
        # Upper case also joins letters with two lower-case forms, such as σ and ς.
        while stem.upper() in stems:
            count += 1
            stem = f"{base}_{count}"
        stems[stem.upper()] = stem
    return list(stems.values())
