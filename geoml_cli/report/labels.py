"""Metrics and units as a paper prints them: R², RMSE, kg/m³."""

import re

from geoml_cli.messages import Message, templates, translated

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# A whole power after ^ or **, or a digit straight after a length, mass or time. CO2 is neither.
_POWER = re.compile(
    r"(?:\^|\*\*)(?P<marked>-?\d+)(?![\d.])"
    r"|(?<![A-Za-z])(?P<unit>[kdcmµμ]?m|ft|in|yd|kg|t|s|min|h|d)(?P<bare>-?[1-4])(?!\w|\.\d)"
)


def metric_name(key: str) -> str:
    """The printed name of a key of metrics.json. Most need only spaces for their underscores."""
    if f"metric_name_{key}" in templates("figures"):
        return Message(f"figures.metric_name_{key}")
    return translated(key.replace("_", " "))


def unit_text(unit: str) -> str:
    """The unit with its powers raised."""

    def raised(match: re.Match[str]) -> str:
        return (match["unit"] or "") + (match["marked"] or match["bare"]).translate(_RAISED)

    return _POWER.sub(raised, unit)
