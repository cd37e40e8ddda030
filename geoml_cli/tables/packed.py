"""Rows and columns of text, kept as long strings and cut into cells on demand.

A Python string for each cell of a large table costs more time and memory than all the reading.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

_CHUNK = 256


class Rows(Sequence[list[str]]):
    """Each record is one row's cells, joined by a separator that no cell holds."""

    def __init__(self, records: list[str], separator: str) -> None:
        self.records, self.separator = records, separator

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> "Rows":
        return cls(["\0".join(row) for row in rows], "\0")

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [record.split(self.separator) for record in self.records[index]]
        return self.records[index].split(self.separator)

    def take(self, positions: Iterable[int]) -> "Rows":
        return Rows([self.records[position] for position in positions], self.separator)

    @cached_property
    def lengths(self) -> list[int]:
        return [record.count(self.separator) + 1 for record in self.records]

    def not_blank(self) -> list[int]:
        filler = f"{self.separator} \t\r\n\u00a0\u3000\u200b\ufeff"
        return [index for index, record in enumerate(self.records) if record.strip(filler).strip()]

    def columns(self, width: int) -> list["Column"]:
        """The first `width` columns, blank where a row is shorter."""
        separator = self.separator
        records = [
            record if length == width else separator.join([*self[index], *[""] * width][:width])
            for index, (record, length) in enumerate(zip(self.records, self.lengths, strict=True))
        ]
        chunks: list[list[str]] = [[] for _ in range(width)]
        for start in range(0, len(records), _CHUNK):
            cells = separator.join(records[start : start + _CHUNK]).split(separator)
            for column, pieces in enumerate(chunks):
                pieces.append(separator.join(cells[column::width]))
        return [Column(Rows(pieces, separator), len(records)) for pieces in chunks]


class Column(Sequence[str]):
    def __init__(self, chunks: Rows, length: int) -> None:
        self._chunks, self._positions = chunks, range(length)
        self._open, self._cells = 0, chunks[0]

    def joined(self) -> str:
        """The cells with a NUL between them, which no cell holds."""
        return "\0".join(self._chunks.records).replace(self._chunks.separator, "\0")

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._chunks)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in self._positions[index]]
        chunk, offset = divmod(self._positions[index], _CHUNK)
        if chunk != self._open:
            self._open, self._cells = chunk, self._chunks[chunk]
        return self._cells[offset]
