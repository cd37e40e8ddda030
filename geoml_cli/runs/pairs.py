"""Pairs the runs of two folders by name, or by setting in a sweep, and compares each pair."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.runs.diff import Diff, diff
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.read import name_after_time
from geoml_cli.runs.write import folder_name


@dataclass(frozen=True)
class NamedRun:
    """A run's folder, with its name and its place in any sweep."""

    folder: Path
    name: str
    # For a run of a sweep: the name of the config, and this run's values.
    sweep: str | None
    swept: dict[str, Any]
    started: str = ""

    @property
    def key(self) -> tuple[str, str]:
        """The config's name and the swept values, which are equal for a run and its repeat."""
        return self.sweep or self.name, json.dumps(self.swept, sort_keys=True)


class RunPair(TypedDict):
    """One run in the folders `a` and `b`."""

    # For a run of a sweep, the name of its config.
    name: str
    swept: dict[str, Any]
    # A run is `missing` from b, or `new` in it. Only a rerun can have `failed`.
    status: Literal["agree", "differ", "missing", "new", "failed"]
    a: str | None
    b: str | None
    diff: Diff | None
    # Why a rerun failed, or the gates that it missed.
    problems: list[str]


class FolderDiff(TypedDict):
    """The differences between two sets of runs."""

    agree: bool
    tolerance: float
    row_tolerance: float
    runs: list[RunPair]


def named_run(folder: Path) -> NamedRun:
    """Read a run's name. A damaged run goes by its folder's, and is refused if it is opened."""
    run = open_folder(folder)
    try:
        name, swept = str(run.metrics["name"]), run.swept
        with run.reading("provenance.json"):
            sweep = str(run.provenance["sweep"]["name"]) if swept else None
            started = str(run.provenance.get("started"))
    except InputError:
        return NamedRun(folder, name_after_time(folder) or folder.name, None, {})
    return NamedRun(folder, name, sweep, swept, started)


def newest_runs(folders: Sequence[Path]) -> list[NamedRun]:
    """List the newest run of each name among these, and of each setting of a sweep."""
    # If study_2 had seed 5 and now has seed 7, keeping one run for each name drops seed 5.
    by_name: dict[object, NamedRun] = {}
    runs = [named_run(path) for path in folders]
    # A folder without a time in its name, such as a reference, is as old as its run.
    renamed = sorted((r for r in runs if not name_after_time(r.folder)), key=lambda r: r.started)
    for run in [*renamed, *(run for run in runs if name_after_time(run.folder))]:
        slot = run.name if name_after_time(run.folder) else run.folder
        by_name.pop(slot, None)
        by_name[slot] = run
    return without_repeats(by_name.values())


def hidden_runs(folders: Sequence[Path], newest: Sequence[NamedRun]) -> list[Message]:
    """Warn of each reference or renamed run that a newer run of the same name hides."""
    chosen = {run.folder for run in newest}
    return [
        Message("runs.hidden_by_newer", folder=path, name=named_run(path).name)
        for path in folders
        if path not in chosen and not name_after_time(path)
    ]


def without_repeats(runs: Iterable[NamedRun]) -> list[NamedRun]:
    """Keep the last of the runs that repeat each other, and sort them by name."""
    return sorted({run.key: run for run in runs}.values(), key=lambda run: run.key[0])


def paired(
    old: Sequence[NamedRun], new: Sequence[NamedRun]
) -> list[tuple[NamedRun | None, NamedRun | None]]:
    """Return each old run with the new one that repeats it, then the new ones that are left."""
    left = {run.key: run for run in new}
    partners = [left.pop(run.key, None) for run in old]
    for at, run in enumerate(old):
        if partners[at] is None:
            # Runs of formats 1 and 2 do not record their setting, so they pair by number.
            alike = (r for r in left.values() if r.name == run.name and not (r.sweep and run.sweep))
            if partner := next(alike, None):
                partners[at] = left.pop(partner.key)
    return [*zip(old, partners, strict=True), *((None, run) for run in left.values())]


def compare_pair(
    old: NamedRun | None, new: NamedRun | None, tolerance: float, row_tolerance: float
) -> RunPair:
    """Compare two runs, of which one may be absent."""
    runs = [run for run in (old, new) if run]
    opened = [open_folder(run.folder).check_whole() for run in runs]
    pair: RunPair = {
        "name": runs[-1].key[0],
        "swept": runs[-1].swept,
        "status": "missing" if old else "new",
        "a": str(old.folder) if old else None,
        "b": str(new.folder) if new else None,
        "diff": None,
        "problems": [],
    }
    if old and new:
        found = pair["diff"] = diff(opened[0], opened[1], tolerance, row_tolerance)
        pair["status"] = "agree" if found["agree"] else "differ"
    return pair


def folder_diff(pairs: list[RunPair], tolerance: float, row_tolerance: float) -> FolderDiff:
    agree = all(pair["status"] == "agree" for pair in pairs)
    return {"agree": agree, "tolerance": tolerance, "row_tolerance": row_tolerance, "runs": pairs}


def stable_name(run: NamedRun) -> str:
    """Return a name for a run's folder that stays the same when the run is repeated."""
    values = [json.dumps(value, ensure_ascii=False) for value in run.swept.values()]
    return folder_name(" ".join([run.key[0], *values]))
