"""From what the user typed to a run folder."""

from pathlib import Path

from geoml_cli.errors import InputError
from geoml_cli.runs.files import UNFINISHED
from geoml_cli.runs.read import Run
from geoml_cli.text import listing

_FROM_THE_END = {"latest": 1, "previous": 2}


def run_folders(out: Path) -> list[Path]:
    """The runs in a folder, oldest first."""
    found = [path for path in out.iterdir() if _is_run(path)] if out.is_dir() else []
    # A reference run under a name of its own must not pass for the latest.
    return sorted(found, key=lambda path: (path.name[:8].isdigit(), path.name))


def _is_run(path: Path) -> bool:
    marks = ("metrics.json", "provenance.json", "predictions.csv")
    return not path.name.startswith(".") and any((path / mark).exists() for mark in marks)


def open_run(reference: str, out: Path) -> Run:
    """A path, `latest`, `previous`, or a unique prefix of a run's name, with or without time."""
    return Run(_locate(reference, out)).check_whole()


def _locate(reference: str, out: Path) -> Path:
    path = Path(reference)
    if path.resolve().name.startswith(UNFINISHED):
        raise InputError("runs.unfinished", path=path)
    if reference not in _FROM_THE_END and path.is_dir() and _is_run(path.resolve()):
        return path
    folders = run_folders(out)
    if reference in _FROM_THE_END:
        if len(folders) < _FROM_THE_END[reference]:
            raise InputError(f"runs.none_{reference}", out=out)
        return folders[-_FROM_THE_END[reference]]
    matches = [folder for folder in folders if folder.name == reference] or [
        folder
        for folder in folders
        if folder.name.startswith(reference) or folder.name.partition("_")[2].startswith(reference)
    ]
    if not matches:
        raise InputError("runs.not_found", reference=reference, out=out)
    if len(matches) > 1:
        names = listing((folder.name for folder in matches), 5)
        raise InputError("runs.ambiguous", reference=reference, count=len(matches), names=names)
    return matches[0]
