"""CSV and TSV files as a grid."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from geoml_cli.decoding import decode
from geoml_cli.errors import ConfigKeyError
from geoml_cli.tables.cells import looks_numeric
from geoml_cli.tables.grid import Grid, Origin, check_size, drop_blank_rows
from geoml_cli.tables.packed import Rows

# On a tie the earlier one wins, since a comma may also be a decimal mark.
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "，": "wide commas"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)


def read_delimited(content: bytes, origin: Origin) -> Grid:
    text, encoding = _decode(content, origin)
    if "\0" in text:
        line = len(_lines(text[: text.index("\0")]))
        raise origin.error(
            "holds a NUL character, which text does not. Save the table again as xlsx or CSV, "
            f"or name its encoding in `{origin.key('encoding')}`.",
            line,
        )
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    check_size(origin, max(text.count("\n"), text.count("\r")), 1)
    delimiter = origin.reading.delimiter or (hint[1] if hint else _likeliest_delimiter(text))
    delimiter = "\t" if delimiter == "tab" else delimiter
    rows, lines, after_gap = drop_blank_rows(*_split(text, delimiter, origin))
    check_size(origin, len(rows), max(rows.lengths, default=0))
    note = f"Text in {encoding}, separated by {_DELIMITERS.get(delimiter, repr(delimiter))}."
    return Grid(rows, lines, [note], delimiter, after_gap)


def _decode(content: bytes, origin: Origin) -> tuple[str, str]:
    key, encoding = origin.key("encoding"), origin.reading.encoding
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, ValueError) as error:
            raise ConfigKeyError(key, f"cannot read {origin.name} with it: {error}.") from error
    best = decode(content)
    if best is None:
        raise origin.error(
            "neither a workbook nor text in UTF-8, UTF-16, GBK or cp1252. "
            f"Save it as xlsx or CSV, or name its encoding in `{key}`."
        )
    return str(best), best.encoding


def _likeliest_delimiter(text: str) -> str:
    """The delimiter that cuts the most lines into the same number of cells."""
    filled = list(islice(filter(str.strip, _lines(text[:1_000_000])), 300))
    sample = [line for line in filled if not line.startswith("#")] or filled
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(sample))

    def agreeing_lines(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in unquoted.split("\n"))
        return max((lines for cuts, lines in counts.items() if cuts), default=0)

    best = max(_DELIMITERS, key=agreeing_lines)
    return best if agreeing_lines(best) else ","


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _split(text: str, delimiter: str, origin: Origin) -> tuple[Rows, Sequence[int]]:
    """Each row and its first line. Without quotes or aligned spaces, a line is a row as it is."""
    if '"' in text or delimiter == " ":
        return _split_quoted(text, delimiter, origin)
    records = _lines(text)
    return Rows(records, delimiter), range(1, len(records) + 1)


def _split_quoted(text: str, delimiter: str, origin: Origin) -> tuple[Rows, list[int]]:
    text_lines = (_without_open_quote(line) + "\n" for line in _lines(text))
    reader = csv.reader(text_lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    records, lines, line = [], [], 1
    try:
        for row in reader:
            if reader.line_num > line:
                _refuse_swallowed_rows(row, delimiter, origin, line)
            records.append("\0".join(row))
            lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise origin.error(
            f'a cell opens a quote (") and does not close it at its end ({error}). '
            "Close or remove the quote.",
            line,
        ) from error
    return Rows(records, "\0"), lines


def _without_open_quote(line: str) -> str:
    """A quote in a comment must not open a cell that swallows the lines below."""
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
