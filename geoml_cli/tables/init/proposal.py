"""The config that `geoml init` proposes, and its text for the file and for the terminal."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from geoml_cli.config.data_schema import Data
from geoml_cli.config.load import explain, name_tables_as_sites
from geoml_cli.config.schema import Config
from geoml_cli.config.yaml_io import inline
from geoml_cli.errors import ConfigKeyError
from geoml_cli.messages import Message, option
from geoml_cli.tables.load import Loaded, load
from geoml_cli.text import listing, printable

MODELS = {kind: {"type": kind} for kind in ("baseline", "equation", "auto")}
# The reasons to leave out a column that gives the target away.
_LEAKS = [
    f"init.left_out_{kind}"
    for kind in ("leak", "factor", "target_version", "prediction", "running_sum")
]


@dataclass
class Proposal:
    """The config for a table as it takes shape, with the reason for each choice."""

    table: Path
    # The `data` keys to write, without `path`.
    keys: dict[str, Any]
    # Those of them that the user set to null or left empty, for which nothing is proposed.
    declined: frozenset[str] = frozenset()
    # Keys that the user did not give, each with what it assumes.
    assumed: dict[str, Message] = field(default_factory=dict)
    left_out: dict[str, Message] = field(default_factory=dict)
    # Those of them that hold numbers, some of which could not be read.
    unreadable: list[str] = field(default_factory=list)
    impute: bool = False
    unordered_classes: tuple[str, ...] = ()
    # A column that names sites but was not made the group, and why not.
    possible_group: tuple[str, Message] | None = None
    # Directions that wait for the user to order the grades.
    monotone: dict[str, str] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)
    # The `params` of a formula for blast vibration, to compare with.
    site_law: dict[str, Any] | None = None
    warnings: list[Message] = field(default_factory=list)

    def assume(self, key: str, value: Any, why: Message) -> None:
        """Set a `data` key that the user did not give."""
        if key not in self.declined:
            self.keys[key], self.assumed[key] = value, why

    def withdraw(self, key: str) -> None:
        """Remove a key, if it was assumed."""
        if self.assumed.pop(key, None):
            del self.keys[key]

    def data(self) -> Data:
        """Validate the keys so far. Until features are chosen, the target stands in for them."""
        keys = {"path": str(self.table), "features": [self.keys["target"]]} | self.keys
        values = {"data": deepcopy(keys), "models": MODELS}
        name_tables_as_sites(values["data"])
        try:
            return Config.model_validate(values).data
        except ValidationError as error:
            key, problem = explain(error, values)
            raise ConfigKeyError(f"{option('--set')} {'.'.join(key)}", problem) from None

    def load(self) -> Loaded:
        """Read the table as proposed so far, with gaps allowed in every feature."""
        data = self.data()
        return load(data, gaps_in=data.features)


def config_text(proposal: Proposal) -> str:
    """Return the proposal as a config file, with the reasons as comments."""
    lines = [_comment(Message("init.comment_title")), "data:"]
    lines += (f"  {line}" for line in _data_lines(proposal))
    if proposal.impute:
        lines += ["preprocess:", "  impute: median  " + _comment(Message("init.assumes_impute"))]
    if proposal.split:
        lines.append("split:")
    for key, value in proposal.split.items():
        lines.append(f"  {key}: {value}  " + _comment(Message(f"init.assumes_{key}")))
    lines += ["models:", *(f"  {name}: {inline(model)}" for name, model in MODELS.items())]
    if proposal.site_law:
        lines += ["  site_law:  " + _comment(Message("init.comment_site_law")), "    type: formula"]
        lines.append("    params:")
        lines += (f"      {key}: {inline(value)}" for key, value in proposal.site_law.items())
    return "\n".join(lines) + "\n"


def remarks(proposal: Proposal) -> list[Message]:
    """Return what the terminal says of the proposal. The reasons are left to the config."""
    keys = proposal.keys
    lines = [Message("init.features", names=listing(keys["features"], 30))]
    leaks = [name for name, why in proposal.left_out.items() if why.code in _LEAKS]
    unused = [name for name in proposal.left_out if name not in (*leaks, *proposal.unreadable)]
    left_out = {
        "init.left_out": unused,
        "init.leaks": leaks,
        "init.unreadable": proposal.unreadable,
    }
    lines += (Message(code, names=listing(names)) for code, names in left_out.items() if names)
    lines += _assumptions(proposal)
    if proposal.site_law:
        lines.append(Message("init.site_law"))
    if proposal.unordered_classes:
        lines.append(Message("init.unordered", grades=listing(proposal.unordered_classes)))
    if proposal.possible_group:
        name, why = proposal.possible_group
        lines.append(Message("init.possible_group", name=name, why=why))
    if proposal.monotone:
        lines.append(Message("init.monotone", names=listing(proposal.monotone)))
    return lines + [Message("init.warning", warning=warning) for warning in proposal.warnings]


def _assumptions(proposal: Proposal) -> Iterator[Message]:
    """Spell out the assumptions that decide what the answers mean, and name the others."""
    others = []
    for key, why in proposal.assumed.items():
        value = proposal.keys[key]
        if key == "classes":
            yield Message("init.chose_classes", grades=listing(value))
        elif key == "categorical":
            yield Message("init.chose_categorical", names=listing(value))
        elif key == "group":
            yield Message("init.chose_group", name=value)
        elif key == "derive":
            if used := [name for name in value if name in proposal.keys["features"]]:
                yield Message("init.chose_derive", names=listing(used))
        elif key == "monotone":
            for way in dict.fromkeys(value.values()):
                names = listing(name for name in value if value[name] == way)
                yield Message(f"init.chose_{way}", target=proposal.keys["target"], names=names)
        elif key in ("drop_incomplete", "skip_lines"):
            yield Message(f"init.chose_{key}", **why.arguments)
        else:
            others.append(key)
    others += ["impute"] if proposal.impute else []
    others += (f"split.{key}" for key in proposal.split)
    if others:
        yield Message("init.chose_others", keys=others)


def _data_lines(proposal: Proposal) -> Iterator[str]:
    yield f"path: {inline(proposal.table.as_posix())}"
    for key, value in proposal.keys.items():
        why = proposal.assumed.get(key)
        if why and key in ("derive", "monotone"):
            yield f"{key}:  " + _comment(Message("init.comment_assumed", why=why))
            yield from (f"  {inline(name)}: {inline(entry)}" for name, entry in value.items())
        elif why:
            yield f"{key}: {inline(value)}  " + _comment(Message("init.comment_assumed", why=why))
        elif key != "features":
            yield f"{key}: {inline(value)}"
    if proposal.unordered_classes:
        yield from map(_comment, Message("init.comment_classes").splitlines())
        yield f"# classes: {inline(list(proposal.unordered_classes))}"
    if proposal.monotone:
        yield from map(_comment, Message("init.comment_monotone").splitlines())
        yield f"# monotone: {inline(proposal.monotone)}"
    if proposal.possible_group:
        name, why = proposal.possible_group
        yield _comment(Message("init.comment_group", why=why))
        yield f"# group: {inline(name)}"
    yield "features:"
    yield from (f"  - {inline(name)}" for name in proposal.keys["features"])
    for name, reason in proposal.left_out.items():
        yield f"  # - {inline(name)}  {_comment(reason)}"


def _comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else "?" for letter in printable(text))
