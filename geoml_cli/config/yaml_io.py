"""YAML as people mean it: `1e-3` is a number, `No` is a word, and a repeated key is an error."""

import json
import re
from typing import Any, ClassVar

import yaml

from geoml_cli import limits
from geoml_cli.errors import InputError
from geoml_cli.messages import Message

KeyPath = tuple[str, ...]
_TAG = "tag:yaml.org,2002:"
# YAML 1.2's plain scalars. A number with a leading zero is a label, so it stays text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]{0,99})",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
# The keys that hold names and labels, where `695e0514` or `1.10` stays as typed.
_NAME_KEY = re.compile(
    r"(data|data\.more\.\d+|split|models\.[^.]+)\.(target|features|feature_sets|categorical|classes"
    r"|relabel|group|group_name|id|columns|sheet)(\..+)?|charts\.\d+\.[xy]|name"
    r"|designs\.[^.]+\.(maximize|minimize|site)"
)


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]


class _Dumper(yaml.SafeDumper):
    """Quotes any text that this loader, or one for YAML 1.1, would read as another type."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        flat = not any(isinstance(item, dict) for item in data)
        return self.represent_sequence(_TAG + "seq", data, flow_style=flat)


_Dumper.add_representer(list, _Dumper.represent_list)
for _name, _pattern in _SCALARS.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_pattern})\Z"), None)


def dump(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


def inline(value: Any) -> str:
    """Return a value as YAML on one line."""
    if isinstance(value, dict):
        pairs = (f"{inline(key)}: {inline(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    # As an item of a list, so that commas and brackets are quoted.
    text = dump([value]).strip()
    return text[1:-1] if len(text.splitlines()) == 1 else json.dumps(value, ensure_ascii=False)


def parse(text: str, origin: str, at: KeyPath = ()) -> tuple[Any, dict[KeyPath, int]]:
    """Return the document's value, with every key as text, and the line of each key.

    `at` is the key that the text is the value of, as with `--set`.
    """
    try:
        root = yaml.compose(text, _Loader)
    except RecursionError:
        too_deep = Message("config.yaml_too_deep", limit=limits.YAML_DEPTH)
        raise InputError("text.at", place=origin, problem=too_deep) from None
    except yaml.MarkedYAMLError as error:
        place = _place(origin, error.problem_mark) if error.problem_mark else origin
        is_quoted = error.context == "while scanning a double-quoted scalar"
        if is_quoted and "escape" in str(error.problem):
            raise InputError("config.yaml_backslash", place=place) from None
        raise InputError("config.yaml_syntax", place=place, problem=error.problem) from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        problem = str(error).splitlines()[0]
        raise InputError("config.yaml_invalid", place=origin, problem=problem) from None
    builder = _Builder(origin)
    return (None if root is None else builder.build(root, at)), builder.lines


def _place(origin: str, mark: Any) -> Message:
    return Message("config.line", file=origin, line=mark.line + 1)


class _Builder:
    """Turns YAML nodes into values, within the limits, and notes the line of each key."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lines: dict[KeyPath, int] = {}
        self.values = 0
        self.constructor = _Loader("")

    def refuse(self, at: Any, problem: Message) -> InputError:
        return InputError("text.at", place=_place(self.origin, at.start_mark), problem=problem)

    def build(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        if depth > limits.YAML_DEPTH:
            raise self.refuse(node, Message("config.yaml_too_deep", limit=limits.YAML_DEPTH))
        self.values += 1
        if self.values > limits.YAML_VALUES:
            raise self.refuse(node, Message("config.yaml_aliases", limit=limits.YAML_VALUES))
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, path, depth + 1)
        if isinstance(node, yaml.SequenceNode):
            return [
                self.build(item, (*path, str(i)), depth + 1) for i, item in enumerate(node.value)
            ]
        # In double quotes, D:\new\table.csv is valid YAML that holds a line break and a tab.
        is_quoted = isinstance(node, yaml.ScalarNode) and node.style == '"'
        is_path = path[-1:] in (("path",), ("extends",))
        if is_path and is_quoted and re.search("[\0-\x1f\x85\u2028\u2029]", node.value):
            raise InputError("config.yaml_backslash", place=_place(self.origin, node.start_mark))
        value = self.scalar(node)
        is_name = isinstance(value, float) and _NAME_KEY.fullmatch(".".join(path))
        return node.value if is_name else value

    def scalar(self, node: yaml.Node) -> Any:
        kind = node.tag.removeprefix(_TAG)
        if re.search("[\0\ud800-\udfff]", node.value):
            raise self.refuse(node, Message("config.yaml_escape"))
        if kind in ("str", "merge"):
            return node.value
        if kind not in _SCALARS or not re.fullmatch(_SCALARS[kind], node.value):
            raise self.refuse(node, Message("config.yaml_tag", tag=node.tag))
        return self.constructor.construct_object(node)

    def mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refuse(key, Message("config.yaml_key"))
            self.scalar(key)
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise self.refuse(key, Message("config.yaml_merge"))
                    merged = self.build(source, path, depth) | merged
                continue
            here = (*path, key.value)
            if key.value in own:
                first = self.lines[here]
                raise self.refuse(key, Message("config.yaml_repeated", key=key.value, line=first))
            self.lines[here] = key.start_mark.line + 1
            own[key.value] = self.build(value, here, depth)
        return merged | own
