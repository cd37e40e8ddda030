"""Decodes users' text, matches it loosely and shows it safely, and rounds numbers for people."""

import difflib
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_EVEN, Decimal
from typing import NamedTuple

from geoml_cli.messages import Message, reworded

WIDE_COMMA = "\N{FULLWIDTH COMMA}"
# A number as it is typed in an option: with a decimal point, and perhaps an exponent.
NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]

# The longest that a file's stem may be.
MOST_CHARACTERS = 90
# File systems allow 255 bytes, and a number and a suffix may follow.
MOST_BYTES = 180


def loose(text: str) -> str:
    """Return the form in which headers and labels match: case, spacing and width ignored."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def printable(text: object) -> str:
    """Return one line with control characters spelt out, so that a terminal cannot obey them.

    A message is given in the language in use.
    """
    words = str(reworded(text) if isinstance(text, Message) else text)
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), words)


def shown(value: float | str) -> str:
    """Write a label, a number, or the word for a missing value."""
    if isinstance(value, str):
        return value
    return Message("queries.missing_value") if math.isnan(value) else f"{value:g}"


def number(value: float | str, digits: int = 4) -> str:
    """Write a value to some significant digits, without an exponent for ordinary sizes."""
    return shown(value if isinstance(value, str) else float(f"{value:.{digits}g}"))


def rounded(value: float, step: float = 0, way: str = ROUND_HALF_EVEN, like: float = 0) -> str:
    """Round a number for people, to the coarsest decimal place that is no larger than `step`.

    It keeps from two to four significant digits, and three without a `step`. Numbers that stand
    together count those of the one that they are `like`. `way` is a rounding mode of `decimal`.
    """
    if not math.isfinite(value) or not (like or value):
        return f"{value:zg}"
    first_place = math.floor(math.log10(abs(like or value)))
    last_place = math.floor(math.log10(step)) if 0 < step < math.inf else first_place - 2
    last_place = min(max(last_place, first_place - 3), first_place - 1)
    # Ten digits, or 0.3 would be taken for 0.2999... and rounded down.
    units = Decimal(f"{value:.10g}").scaleb(-last_place).to_integral_value(way)
    number = units.scaleb(last_place)
    is_plain = -7 < first_place < 7 and abs(value) < 1e9
    return f"{number:z.{max(0, -last_place)}f}" if is_plain else f"{float(number):zg}"


def size_for_rounding(number: float, estimate: float, low: float, high: float) -> float:
    """Return what a number is rounded `like`, where it stands beside an estimate and its interval.

    Only the nearer end counts: an R² of 0.9 must not read 0 because its interval reaches -4,000.
    """
    size = abs(estimate)
    if math.isfinite(high - low):
        size = max(size, min(estimate - low, high - estimate))
    return abs(number) if abs(number) > 5 * size else size


def rounded_with_ends(value: float, low: float, high: float) -> list[str]:
    """Round an estimate and the ends of its interval alike, to about one standard error."""
    texts = []
    for number in (value, low, high):
        size = size_for_rounding(number, value, low, high)
        # A lower end of 6 must not read 0 because the estimate is 3,000.
        keeps_own_digits = low * high > 0 and size / 1e6 < abs(number) < size / 2
        texts.append(rounded(number, (high - low) / 4, like=number if keeps_own_digits else size))
    return texts


def listing(items: Iterable[object], most: int = 12) -> Message:
    """Join items by commas, and cut the list short after `most`."""
    names = [item if isinstance(item, str) else str(item) for item in items]
    if len(names) > most:
        return Message("text.list_and_more", items=names[:most], more=len(names) - most)
    return Message("text.list", items=names)


def nearest(found: str, valid: Iterable[str]) -> str | None:
    """Return the valid name that is most like the one found, if any is close."""
    names, typed = {loose(name): name for name in valid}, loose(found)
    matches = difflib.get_close_matches(typed, names, cutoff=0.5)
    # For x50_m, the longer x50_measured_m is a better guess than XB_m.
    matches.sort(key=lambda name: name[:3] != typed[:3])
    return names[matches[0]] if matches else None


def suggestion(found: str, valid: Iterable[str]) -> Message:
    """Return the closing words of an error: the nearest valid name, then all of them."""
    names = list(valid)
    choices = (
        Message("text.valid", names=listing(names, 30)) if names else Message("text.none_valid")
    )
    if WIDE_COMMA in found:
        choices = Message("text.wide_comma", valid=choices)
    guess = nearest(found, names)
    return Message("text.did_you_mean", guess=guess, valid=choices) if guess else choices


class Decoded(NamedTuple):
    text: str
    encoding: str
    # How implausible the text looks in that encoding, from 0.
    chaos: float


def decode(content: bytes) -> Decoded | None:
    """Decode a config or table in the likeliest of `ENCODINGS`. Return None if none fits."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf)
    # By the library's ranking alone, a lone Ⅳ or ≥ among numbers makes UTF-8 lose to cp1252.
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    return None if best is None else Decoded(str(best), best.encoding, best.chaos)


def label_of(labels: Mapping[str, str], kind: str, name: str) -> str | None:
    """Return the label of a `column`, `grade` or `model`, if it has one."""
    return labels.get(f"{kind}.{name}", labels.get(name))


def named_outcome(target: str, outcome: str) -> str:
    """Put the target's name before a bare number, which would read as a chance or a level."""
    return f"{target} = {outcome}" if re.fullmatch(NUMBER, outcome) else outcome


def file_stems(names: Iterable[str]) -> list[str]:
    """Turn names into lower-case file stems that are distinct even where case is ignored."""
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
