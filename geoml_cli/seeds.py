"""Seeds that depend on what they are for, never on the order of execution."""

import hashlib
from dataclasses import dataclass


@dataclass(frozen=True)
class Seeds:
    """The random streams of one split. Repeat 0, fold 0 is the fit on all rows."""

    seed: int
    repeat: int = 0
    fold: int = 0

    def of(self, *purpose: str | int) -> int:
        key = repr((self.seed, self.repeat, self.fold, *purpose))
        return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4]) >> 1
