"""A proposal as a commented config, and as remarks for the terminal."""

import json
from collections.abc import Iterator
from typing import Any

from geoml_cli.config import yaml_io
from geoml_cli.tables.init_proposal import MODELS, Proposal
from geoml_cli.text import listing, printable


def config_text(proposal: Proposal) -> str:
    lines = ["# Written by `geoml init`. Review it, then run `geoml check` on it.", "data:"]
    lines += (f"  {line}" for line in _data_lines(proposal))
    if proposal.impute:
        lines += ["preprocess:", "  impute: median  # some features have gaps"]
    lines += ["models:", *(f"  {name}: {_flow(model)}" for name, model in MODELS.items())]
    return "\n".join(lines) + "\n"


def remarks(proposal: Proposal) -> list[str]:
    keys = proposal.keys
    lines = [f"Features: {listing(keys['features'], 30)}"]
    if proposal.left_out:
        lines.append(f"Left out, with reasons in the config: {listing(proposal.left_out, 30)}")
    lines += (f"Assumed {key}: {_flow(keys[key])} ({why})" for key, why in proposal.assumed.items())
    if proposal.impute:
        lines.append("Assumed impute: median (some features have gaps)")
    if proposal.unordered_classes:
        grades = listing(proposal.unordered_classes)
        lines.append(f"The grades {grades} are unordered until you list them in data.classes.")
    return lines + [f"Warning: {warning}" for warning in proposal.warnings]


def _data_lines(proposal: Proposal) -> Iterator[str]:
    yield f"path: {_flow(proposal.table.as_posix())}"
    for key, value in proposal.keys.items():
        if key != "features":
            assumed = f"  # assumed: {proposal.assumed[key]}" if key in proposal.assumed else ""
            yield f"{key}: {_flow(value)}{assumed}"
    if proposal.unordered_classes:
        yield "# The grades below are only sorted by name. Put them mildest first and remove the"
        yield "# '#' to get hazard metrics; the last is the hazard."
        yield f"# classes: {_flow(list(proposal.unordered_classes))}"
    if proposal.possible_group:
        yield "# Rows of one site or source resemble each other. To test on unseen ones:"
        yield f"# group: {_flow(proposal.possible_group)}"
    yield "features:"
    yield from (f"  - {_flow(name)}" for name in proposal.keys["features"])
    for name, reason in proposal.left_out.items():
        yield f"  # - {_flow(name)}  # {_comment(reason)}"


def _comment(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in printable(text))


def _flow(value: Any) -> str:
    """A value as YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    text = yaml_io.dump([value]).strip()
    return text[1:-1] if len(text.splitlines()) == 1 else json.dumps(value, ensure_ascii=False)
