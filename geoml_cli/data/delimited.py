"""CSV and TSV files as a grid."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import charset_normalizer

from geoml_cli.data.cells import looks_numeric
from geoml_cli.data.grid import Grid, Origin, check_size, drop_blank_rows
from geoml_cli.errors import ConfigKeyError

# On a tie the earlier one wins, since a comma may also be a decimal mark.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "，": "wide commas"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def read_delimited(content: bytes, origin: Origin) -> Grid:
    text, encoding = _decode(content, origin)
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    check_size(origin, max(text.count("\n"), text.count("\r")), 1)
    text_lines = io.StringIO(text, newline="").readlines()
    delimiter = origin.reading.delimiter or (hint[1] if hint else _likeliest_delimiter(text_lines))
    delimiter = "\t" if delimiter == "tab" else delimiter
    check_size(origin, len(text_lines), text.count(delimiter) // max(len(text_lines), 1))
    rows, lines, after_gap = drop_blank_rows(*_split(text_lines, delimiter, origin))
    check_size(origin, len(rows), max(map(len, rows), default=0))
    note = f"Text in {encoding}, separated by {_DELIMITERS.get(delimiter, repr(delimiter))}."
    return Grid(rows, lines, [note], delimiter, after_gap)


def _decode(content: bytes, origin: Origin) -> tuple[str, str]:
    key, encoding = origin.key("encoding"), origin.reading.encoding
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, ValueError) as error:
            raise ConfigKeyError(key, f"cannot read {origin.name} with it: {error}.") from error
    best = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS).best()
    if best is None or "\0" in str(best):
        raise origin.error(
            "neither a workbook nor text in UTF-8, UTF-16, GBK or cp1252. "
            f"Save it as xlsx or CSV, or name its encoding in `{key}`."
        )
    return str(best), best.encoding


def _reader(text_lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(text_lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _likeliest_delimiter(text_lines: list[str]) -> str:
    """The delimiter that cuts the most lines into the same number of cells."""
    filled = [line[:1_000_000] for line in islice(filter(str.strip, text_lines), 300)]
    sample = [line for line in filled if not line.startswith("#")] or filled
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(line.rstrip("\r\n") for line in sample))

    def agreeing_lines(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in unquoted.split("\n"))
        return max((lines for cuts, lines in counts.items() if cuts), default=0)

    best = max(_DELIMITERS, key=agreeing_lines)
    return best if agreeing_lines(best) else ","


def _split(
    text_lines: list[str], delimiter: str, origin: Origin
) -> tuple[list[list[str]], list[int]]:
    # A quote in a comment must not open a cell that swallows the lines below.
    reader = _reader(map(_without_open_quote, text_lines), delimiter, strict=True)
    rows, lines, line = [], [], 1
    try:
        for row in reader:
            if reader.line_num > line:
                _refuse_swallowed_rows(row, delimiter, origin, line)
            rows.append(row)
            lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise origin.error(
            f'a cell opens a quote (") and does not close it at its end ({error}). '
            "Close or remove the quote.",
            line,
        ) from error
    return rows, lines


def _without_open_quote(line: str) -> str:
    return line.replace('"', "") if line.startswith("# ") and line.count('"') % 2 else line


def _refuse_swallowed_rows(row: list[str], delimiter: str, origin: Origin, line: int) -> None:
    """Two stray quotes, such as ditto marks, make valid CSV of the rows between them."""
    for cell in row:
        inside = cell.split(delimiter)
        numbers = sum(map(looks_numeric, inside))
        if len(cell.splitlines()) > 1 and len(inside) >= len(row) and 3 * numbers >= len(row):
            raise origin.error(
                'a quote (") opens here and closes on a later line, with a row of the table '
                "between them. Remove both quotes.",
                line,
            )
