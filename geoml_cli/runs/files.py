"""Writes CSV and JSON files that are the same on every platform and safe in a spreadsheet."""

import csv
import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from geoml_cli.messages import index_of, reworded
from geoml_cli.text import printable

# Files are written in a folder with this prefix, and moved once they are whole.
UNFINISHED = ".unfinished-"
# In these files, the key `messages` lists the code and arguments of every sentence.
FILES_WITH_MESSAGES = ("data.json", "metrics.json")
_FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r")
# Characters that JSON lets through although a terminal obeys them, or they split a line.
_UNESCAPED = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Numeral(str):
    """A number, as it was written in the user's file."""

    @property
    def value(self) -> float:
        return int(self) if self.lstrip("+-").isdigit() else float(self)


def guard(text: str) -> str:
    """Put a quote before text that a spreadsheet would take for a formula."""
    if text.startswith(_FORMULA_STARTS) and not isinstance(text, Numeral):
        return "'" + text
    return text


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell.removeprefix("'")


def _cell(value: Any) -> Any:
    """Return a value as a CSV cell: text is guarded, NaN is empty, and a number is unchanged."""
    if isinstance(value, str):
        return guard(reworded(value))
    return "" if value != value else value


def _cells(column: Any) -> list[Any]:
    """Return a list or an array as CSV cells. An array of numbers without NaN is taken whole."""
    if not hasattr(column, "dtype"):
        return list(map(_cell, column))
    if column.dtype.kind in "iuf" and (column == column).all():
        return column.tolist()
    return list(map(_cell, column.tolist()))


def _write_lines(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write rows that end in LF. The csv module is left at CRLF, or it would not quote a CR."""
    if file.isatty():
        rows = (map(_for_people, row) for row in rows)
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    file.write("".join(line.removesuffix("\r\n") + "\n" for line in lines))


def _for_people(cell: Any) -> Any:
    """Return a cell for a terminal: a result with four digits, or text without control codes."""
    if isinstance(cell, float):
        return float(f"{cell:.4g}")
    return printable(cell) if isinstance(cell, str) else cell


def write_rows(file: IO[str], header: Sequence[str], blocks: Iterable[Sequence[Any]]) -> None:
    """Write blocks of columns under one header. A column may be one value, for every row."""
    _write_lines(file, [map(guard, header)])
    for columns in blocks:
        single = [isinstance(column, str | int) for column in columns]
        length = len(columns[single.index(False)])
        filled = (
            [_cell(column)] * length if one else _cells(column)
            for column, one in zip(columns, single, strict=True)
        )
        _write_lines(file, zip(*filled, strict=True))


def write_csv(path: Path, header: Sequence[str], blocks: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_rows(file, header, blocks)


def write_sheets(path: Path, sheets: Sequence[Mapping[str, Any]]) -> None:
    """Write sheets one below the other. A column that a sheet lacks is left empty there."""
    header = list(dict.fromkeys(name for sheet in sheets for name in sheet))
    write_csv(path, header, ([sheet.get(name, "") for name in header] for sheet in sheets))


def write_text(path: Path, text: str) -> None:
    path.write_bytes(text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    value = reworded(value)
    if path.name in FILES_WITH_MESSAGES:
        value = value | {"messages": list(index_of(value))}
    write_text(path, to_json(value, indent=2) + "\n")


def to_json(value: Any, indent: int | None = None) -> str:
    """Return JSON that is safe to print, with null for NaN and infinity."""
    text = json.dumps(_finite(value), indent=indent, ensure_ascii=False, allow_nan=False)
    return _UNESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def fingerprint(config: str, versions: Mapping[str, str], source_digests: Sequence[str]) -> str:
    """Return a digest that is equal for two runs with the same config, data and versions."""
    digest = hashlib.sha256(f"{config}{versions}".encode(errors="replace"))
    digest.update(bytes.fromhex("".join(source_digests)))
    return digest.hexdigest()


def digest(path: Path) -> str | None:
    """Return the SHA-256 of a file's bytes, or None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def has_digest(path: Path, expected: str | None) -> bool:
    """Tell whether a file has this SHA-256, or had it before git converted its line ends."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    with_lf = content.replace(b"\r\n", b"\n")
    forms = (content, with_lf, with_lf.replace(b"\n", b"\r\n"))
    return any(hashlib.sha256(form).hexdigest() == expected for form in forms)


def files_under(folder: Path) -> list[str]:
    """List the files in a folder and its subfolders, by relative path."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def content_digest(path: Path) -> str:
    """Return a digest of a file that ignores line ends, which git converts, and JSON's layout."""
    content = path.read_bytes()
    if path.suffix == ".json":
        content = json.dumps(json.loads(content)).encode()
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def count_lines(path: Path) -> int:
    """Count a file's lines, which shows a file cut short whatever git did to its line ends."""
    return path.read_bytes().count(b"\n")
