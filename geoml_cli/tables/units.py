"""Units in headers, and conversion between them. Pint is imported only to compare two."""

import re
import unicodedata
from functools import cache
from typing import Any

import numpy as np

# The field's usual units. Headers write them in any case, as `Gpa` or `KN`, and Pint does not.
_USUAL = [
    "Pa",
    "kPa",
    "MPa",
    "GPa",
    "psi",
    "ksi",
    "psf",
    "bar",
    "mm",
    "cm",
    "km",
    "ft",
    "kg",
    "kgf",
    "lb",
    "kN",
    "MN",
    "kJ",
    "MJ",
    "ms",
    "Hz",
    "kHz",
    "deg",
    "rad",
]
_SPELLINGS = {unit.lower(): unit for unit in [*_USUAL, "m", "s"]} | {
    "米": "m",
    "毫米": "mm",
    "厘米": "cm",
    "千帕": "kPa",
    "兆帕": "MPa",
    "千克": "kg",
    "吨": "t",
    "度": "deg",
    "天": "day",
}
_BRACKETED = re.compile(r"(.+?)[\s/,]*[(\[【]((?:[^()\[\]]|\([^()]*\)){1,30})[)\]】]")
# Without brackets only a usual unit counts, since `w/h` is a ratio and `sigma_t` a strength.
_UNBRACKETED = re.compile(
    rf"(.+?)([\s/_,]+)((?:(?i:{'|'.join(_USUAL)})|m|[gtN](?=[/·_]))\^?[23]?"
    r"(?:[/·*_](?:[ck]?m|ft|s|t|d|h|min|kg)\^?-?[123]?)?|%|°|°C)"
)
_SYMBOL = re.compile(r"\w{1,2}|sigma|gamma|tau|rho", re.IGNORECASE)
# Names with small powers. Pint would also evaluate numbers, which no unit here may hold.
_PRODUCT = re.compile(r"(?:[^\W\d]|[%°‰/() ]|\*\*-?\d(?!\*\*)|\*(?!\*))+")


class OtherDimension(Exception):
    """Two units measure different things."""


def split_header(header: str) -> tuple[str, str | None]:
    """`σc/MPa` as `σc` and `MPa`. A header without a unit comes back whole, with None."""
    text = unicodedata.normalize("NFKC", header[:200]).strip().replace("−", "-")
    if (found := _BRACKETED.fullmatch(text)) and re.search(r"[^\W\d]|[%°‰]|^-$", found[2]):
        return found[1], _tidy(found[2])
    if found := _UNBRACKETED.fullmatch(text):
        name, separator, unit = found.groups()
        is_subscript = unit == "m" and separator == "_" and _SYMBOL.fullmatch(name)
        if not is_subscript:
            return name, _tidy(unit.replace("_", "/"))
    return header, None


def spelt_alike(first: str, second: str) -> bool:
    """Case is ignored, as headers ignore it, except where it tells milli from mega."""
    one, other = (re.sub(r"\bM(?=[A-Za-z])", "mega", _for_pint(unit)) for unit in (first, second))
    return one.lower() == other.lower()


def comparable(first: str, second: str) -> bool:
    """Whether two texts are one spelling, or both units that Pint knows and not mere labels."""
    return spelt_alike(first, second) or None not in (_parse(first), _parse(second))


def convert(values: np.ndarray, source: str, target: str) -> np.ndarray:
    """Values (n,) in the unit `source`, expressed in `target`. Both must be `comparable`."""
    units = [_parse(source), _parse(target)]
    if _roots(units[0]) != _roots(units[1]):
        # Beside an acceleration, `g` is gravity and not the gram, and `gal` not the gallon.
        accelerations = {"g": "standard_gravity", "gal": "Gal"}
        units = [_parse(accelerations.get(text, text)) for text in (source, target)]
    if _roots(units[0]) != _roots(units[1]):
        raise OtherDimension
    converted = _registry().Quantity(values, units[0]).m_as(units[1])
    # Without the noise of binary fractions, 0.0887 GPa equals another file's 88.7 MPa.
    return np.array([float(f"{value:.12g}") for value in converted.tolist()])


def _tidy(unit: str) -> str:
    def usual_spelling(word: re.Match[str]) -> str:
        is_milli = word[0] in ("mPa", "mN", "mJ")
        return word[0] if is_milli else _SPELLINGS.get(word[0].lower(), word[0])

    text = unicodedata.normalize("NFKC", unit).strip().replace("−", "-")
    return re.sub(r"[^\W\d_]+", usual_spelling, text)


def _for_pint(unit: str) -> str:
    """`kN/m²` as `kN/m**2`."""
    text = re.sub(r"(?<=[^\W\d])\^?(-?\d)", r"**\1", _tidy(unit))
    return "dimensionless" if text == "-" else re.sub("[·•⋅]", "*", text)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    registry.define("psf = force_pound / foot ** 2")
    return registry


@cache
def _parse(unit: str) -> Any:
    text = _for_pint(unit)
    if not 0 < len(text) <= 40 or not _PRODUCT.fullmatch(text):
        return None
    try:
        return _registry().parse_units(text)
    except Exception:  # noqa: BLE001  (Pint raises many kinds for text that is no unit)
        return None


def _roots(unit: Any) -> Any:
    """Unlike dimensions, root units tell an angle from a percentage."""
    return _registry().get_root_units(unit)[1]
