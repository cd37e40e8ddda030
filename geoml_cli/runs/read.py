"""Reads a run folder. Whatever is wrong with it, the message names the file."""

import csv
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from geoml_cli.errors import InputError
from geoml_cli.runs import migrate
from geoml_cli.runs.files import FORMAT, content_digest, count_lines, unguard

_REQUIRED = {
    "metrics.json": "task name rows classes synthetic split models comparison gates notes",
    "data.json": "task id group features categories target classes ordered findings dropped keys",
    "config.json": "data models split",
    "provenance.json": "versions lines fingerprint",
}


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def damaged(self, name: str, problem: object) -> InputError:
        return InputError(
            f"{self.folder / name}: this file of the run is damaged ({problem}). "
            "Restore it from a copy, or run the config again."
        )

    def path(self, name: str) -> Path:
        """A file of this run. A folder from someone else cannot point outside itself."""
        path = self.folder / name
        if ".." in Path(name).parts or Path(name).is_absolute():
            raise self.damaged(name, "it lies outside the run folder")
        return path

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Blames `name` for content that is not what the format promises."""
        try:
            yield self.path(name)
        except OSError as error:
            # Without a file name it is the output that failed, such as a closed pipe.
            if error.filename is None:
                raise
            raise self.damaged(name, error.strerror) from None
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            csv.Error,
        ) as error:
            if self.is_as_written(name):
                raise  # the file is sound, so the fault is geoml's
            missing = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise self.damaged(name, missing) from None

    def is_as_written(self, name: str) -> bool:
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            digests = json.loads(self.path("provenance.json").read_bytes())["digests"]
            return content_digest(self.path(name)) == digests[name]
        return False

    def check_unedited(self, *names: str) -> None:
        """Refuses these result files, or any, if they are not as the run wrote them."""
        recorded = self.provenance.get("digests", {}) if self.has("provenance.json") else {}
        for name in names or recorded:
            with self.reading(name) as path:
                if name in recorded and content_digest(path) != recorded[name]:
                    raise self.damaged(name, "it was changed after the run")

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def json(self, name: str) -> dict[str, Any]:
        with self.reading(name) as path:
            value = json.loads(path.read_bytes())
            if name == "metrics.json" and value["format"] > FORMAT:
                raise InputError(
                    f"{path}: this run has format {value['format']}, but this geoml reads up to "
                    f"format {FORMAT}. Upgrade geoml to open it."
                )
            return {key: value[key] for key in _REQUIRED.get(name, "").split()} | value

    def rows(self, name: str) -> tuple[list[str], list[list[str]]]:
        """A CSV file's header and rows, as the text that was written."""
        with self.reading(name) as path, path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = ([unguard(cell) for cell in row] for row in csv.reader(file))
            for line, row in enumerate(rows, 2):
                if len(row) != len(header):
                    raise ValueError(f"row {line} has {len(row)} cells, not {len(header)}")
            return header, rows

    def columns(self, name: str) -> dict[str, Sequence[str]]:
        header, rows = self.rows(name)
        return dict(
            zip(header, zip(*rows, strict=True) if rows else [()] * len(header), strict=True)
        )

    @cached_property
    def format(self) -> int:
        return self._stored_metrics["format"]

    @cached_property
    def _stored_metrics(self) -> dict[str, Any]:
        return self.json("metrics.json")

    @cached_property
    def metrics(self) -> dict[str, Any]:
        with self.reading("metrics.json"):
            stored = self._stored_metrics
            return stored if self.format > 1 else migrate.metrics(stored)

    @cached_property
    def data(self) -> dict[str, Any]:
        with self.reading("data.json"):
            stored = self.json("data.json")
            return stored if self.format > 1 else migrate.data(stored)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return self.json("provenance.json")

    @cached_property
    def config(self) -> dict[str, Any]:
        """The config that was run."""
        if self.format > 1:
            return self.json("config.json")
        with self.reading("config.yaml"):
            return migrate.config(self.editable_config)

    def recipe(self, model: str) -> dict[str, Any]:
        name = f"models/{model}/model.json"
        with self.reading(name):
            return (
                self.json(name) if self.format > 1 else migrate.recipe(self, model, self.json(name))
            )

    @cached_property
    def editable_config(self) -> dict[str, Any]:
        """config.yaml as it stands now."""
        from geoml_cli.config import yaml_io

        with self.reading("config.yaml") as path:
            value = yaml_io.parse(path.read_text(encoding="utf-8"), str(path))[0]
            return value | {key: value[key] for key in ("data", "models", "split", "sweep")}

    def check_whole(self) -> "Run":
        """Refuses a newer format, and a run whose files are missing or cut short."""
        _ = self.metrics, self.data, self.config
        with self.reading("provenance.json"):
            expected = {name: int(lines) for name, lines in self.provenance["lines"].items()}
        for name, lines in expected.items():
            with self.reading(name) as path:
                # JSON shows its own damage when it is parsed, and may have been reformatted.
                if (found := count_lines(path)) != lines and path.suffix == ".csv":
                    raise ValueError(f"it has {found} lines, not {lines}")
        return self

    def check_inputs(self) -> None:
        """A rerun reads the run's own copies of its tables, and nothing outside its folder."""
        with self.reading("config.yaml"):
            sections = [self.editable_config[part] for part in ("data", "split")]
            names = [section["path"] for section in sections if "path" in section]
            absent = [name for name in names if not self.has(name)]
        if absent:
            raise self.damaged(absent[0], "it is missing")
