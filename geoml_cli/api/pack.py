"""The steps of `Run.pack`: extract the used cells, run the study on them, and zip that run."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

from geoml_cli.api import configs
from geoml_cli.api.arguments import TOLERANCE
from geoml_cli.config.load import load_config
from geoml_cli.errors import InputError
from geoml_cli.experiment.pack import check_same_cases, write_extract, write_zip
from geoml_cli.experiment.run import run_plan
from geoml_cli.messages import Message, warn
from geoml_cli.parallel.workers import Workers
from geoml_cli.progress import Progress
from geoml_cli.runs.diff import diff
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.outputs import check_file, protected_paths, replacing_file
from geoml_cli.runs.write import check_writable


class Packed(TypedDict):
    """What `pack` wrote."""

    output: str
    # The headers of the user's columns that are in the copy.
    columns: list[str]
    # Whether the copy's results are those of the run.
    agree: bool


def pack(
    run: RunFolder,
    estimators: Mapping[str, Any],
    output: Path,
    report: bool,
    workers: Workers,
    force: bool,
    progress: Progress,
) -> Packed:
    """Do the work of `Run.pack`, which describes the arguments."""
    if output.suffix.lower() != ".zip":
        raise InputError("pack.not_zip", path=output)
    check_file(output, protected_paths(run), force)
    check_writable(output.parent, "--output")
    run.check_own_files()
    original = configs.plan_of(configs.stored_config(run), None, estimators)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        config, columns = write_extract(original, Path(folder))
        plan = configs.plan_of(load_config(config), None, estimators)
        check_same_cases(original, plan)
        with progress:
            copy = run_plan(plan, Path(folder), workers, report, progress)
        found = diff(run, copy, TOLERANCE, 0)
        with replacing_file(output) as draft:
            write_zip(draft, run, copy, columns, found)
    if not found["agree"]:
        warn([Message("pack.results_changed", folder=run.folder)])
    return {"output": str(output), "columns": columns, "agree": found["agree"]}
