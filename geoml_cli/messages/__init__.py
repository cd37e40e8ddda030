"""Every sentence for users: a code, its arguments, and a template in `en/`.

The code `tables.no_column` is the key `no_column` of `en/tables.toml`. Templates use the fields of
`str.format`, and a list is joined by commas. Logic reads a message's code, never its words.
"""

import os
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Self

FOLDER = Path(__file__).with_name("en")


@cache
def templates(topic: str) -> dict[str, str]:
    return tomllib.loads((FOLDER / f"{topic}.toml").read_text(encoding="utf-8"))


class Message(str):
    """The English text, which also remembers its code and arguments for translation.

    Joining or formatting it gives a plain string, so a longer text is a message of its own that
    takes this one as an argument. A model or tuner, which is one file, brings its own `template`.
    """

    code: str
    arguments: dict[str, Any]

    def __new__(cls, code: str, template: str | None = None, /, **arguments: Any) -> Self:
        topic, _, key = code.partition(".")
        arguments = {name: _plain(value) for name, value in arguments.items()}
        fields = {
            name: ", ".join(map(str, value)) if isinstance(value, list) else value
            for name, value in arguments.items()
        }
        return cls.restore((template or templates(topic)[key]).format(**fields), code, arguments)

    @classmethod
    def restore(cls, text: str, code: str, arguments: dict[str, Any]) -> Self:
        """A message as it was stored, whatever its template says today."""
        message = str.__new__(cls, text)
        message.code, message.arguments = code, arguments
        return message

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Message.restore, (str(self), self.code, self.arguments)


def _plain(value: Any) -> Any:
    """An argument as text, a number, or a list of those."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Iterable) and not isinstance(value, os.PathLike):
        return [_plain(item) for item in value]
    if isinstance(value, Exception) and isinstance(getattr(value, "message", None), Message):
        return value.message  # type: ignore[attr-defined]
    return str(value)


def index_of(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[dict[str, Any]]:
    """For each message within JSON-like data: where it stands, its code and its arguments."""
    if isinstance(value, Message):
        inner = list(index_of(value.arguments))
        entry = {"at": list(path), "code": value.code, "arguments": value.arguments}
        yield entry | ({"messages": inner} if inner else {})
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from index_of(item, (*path, key))


def restore_all(value: Any, index: list[dict[str, Any]]) -> None:
    """Turns the texts that `index_of` listed back into messages, in place."""
    for entry in index:
        holder = value
        for key in entry["at"][:-1]:
            holder = holder[key]
        restore_all(entry["arguments"], entry.get("messages", []))
        last = entry["at"][-1]
        holder[last] = Message.restore(holder[last], entry["code"], entry["arguments"])
