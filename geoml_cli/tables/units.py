"""Units in headers and cells, and conversion between them.

Only the spellings listed here are units. Pint does the arithmetic but never reads a user's text,
as it takes `S` for siemens, `gr` for a grain and `kt` for a knot. It is imported only to convert.
"""

import re
import unicodedata
from functools import cache
from itertools import product
from typing import Any

import numpy as np

# Each unit as Pint writes it, and its spellings. Headers write these in any case, as `Gpa` or `KN`.
_ANY_CASE = {
    "um": "um μm micron microns 微米",
    "mm": "mm millimeter millimeters millimetre millimetres 毫米",
    "cm": "cm centimeter centimeters centimetre centimetres 厘米",
    "m": "m meter meters metre metres 米",
    "km": "km kilometer kilometers kilometre kilometres 千米 公里",
    "inch": "in inch inches",
    "ft": "ft foot feet",
    "yard": "yd yard yards",
    "mile": "mile miles",
    "hectare": "hectare hectares 公顷",
    "(m**2)": "平方米",
    "(m**3)": "立方米",
    "liter": "L liter liters litre litres 升",
    "gram": "g gram grams 克",
    "kilogram": "kg kgs kilogram kilograms 千克 公斤",
    "metric_ton": "t tonne tonnes metric_ton 吨",
    "kilotonne": "kilotonne kilotonnes",
    "megatonne": "megatonne megatonnes",
    "pound": "lb lbs pound pounds",
    "ounce": "oz ounce ounces",
    "grain": "grain",
    "short_ton": "short_ton",
    "long_ton": "long_ton",
    "newton": "newton newtons 牛",
    "kN": "kN kilonewton kilonewtons 千牛",
    "force_kilogram": "kgf",
    "force_pound": "lbf",
    "kip": "kip kips",
    "(kN*m)": "kNm",
    "Pa": "Pa pascal pascals 帕",
    "millipascal": "millipascal",
    "hPa": "hPa mbar",
    "kPa": "kPa kilopascal kilopascals 千帕",
    "MPa": "MPa megapascal megapascals 兆帕",
    "GPa": "GPa gigapascal gigapascals 吉帕",
    "bar": "bar bars",
    "kbar": "kbar",
    "atm": "atm",
    "mmHg": "mmHg",
    "psi": "psi",
    "ksi": "ksi",
    "(force_pound/ft**2)": "psf",
    "(kip/ft**2)": "ksf",
    "(force_short_ton/ft**2)": "tsf",
    "(pound/ft**3)": "pcf",
    "joule": "joule joules 焦 焦耳",
    "kJ": "kJ 千焦",
    "kWh": "kWh",
    "kW": "kW 千瓦",
    "us": "μs",
    "s": "s sec secs second seconds 秒",
    "minute": "min mins minute minutes 分钟",
    "hour": "h hrs hour hours 小时",
    "day": "day days 天",
    "week": "week weeks",
    "month": "month months",
    "year": "yr yrs year years",
    "Hz": "Hz",
    "kHz": "kHz",
    "(1/minute)": "rpm",
    "(inch/s)": "ips",
    "(ft/s)": "fps",
    "(km/hour)": "kph",
    "mph": "mph",
    "knot": "knot knots",
    "Gal": "Gal",
    "darcy": "darcy",
    "millidarcy": "millidarcy",
    "degree": "deg ° degree degrees 度",
    "radian": "rad radian radians",
    "degC": "°C degC celsius",
    "degF": "°F degF fahrenheit",
    "kelvin": "kelvin",
    "percent": "% percent",
    "permille": "‰",
    "ppm": "ppm με microstrain",
}
# In another case these mean something else, as `MD` is a measured depth and `Ms` a magnitude.
_EXACT_CASE = {
    "nm": "nm",
    "dm": "dm",
    "mg": "mg",
    "Mg": "metric_ton",
    "Mt": "megatonne",
    "N": "newton",
    "mN": "mN",
    "MN": "MN",
    "GN": "GN",
    "Nm": "(newton*m)",
    "MNm": "(MN*m)",
    "J": "joule",
    "mJ": "mJ",
    "MJ": "MJ",
    "GJ": "GJ",
    "W": "watt",
    "MW": "MW",
    "K": "kelvin",
    "ms": "ms",
    "d": "day",
    "mD": "millidarcy",
    "ha": "hectare",
    "hr": "hour",
    "tf": "force_metric_ton",
    "cc": "(cm**3)",
    "ml": "milliliter",
    "mL": "milliliter",
    "cP": "centipoise",
}
# Spellings with several meanings in the field, and a plain spelling for each.
_AMBIGUOUS = {
    **dict.fromkeys(["ton", "tons", "Ton", "Tons", "TON", "TONS"], "t short_ton long_ton"),
    **dict.fromkeys(["gr", "Gr"], "g grain"),
    **dict.fromkeys(["kt", "Kt", "kT", "KT"], "kilotonne knot"),
    **dict.fromkeys(["mt", "MT"], "t megatonne"),
    "mPa": "MPa millipascal",
}
# These are units only beside another, as in `r/min`, `blows/ft` and `mm/a`.
_IN_COMPOUNDS = dict.fromkeys(["r", "rev", "blows", "joints", "条", "个", "次", "击"], "1")
_IN_COMPOUNDS |= {"a": "year", "y": "year"}

_SPELLINGS = {word.lower(): word for words in _ANY_CASE.values() for word in words.split()}
_PINT_NAMES = {word: name for name, words in _ANY_CASE.items() for word in words.split()}
_PINT_NAMES |= _EXACT_CASE
_WORD = re.compile(r"°[CF]?|[%‰]|[^\W\d]+")

# A letter in brackets is as often a symbol, as in `Spacing (S)`, and `min` may be a minimum.
# These count as units only after a name that speaks of their quantity.
_TIME = r"time|duration|\bage\b|period|delay|curing|^t$|时|龄期|周期"
_MASS = r"charge|explosive|mass|weight|load|tonnage|output|production|capacity|^[qw]$|[量重载]"
_QUANTITY_WORDS = {
    **dict.fromkeys(["s", "min", "h", "d"], _TIME),
    "t": _MASS,
    "N": "force|load|thrust|[力载]",
    "J": "energy|能",
    "W": "power|功率",
    "K": "temp|温",
    "L": "volume|体积",
    "M": "depth|height|length|width|distance|span|spacing|burden|thickness",
}

_BRACKETED = re.compile(r"(.+?)[\s/,]*[(\[【]((?:[^()\[\]]|\([^()]*\)){1,30})[)\]】]")
# Without brackets only a usual unit counts, since `w/h` is a ratio and `sigma_t` a strength.
_USUAL = "[kMG]?Pa|psi|ksi|[pkt]sf|pcf|bar|[mck]m|ft|kgf?|lb|kNm?|MN|[kM]J|ms|k?Hz|deg|rad|rpm|ips"
_DIVISOR = r"(?:[ck]?m|ft|s|t|d|h|min|kg)\^?-?[123]?"
_UNBRACKETED = re.compile(
    rf"(.+?)([\s/_,-]+)((?:(?i:{_USUAL})|m|[gtN](?=[/·_])|r(?=/min))\^?[23]?"
    rf"(?:(?:[/·*_]|[ _]per[ _]){_DIVISOR})?|%|°|°C)"
)
_PER = re.compile(r"(.+?)[\s_,-]+per[\s_-]+(\w+)", re.IGNORECASE)
# After these a slash means "per", while `depth/m` is a depth in metres.
_COUNTED = re.compile(
    r"(?:.*[\s_])?(?:blows?|counts?|number|cost|charge|(?:joint|fracture|crack|hole|bolt|event)s)",
    re.IGNORECASE,
)
# In `passing 2 mm` the unit is the sieve's, and not the column's.
_THRESHOLD = re.compile(
    r"(?:(?<![a-z])(?:per|at|to|passing|than|under|below|over|above)|[<>≤≥@])[\s_]*[\d.]+$",
    re.IGNORECASE,
)
_SYMBOL = re.compile(
    r"\w{1,2}|(?:[α-ω]|alpha|beta|gamma|delta|epsilon|eta|theta|kappa|lambda|[mn]u|rho|sigma|sig|"
    r"tau|phi|psi|omega)['′]?(?:_?[^\W_]{1,2})?",
    re.IGNORECASE,
)
_SUBSCRIPTS = ("m", "cm", "ms", "bar", "rad")
_VALUE = re.compile(r"((?:[^a-zA-Z]|[eE](?=[-+]?\d)|to )*\d)(\s*)((?:[^\W\d]|[°/]).{0,20})")


class OtherDimension(Exception):
    """Two units measure different things."""


class AmbiguousUnit(Exception):
    """A spelling, such as `ton`, stands for several units."""

    def __init__(self, unit: str) -> None:
        self.unit, self.meanings = unit, _meanings(unit)


def split_header(header: str, expected: str | None = None) -> tuple[str, str | None]:
    """Return `σc/MPa` as `σc` and `MPa`. A header without a unit comes back whole, with None.

    What may be a symbol, a subscript or a remark counts only if it agrees with the unit that the
    column is `expected` to have.
    """
    name, unit, is_certain = _ending(header)
    if is_certain or (unit and expected and _confirms(expected, name, unit)):
        return name, unit
    return header, None


def bracketed(header: str) -> str | None:
    """Return the words in brackets at the end of a header, whether or not they are a unit."""
    found = _BRACKETED.fullmatch(_plain(header[:200]))
    return found[2] if found and _WORD.search(found[2]) else None


def stem_of(header: str) -> str:
    """Return a header without its unit, and without any other remark in brackets at its end."""
    return _ending(header)[0] if bracketed(header) else split_header(header)[0]


def split_value(cell: str) -> tuple[str, str | None]:
    """Return `30 ft` as `30` and `ft`. A cell without a unit comes back whole, with None."""
    found = _VALUE.fullmatch(cell.strip()[:100])
    if not found or not _is_known(found[3]):
        return cell, None
    is_footnote_mark = not found[2] and len(found[3]) == 1 and found[3] not in "m°米"
    return (cell, None) if is_footnote_mark else (found[1], _tidy(found[3]))


def spelt_alike(first: str, second: str) -> bool:
    """Return whether two texts are spellings of one unit, or of one label."""
    one, other = (_for_pint(unit) or _tidy(unit).lower() for unit in (first, second))
    return one == other


def comparable(first: str, second: str) -> bool:
    """Return whether two texts are spelt alike, or are both units and not mere labels."""
    return spelt_alike(first, second) or (_is_known(first) and _is_known(second))


def overrules(stated: str, in_header: str) -> bool:
    """Return whether a stated unit corrects a header's, so that nothing is converted."""
    if any(spelt_alike(stated, meaning) for meaning in _meanings(in_header)):
        return True
    return not _same_quantity(stated, in_header)


def convert(values: np.ndarray, source: str, target: str) -> np.ndarray:
    """Express values (n,) in the unit `source` in `target`. Both must be `comparable`."""
    if spelt_alike(source, target):
        return values
    if not _same_quantity(source, target):
        raise OtherDimension
    for unit in (source, target):
        if len(_meanings(unit)) > 1:
            raise AmbiguousUnit(unit)
    one, other = _matching_units(source, target)[0]
    converted = _registry().Quantity(values, one).m_as(other)
    # Without the noise of binary fractions, 0.0887 GPa equals another file's 88.7 MPa.
    return np.array([float(f"{value:.12g}") for value in converted.tolist()])


def unit_to_convert(header: str, target: str | None, as_trained: bool) -> str | None:
    """Return the unit in a header or typed name, if its numbers must be converted to `target`.

    If it is the training table's own header, `target` may correct its unit instead.
    """
    given = split_header(header, target)[1]
    if not given or not target or not comparable(given, target) or spelt_alike(given, target):
        return None
    return None if as_trained and overrules(target, given) else given


def convert_as_trained(values: np.ndarray, header: str, unit: str | None) -> np.ndarray:
    """Express a column of the training table in the unit that the run gives it."""
    source = unit_to_convert(header, unit, as_trained=True)
    return convert(values, source, unit) if source and unit else values


def factor_text(source: str, target: str) -> str:
    """Write out what `convert` does: `× 0.3048`, or `× 1.8 + 32` for a temperature."""
    offset, one = convert(np.array([0.0, 1.0]), source, target)
    shift = f" {'+' if offset > 0 else '-'} {abs(offset):g}" if offset else ""
    return f"× {one - offset:g}{shift}"


@cache
def _ending(header: str) -> tuple[str, str | None, bool]:
    """Split a header into its name and a possible unit, and say whether that is surely a unit."""
    text = _plain(header[:200])
    if found := _BRACKETED.fullmatch(text):
        name, unit = found[1], found[2].strip()
        return name, _tidy(unit), _is_known(unit) and not _may_be_symbols(name, unit)
    found, per = _UNBRACKETED.fullmatch(text), _PER.fullmatch(text)
    if per and _is_known(per[2]) and not (found and "per" in found[3]):
        return per[1], f"1/{_tidy(per[2])}", True
    if not found:
        return _last_word(text)
    if _THRESHOLD.search(found[1]):
        return header, None, False
    name, separator, unit = found.groups()
    if separator.strip() == "/" and _COUNTED.fullmatch(name) and re.fullmatch(_DIVISOR, unit):
        is_mass_of_charge = unit == "kg" and "charge" in name.lower()
        return name, unit if is_mass_of_charge else f"1/{unit}", True
    is_subscript = separator == "_" and unit.lower() in _SUBSCRIPTS and _SYMBOL.fullmatch(name)
    unit = re.sub("[ _]per[ _]", "/", unit)
    if len(_meanings(unit)) == 1:
        unit = unit.replace("_", "/")
    return name, _tidy(unit), not is_subscript


def _last_word(text: str) -> tuple[str, str | None, bool]:
    """Split a header as `_ending` does, where a less usual unit may follow, as in `time/s`."""
    found = re.fullmatch(r"(.+?)([ /])(\S+)", text)
    if not found or not _is_known(found[3]) or _THRESHOLD.search(found[1]):
        return text, None, False
    name, separator, unit = found.groups()
    if (separator == "/" and _COUNTED.fullmatch(name)) or name.lower().endswith(" per"):
        return text, None, False
    is_certain = separator == "/" and unit in _QUANTITY_WORDS and not _may_be_symbols(name, unit)
    return name, _tidy(unit), is_certain and len(name) > 1


def _may_be_symbols(name: str, unit: str) -> bool:
    """Return whether a text in brackets may be a symbol, or a ratio of two such as `h/d`."""
    if words := _QUANTITY_WORDS.get(unit if len(unit) == 1 else unit.lower()):
        return not re.search(words, name.lower().replace("_", " "))
    if re.fullmatch("[A-Za-z](/[A-Za-z])?", unit):
        return not re.fullmatch("[mg]|[mgtN]/.|[LMlm]/[Ss]", unit)
    return False


def _confirms(expected: str, name: str, unit: str) -> bool:
    """Return whether the expected unit shows a doubtful ending of a header to be a unit."""
    # `H_m` is too often a mean or a rock mass's value to be converted from metres.
    may_convert = not (unit == "m" and len(name) <= 2)
    return spelt_alike(expected, unit) or (may_convert and _same_quantity(expected, unit))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("º", "°")).strip().replace("−", "-")


def _tidy(unit: str) -> str:
    """Return a unit in its usual case and symbols: `Gpa` as `GPa`, and `兆帕` as `MPa`."""

    def usual(match: re.Match[str]) -> str:
        word = match[0]
        if word in _EXACT_CASE or word in _AMBIGUOUS or word.lower() not in _SPELLINGS:
            return word
        spelling = _SPELLINGS[word.lower()]
        symbol = _ANY_CASE[_PINT_NAMES[spelling]].split()[0]
        return symbol if re.match("[\u4e00-\u9fff]", word) else spelling

    return _WORD.sub(usual, _plain(unit))


def _meanings(unit: str) -> list[str]:
    """Return the units that a spelling may stand for. Most stand only for themselves."""
    text = _tidy(unit)
    if re.fullmatch("(?i:[kM]?N|lbf?|kgf)_(m|ft)", text):
        return [_tidy(text.replace("_", sign)) for sign in "/·"]
    for word in _WORD.findall(text):
        if word in _AMBIGUOUS:
            meanings = [text.replace(word, meaning) for meaning in _AMBIGUOUS[word].split()]
            if word == "mPa" and text != word:  # a viscosity, in mPa·s
                return meanings[1:]
            is_metric = re.search(r"/[cd]?m\^?[23]|/cc", text)  # as in ton/m3 and gr/cm3
            return meanings[:1] if is_metric else meanings
    return [text]


def _is_known(unit: str) -> bool:
    return _for_pint(_meanings(unit)[0]) is not None


@cache
def _for_pint(unit: str) -> str | None:
    """Return `kN/m²` as `kN/m**2`, and None for a label or an ambiguous spelling."""
    text, *other_meanings = _meanings(unit)
    if text in ("-", "dimensionless"):
        return "dimensionless"
    text = re.sub(r"(?i)\bper\b", "/", text).replace("**", "^").strip()
    text = re.sub(r"(?i)\b(?:cu\.?|cubic) (\w+)", r"\g<1>3", text)
    text = re.sub(r"(?i)\b(?:sq\.?|square) (\w+)", r"\g<1>2", text)
    text = re.sub(r"^1?\s*/\s*", "r/", re.sub(r"\s*([/·•⋅*])\s*", r"\1", text))
    text = re.sub(r"(?i)/(delay|hole)$", "", text)  # a charge in kg/delay is in kg
    words = _WORD.findall(text)
    names = _PINT_NAMES | _IN_COMPOUNDS if len(words) > 1 else _PINT_NAMES
    # Words with small powers, multiplied or divided, with at most a divisor in parentheses.
    factors = r"w(\^?-?\d)?([/·•⋅*. -]w(\^?-?\d)?)*"
    is_product = re.fullmatch(rf"{factors}(/\({factors}\))?", _WORD.sub("w", text))
    if other_meanings or len(text) > 40 or not is_product or not set(words) <= names.keys():
        return None
    text = re.sub(r"[·•⋅. ]|-(?!\d)", "*", text)
    text = re.sub(r"\^?(-?\d)", r"**\1", text)
    return _WORD.sub(lambda word: names[word[0]], text)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _pint_units(unit: str) -> list[Any]:
    """Return a unit as Pint's units: as written, and with any mass as its weight."""
    if (text := _for_pint(unit)) is None:
        return []
    weight = re.sub(r"\b(gram|kilogram|metric_ton|pound|short_ton|long_ton)\b", r"force_\1", text)
    # Beside an acceleration, `g` is gravity.
    texts = dict.fromkeys([text, weight, "standard_gravity" if text == "gram" else text])
    return [_registry().parse_units(each) for each in texts]


def _matching_units(source: str, target: str) -> list[tuple[Any, Any]]:
    def roots(unit: Any) -> Any:
        # Unlike dimensions, root units tell an angle from a percentage.
        return _registry().get_root_units(unit)[1]

    pairs = product(_pint_units(source), _pint_units(target))
    return [(one, other) for one, other in pairs if roots(one) == roots(other)]


def _same_quantity(first: str, second: str) -> bool:
    """Return whether two units, in any of their meanings, measure the same thing."""
    if not (_is_known(first) and _is_known(second)):
        return False
    return any(_matching_units(*pair) for pair in product(_meanings(first), _meanings(second)))
