"""File names made from users' words."""

import re
from collections.abc import Iterable


def file_stems(names: Iterable[str]) -> list[str]:
    """Distinct names in lower-case ASCII, which every file system and LaTeX accept."""
    stems: dict[str, None] = {}
    for name in names:
        stem = base = re.sub(r"[^a-z0-9]+", "_", name.lower())[:90].strip("_")
        count = 1
        while stem in stems:
            count += 1
            stem = f"{base}_{count}"
        stems[stem] = None
    return list(stems)
