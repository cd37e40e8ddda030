"""Finds the run that a user names, such as `latest`, and opens it."""

import json
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from geoml_cli.errors import InputError
from geoml_cli.runs.files import UNFINISHED, write_json
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.write import folder_name, staging_folder, timestamp
from geoml_cli.text import listing

_FROM_THE_END = {"latest": 1, "previous": 2}


def run_folders(out: Path) -> list[Path]:
    """List the runs in a folder, ending with the one that was last made or reused."""
    return list(dict.fromkeys(reversed(_history(out))))[::-1]


def _history(out: Path) -> list[Path]:
    """List a run for each time that it was made or reused, oldest first."""
    found = [path for path in out.iterdir() if _is_run(path)] if out.is_dir() else []
    events = [(when, path) for path in found for when in (path.name, *_reuses(path))]
    # Folders without a time in their name come first, so that none is taken for the latest.
    events.sort(key=lambda event: (event[0][:8].isdigit(), event))
    return [path for _, path in events]


def _reuses(folder: Path) -> list[str]:
    """Return the times at which a run was reused. A copy under another name inherits none."""
    # Damage is reported when the run is opened.
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        reused = json.loads((folder / "provenance.json").read_bytes())["reused"]
        return list(map(str, reused[folder.name]))
    return []


def record_reuse(run: RunFolder) -> None:
    """Make a run the latest, as if it had just been made again.

    The time goes into its provenance.json, since the times of files survive no copy or checkout.
    """
    now = timestamp()
    times = [*_reuses(run.folder), now][-max(_FROM_THE_END.values()) :]
    with staging_folder(run.folder.parent) as staging:
        draft = staging / "provenance.json"
        write_json(draft, run.provenance | {"reused": {run.folder.name: times}})
        draft.replace(run.path(draft.name))
    # The next run of a batch must get a later time, even from a coarse clock.
    while timestamp() == now:
        time.sleep(0.001)


def _is_run(path: Path) -> bool:
    marks = ("metrics.json", "provenance.json", "predictions.csv")
    return not path.name.startswith(".") and any((path / mark).exists() for mark in marks)


def open_run(reference: str, out: Path, allow_edits: bool = False) -> RunFolder:
    """Open a run by its path, `latest`, `previous`, its name, or a unique prefix of that.

    `allow_edits` is for comparisons, which show edited results as differences.
    """
    run = open_folder(_locate(reference, out)).check_whole()
    if not allow_edits:
        run.check_unedited("metrics.json", "predictions.csv")
    return run


def holds_runs(reference: str) -> bool:
    """Tell whether a reference is the path of a folder of runs, and not of one run or a name."""
    path = Path(reference)
    # Not `_is_run`, since users may save a predictions.csv of their own beside their runs.
    is_one = reference in _FROM_THE_END or (path / "metrics.json").exists()
    return not is_one and bool(run_folders(path))


def name_after_time(folder: Path) -> str | None:
    """Return the name in `<timestamp>_<name>`, or None for a folder that is named otherwise."""
    match = re.fullmatch(r"\d{8}T[\d.]+Z_(.*)", folder.name)
    return match[1] if match else None


def _newest_named(name: str, folders: Sequence[Path]) -> Path | None:
    """Return the last run of this name, or else the last whose folder is named after it."""
    for folder in reversed(folders):
        # A folder's name lacks the spaces and slashes of the run's, and the end of a long one.
        with suppress(InputError):
            may_be = name_after_time(folder) in (name, folder_name(name), None)
            if may_be and open_folder(folder).metrics["name"] == name:
                return folder
            continue
        # A damaged run is reported when it is opened. An older one must not stand in for it.
        if name_after_time(folder) == folder_name(name):
            return folder
    return next((folder for folder in reversed(folders) if name_after_time(folder) == name), None)


def _locate(reference: str, out: Path) -> Path:
    path = Path(reference)
    if path.resolve().name.startswith(UNFINISHED):
        raise InputError("runs.unfinished", path=path)
    if reference not in _FROM_THE_END and path.is_dir() and _is_run(path.resolve()):
        return path
    if reference in _FROM_THE_END:
        if len(history := _history(out)) < _FROM_THE_END[reference]:
            raise InputError(f"runs.none_{reference}", out=out)
        return history[-_FROM_THE_END[reference]]
    folders = run_folders(out)
    if reference in (folder.name for folder in folders):
        return out / reference
    if named := _newest_named(reference, folders):
        return named
    matches = [
        folder
        for folder in folders
        if folder.name.startswith(reference) or folder.name.partition("_")[2].startswith(reference)
    ]
    if len(matches) != 1 and (swept := runs_of_sweep(reference, out)):
        raise InputError("runs.is_sweep", name=reference, example=swept[-1].name)
    if not matches and path.is_dir():
        raise InputError("runs.holds_runs" if holds_runs(reference) else "runs.no_runs", path=path)
    if not matches:
        raise InputError("runs.not_found", reference=reference, out=out)
    if len(matches) > 1:
        names = listing((folder.name for folder in matches), 5)
        raise InputError("runs.ambiguous", reference=reference, count=len(matches), names=names)
    return matches[0]


def open_runs(references: Sequence[str], out: Path) -> list[RunFolder]:
    """Open the runs that paths, names, folders of runs or sweeps' names stand for, oldest first.

    A run with digests has each file checked only when it is used, as there may be a thousand.
    """
    found = (folder for reference in references for folder in locate_all(reference, out))
    runs = [open_folder(folder) for folder in {path.resolve(): path for path in found}.values()]
    for run in runs:
        _ = run.metrics
        if "digests" in run.provenance:
            run.check_unedited("metrics.json", "config.json", "data.json")
        else:
            run.check_whole()
    return sorted(runs, key=lambda run: str(run.provenance.get("started")))


def locate_all(reference: str, out: Path) -> list[Path]:
    """Return the runs in a folder of runs, those of a sweep, or else the one that is named."""
    path = Path(reference)
    if holds_runs(reference):
        return run_folders(path)
    if path == out and not _is_run(path):
        raise InputError("runs.no_runs", path=out)
    return runs_of_sweep(reference, out) or [_locate(reference, out)]


def runs_of_sweep(name: str, out: Path) -> list[Path]:
    """List the runs of the sweep of this name, unless the name means a path or a newer run."""
    if name in _FROM_THE_END or _is_run(Path(name).resolve()):
        return []
    found, folders = [], run_folders(out)
    for folder in folders:
        # Damage to a run that was not asked for is no reason to stop.
        with suppress(InputError, KeyError):
            if RunFolder(folder).provenance["sweep"]["name"] == name:
                found.append(folder)
    if found and _newest_named(name, folders[folders.index(found[-1]) :]):
        return []
    return found
