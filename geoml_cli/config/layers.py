"""Merges a config with the files it extends and with overrides, remembering who set each key."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from os.path import isfile
from pathlib import Path
from typing import Any

from geoml_cli import limits
from geoml_cli.config import yaml_io
from geoml_cli.config.schema import is_key, keys_of, section_at
from geoml_cli.config.yaml_io import KeyPath
from geoml_cli.errors import InputError, reason_of
from geoml_cli.messages import Message
from geoml_cli.text import decode

MOST_EXTENDS = 20


@dataclass
class Layers:
    """The merged values, and where each key was last set."""

    file: Path
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[KeyPath, str] = field(default_factory=dict)

    def where(self, key: KeyPath) -> str:
        """Return the origin of the key, or of the nearest parent that has one."""
        if len(key) > 2 and key[0] in ("require", "sweep") and key[:2] not in self.origins:
            key = _rejoin_dotted(key)
        parents = (key[:end] for end in range(len(key), 0, -1))
        return next((self.origins[at] for at in parents if at in self.origins), str(self.file))

    def add_file(self, path: Path, chain: Sequence[Path] = ()) -> None:
        values, lines = _read(path)
        origins = {key: Message("config.line", file=path, line=line) for key, line in lines.items()}
        self.add_values(values, origins, path, chain)

    def add_values(
        self,
        values: dict[str, Any],
        origins: Mapping[KeyPath, str],
        path: Path,
        chain: Sequence[Path] = (),
    ) -> None:
        """Add the keys of the file at `path`, after those of the file that it extends."""
        if (parent := values.pop("extends", None)) is not None:
            at, chain = origins.get(("extends",), str(path)), [*chain, path.resolve()]
            if not isinstance(parent, str) or not isfile(path.parent / parent):  # noqa: PTH113
                raise InputError("config.extends_missing", place=at, parent=str(parent))
            if (path.parent / parent).resolve() in chain or len(chain) > MOST_EXTENDS:
                raise InputError("config.extends_circle", place=at, parent=parent)
            self.add_file(path.parent / parent, chain)
        _make_paths_absolute(values, path.parent)
        self.origins |= origins
        _merge(self.values, values, ())

    def set(self, key: KeyPath, value: Any, origin: str) -> None:
        """Replace one key's whole value; None removes it."""
        if key[0] in ("require", "sweep") and len(key) > 2:
            key = _rejoin_dotted(key)
        layer = deepcopy(value)
        for part in reversed(key):
            layer = {part: layer}
        _make_paths_absolute(layer, Path())
        holder = self.values
        for part in key[:-1]:
            holder = _mapping(holder.get(part))
        if isinstance(holder.get(key[-1]), dict):
            holder[key[-1]] = {}
        self.origins = {at: was for at, was in self.origins.items() if at[: len(key)] != key}
        for end in range(1, len(key) + 1):
            self.origins.setdefault(key[:end], origin)
        _merge(self.values, layer, ())


def _rejoin_dotted(key: KeyPath) -> KeyPath:
    """Rejoin the parts of a key under `require` or `sweep`, whose keys hold dots themselves."""
    if key[0] == "require" and key[-1] in ("min", "max"):
        return key[0], ".".join(key[1:-1]), key[-1]
    return key[0], ".".join(key[1:])


def _read(path: Path) -> tuple[dict[str, Any], dict[KeyPath, int]]:
    try:
        with path.open("rb") as file:
            raw = file.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise InputError("config.unreadable", path=path, reason=reason_of(error)) from None
    if len(raw) > limits.YAML_BYTES:
        raise InputError("config.too_large", path=path, limit=limits.YAML_BYTES)
    if (decoded := decode(raw)) is None:
        raise InputError("config.not_text", path=path)
    values, lines = yaml_io.parse(decoded.text, str(path))
    if not isinstance(values, dict):
        raise InputError("config.not_a_config", path=path)
    return values, lines


def _make_paths_absolute(layer: dict[str, Any], folder: Path) -> None:
    """Make a layer's file paths absolute, since each layer has its own folder."""

    def absolute(path: Any) -> Any:
        if not isinstance(path, str):
            return path
        return str(Path.home() / path[2:] if path.startswith("~/") else folder.absolute() / path)

    data, designs, sweep = (_mapping(layer.get(name)) for name in ("data", "designs", "sweep"))
    more = data["more"] if isinstance(data.get("more"), list) else []
    holders: list[tuple[Any, str]] = [
        (table, "path") for table in (data, layer.get("split"), *more)
    ]
    for holder, key in [*holders, *((design, "local") for design in designs.values())]:
        if key in _mapping(holder):
            holder[key] = absolute(holder[key])
    for key in ("data.path", "split.path"):
        if isinstance(sweep.get(key), list):
            sweep[key] = [absolute(path) for path in sweep[key]]


def _mapping(value: Any) -> dict[str, Any]:
    """Return a section, or an empty one in place of anything else, which validation will refuse."""
    return value if isinstance(value, dict) else {}


def _merge(old: dict[str, Any], new: dict[str, Any], path: KeyPath) -> None:
    _drop_superseded(old, new, path)
    # Here null is a value in its own right: `max_depth: null`, or `impute: null` for one model.
    keeps_null = len(path) == 3 and path[0] == "models" and path[2] != "tune"
    for key, value in new.items():
        if isinstance(value, dict):
            if not isinstance(old.get(key), dict):
                old[key] = {}
            _merge(old[key], value, (*path, key))
        # A null that could remove nothing stays, so that its misspelt key is reported.
        elif value is None and not keeps_null and (key in old or is_key(path, key)):
            old.pop(key, None)
        else:
            old[key] = value


def _drop_superseded(old: dict[str, Any], new: dict[str, Any], path: KeyPath) -> None:
    """Drop the inherited keys that a new method does not take, or that a new table replaces."""
    if path == ("data",) and (new.get("path") or new.get("dataset")):
        old.pop("path", None)
        old.pop("dataset", None)
    if "method" in new and (section := section_at(path, new["method"])):
        for key in old.keys() - set(keys_of(section)):
            del old[key]
