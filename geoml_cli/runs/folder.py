"""Reads the files of a run folder, and names any file that is damaged."""

import csv
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.errors import InputError, reason_of
from geoml_cli.messages import Message, restore_all
from geoml_cli.runs.files import (
    FILES_WITH_MESSAGES,
    content_digest,
    count_lines,
    has_digest,
    unguard,
)
from geoml_cli.runs.record import FORMAT, ConfigRecord, DataRecord, MetricsRecord, ProvenanceRecord

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from geoml_cli.config.load import LoadedConfig
    from geoml_cli.fitting.recipe import RecipeRecord

_REQUIRED = {
    "metrics.json": "task name rows classes synthetic split models comparison gates notes",
    "data.json": "task id group features categories target classes ordered findings dropped keys",
    "config.json": "data models split",
    "provenance.json": "versions lines fingerprint",
}
_BAD_CONTENT = (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error)


class Folder:
    """A folder of JSON and CSV files that geoml wrote: a run, or one of its charts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def damaged(self, name: str, problem: object) -> InputError:
        """Return the error to raise for a damaged file."""
        return InputError("runs.damaged", path=self.folder / name, problem=problem)

    def path(self, name: str) -> Path:
        """Return a file's path. A folder from someone else cannot point outside itself."""
        path = self.folder / name
        if ".." in Path(name).parts or Path(name).anchor:
            raise self.damaged(name, Message("runs.outside_folder"))
        return path

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """Report bad content met inside a `with` block as damage to the file `name`.

        Only parse and look up inside the block: an error in other code would be blamed too.
        """
        try:
            yield self.path(name)
        except PermissionError as error:
            # A file that is locked, as Excel locks it, is not damaged.
            place = self.folder / name
            raise InputError("text.at", place=place, problem=reason_of(error)) from None
        except OSError as error:
            # Without a file name it is the output that failed, such as a closed pipe.
            if error.filename is None:
                raise
            raise self.damaged(name, reason_of(error)) from None
        except _BAD_CONTENT as error:
            if self._matches_digest(name):
                raise  # the file is sound, so the fault is geoml's
            problem = Message("runs.lacks", key=error) if isinstance(error, KeyError) else error
            raise self.damaged(name, problem) from None

    def _matches_digest(self, name: str) -> bool:
        with suppress(OSError, *_BAD_CONTENT):
            digests = json.loads(self.path("provenance.json").read_bytes())["digests"]
            return content_digest(self.path(name)) == digests[name]
        return False

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def json(self, name: str) -> Any:
        """Read a JSON file, and restore its messages."""
        with self.reading(name) as path:
            value = json.loads(path.read_bytes())
            if name == "metrics.json" and value["format"] > FORMAT:
                raise InputError(
                    "runs.newer_format", path=path, found=value["format"], known=FORMAT
                )
            if name in FILES_WITH_MESSAGES:
                restore_all(value, value.pop("messages", []))
            for key in _REQUIRED.get(name, "").split():
                if key not in value:
                    raise KeyError(key)
            return dict(value)

    def rows(self, name: str) -> tuple[list[str], list[list[str]]]:
        """Read a CSV file's header and rows, as the text that was written."""
        with self.reading(name) as path, path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = ([unguard(cell) for cell in row] for row in csv.reader(file))
        for line, row in enumerate(rows, 2):
            if len(row) != len(header):
                problem = Message("runs.row_length", row=line, found=len(row), expected=len(header))
                raise self.damaged(name, problem)
        return header, rows

    def frame(self, name: str, text: Collection[str] = ()) -> "pd.DataFrame":
        """Read a CSV file under its header as written, in which a name may be repeated.

        The columns named in `text` stay text. The others are numbers where they can be, exactly
        as written, with NaN for an empty cell.
        """
        import pandas as pd

        header, rows = self.rows(name)
        columns = {}
        for at, title in enumerate(header):
            cells = [row[at] for row in rows]
            numbers = None if title in text else _numbers(cells)
            columns[at] = pd.Series(cells, dtype=str) if numbers is None else numbers
        return pd.DataFrame(columns).set_axis(header, axis="columns")

    def quick_frame(
        self, name: str, numbers: Collection[str], text: Collection[str] = ()
    ) -> "pd.DataFrame":
        """Read only the named columns of a CSV file, quickly. Any that it lacks are left out.

        A number may be off in its last digit, and text keeps the quote that `guard` gave it.
        """
        import pandas as pd

        kinds = dict.fromkeys(numbers, float) | dict.fromkeys(text, object)
        gaps = {column: [""] for column in numbers}
        with self.reading(name) as path:
            return pd.read_csv(
                path, usecols=kinds.__contains__, dtype=kinds, na_values=gaps, keep_default_na=False
            )


class RunFolder(Folder):
    """A run folder of today's format. `migrate.open_folder` opens one of any format."""

    format = FORMAT
    # The file that records what was run.
    config_file = "config.json"
    # Whether its AUC is a mean over the folds, and not that of their pooled scores.
    auc_within_folds = True

    @cached_property
    def metrics(self) -> MetricsRecord:
        stored = self.json("metrics.json")
        with self.reading("metrics.json"):
            _check_metrics(stored)
        if stored["format"] != self.format:
            raise self.damaged("metrics.json", f"format: {stored['format']}")
        return stored

    @cached_property
    def data(self) -> DataRecord:
        return self.json("data.json")

    @cached_property
    def provenance(self) -> ProvenanceRecord:
        return self.json("provenance.json")

    @property
    def swept(self) -> dict[str, Any]:
        """This run's value for each key of its sweep, or nothing if it was part of none."""
        with self.reading("provenance.json"):
            return dict(self.provenance["sweep"]["values"]) if "sweep" in self.provenance else {}

    @cached_property
    def config(self) -> ConfigRecord:
        """The config that was run."""
        return self.json("config.json")

    @property
    def language(self) -> str:
        """The language of the run's report, figures and calculator."""
        with self.reading(self.config_file):
            return self.config.get("report", {}).get("language", "en")

    def recipe(self, model: str) -> "RecipeRecord":
        """Read a model's model.json, which holds all that is needed to fit it again."""
        return self.json(f"models/{model}/model.json")

    def chart_folder(self, name: str) -> Folder:
        """Return the folder of one of the charts that were made with the run."""
        return Folder(self.folder / "charts" / name)

    def data_keys(self) -> dict[str, Any]:
        """Return the keys of `data` by which new rows are read."""
        return self.data["keys"]

    def blocks(self, rows: "np.ndarray") -> "np.ndarray":
        """Return the block of each of the table's `rows`."""
        return self.frame("blocks.csv")["block"].to_numpy()

    def with_places(self, origins: "pd.DataFrame") -> "pd.DataFrame":
        """Add each row's source file and line to the table's `origins`."""
        with self.reading("origins.csv"):
            return origins.join(self.frame("origins.csv", ["source", "file"]).set_index("row"))

    def derivation_inputs(self, rows: "np.ndarray") -> "pd.DataFrame":
        """Return the columns from which features were derived, for the table's `rows`."""
        import pandas as pd

        if not self.has("inputs.csv"):
            return pd.DataFrame({}, index=rows)
        with self.reading("inputs.csv"):
            return self.frame("inputs.csv").astype(float).set_axis(rows)

    def rerun_config(self, given: "LoadedConfig") -> "LoadedConfig":
        """Return the run's loaded config.yaml, with the meaning that it had when it was run."""
        return given

    def outdated_results(self) -> list[str]:
        """Return warnings about stored results that today's geoml would give differently."""
        return []

    def check_config_unedited(self) -> None:
        """Refuse a `config` that was edited. Only format 1 reads it from a file that users edit."""

    def check_unedited(self, *names: str) -> None:
        """Refuse the named result files, or else all, if they are not as the run wrote them."""
        recorded = self.provenance.get("digests", {}) if self.has("provenance.json") else {}
        for name in names or recorded:
            with self.reading(name) as path:
                if name in recorded and content_digest(path) != recorded[name]:
                    raise self.damaged(name, Message("runs.edited"))

    @cached_property
    def editable_config(self) -> ConfigRecord:
        """The content of config.yaml as it stands now, which the user may have edited."""
        from geoml_cli.config import yaml_io

        with self.reading("config.yaml") as path:
            value = yaml_io.parse(path.read_text(encoding="utf-8"), str(path))[0]
            return value | {key: value[key] for key in ("data", "models", "split", "sweep")}

    def check_whole(self) -> "RunFolder":
        """Refuse a newer format, and a run whose files are missing or cut short."""
        _ = self.metrics, self.data, self.config
        with self.reading("provenance.json"):
            expected = {name: int(lines) for name, lines in self.provenance["lines"].items()}
        for name, lines in expected.items():
            with self.reading(name) as path:
                # JSON shows its own damage when it is parsed, and may have been reformatted.
                if (found := count_lines(path)) != lines and path.suffix == ".csv":
                    raise self.damaged(
                        name, Message("runs.line_count", found=found, expected=lines)
                    )
        return self

    def own_files(self) -> dict[str, bool]:
        """Return the files that the run wrote, report aside, and whether each is still unedited."""
        with self.reading("provenance.json"):
            results, is_checked = list(self.provenance["lines"]), "digests" in self.provenance
            sources = [source["sha256"] for source in self.provenance["sources"]]
        files = {name: not is_checked or self._matches_digest(name) for name in results}
        with suppress(InputError), self.reading(self.config_file):
            for name in _table_paths(self.config):
                files[name] = any(has_digest(self.path(name), source) for source in sources)
        files |= {"config.yaml": self._has_original_config(), "provenance.json": True}
        return {name: is_unedited for name, is_unedited in files.items() if self.has(name)}

    def check_own_files(self) -> None:
        """Refuse a run of which any file was edited, its config.yaml and tables included."""
        for name, is_unedited in self.own_files().items():
            if not is_unedited:
                raise self.damaged(name, Message("runs.edited"))

    def _has_original_config(self) -> bool:
        try:
            self.check_config_unedited()
            is_record = self.config_file == "config.yaml"
            return is_record or self.editable_config == self.json(self.config_file)
        except InputError:
            return False

    def check_inputs(self) -> None:
        """Refuse a config.yaml whose tables are not in the run's own folder, before a rerun."""
        with self.reading("config.yaml"):
            absent = [name for name in _table_paths(self.editable_config) if not self.has(name)]
        if absent:
            raise self.damaged(absent[0], Message("runs.missing"))


def _table_paths(config: ConfigRecord) -> list[str]:
    """List the tables that a stored config reads."""
    sections: list[Any] = [config["data"], config["split"], *(config["data"].get("more") or [])]
    designs = (config.get("designs") or {}).values()
    local = [design["local"] for design in designs if design.get("local")]
    return [section["path"] for section in sections if "path" in section] + local


def _check_metrics(metrics: MetricsRecord) -> None:
    """Look up what commands rely on, so that damage shows here and not in their own code."""
    best, metric = itemgetter("best", "metric")(metrics["comparison"])
    _ = metrics["models"][best]["test"][metric]
    _ = [gate["passed"] for gate in metrics["gates"]]
    _ = [note.strip() for note in metrics["notes"]]
    for model in metrics["models"].values():
        itemgetter("type", "params", "features", "tuning", "test", "train")(model)
        if any(ends and len(ends) != 2 for ends in model["intervals"].values()):
            raise ValueError(Message("runs.interval_ends"))


def _numbers(cells: list[str]) -> list[int] | list[float] | None:
    """Parse cells to the last digit, unlike pandas.to_numeric. Return None if any is text."""
    with suppress(ValueError):
        return [int(cell) for cell in cells]
    with suppress(ValueError):
        return [float(cell or "nan") for cell in cells]
    return None
