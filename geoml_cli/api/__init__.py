"""The Python API: every command of `geoml` is a function here, or a method of `Run`.

Arguments are checked and warnings are given here, once for both interfaces. Nothing is printed:
a failure is a `GeomlError`, and warnings go to the logger `geoml`. The libraries that are slow to
import are imported inside the functions that need them, so that quick commands stay quick.
"""

from geoml_cli.api.comparison import RunComparison, compare
from geoml_cli.api.diffs import accept, diff, rerun
from geoml_cli.api.runs import Run, list_runs, open_run
from geoml_cli.api.studies import Batch, audit, check, run, run_batch
from geoml_cli.api.tables import config_schema, fetch_dataset, init, list_datasets, list_models

__all__ = [
    "Batch",
    "Run",
    "RunComparison",
    "accept",
    "audit",
    "check",
    "compare",
    "config_schema",
    "diff",
    "fetch_dataset",
    "init",
    "list_datasets",
    "list_models",
    "list_runs",
    "open_run",
    "rerun",
    "run",
    "run_batch",
]
