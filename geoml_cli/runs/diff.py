"""What changed between two runs: causes first, then their effects."""

from collections.abc import Iterator
from typing import Any

from geoml_cli.runs.diff_rows import Cases, Record, prediction_changes
from geoml_cli.runs.read import Run

ABSENT = "(absent)"
IN_TARGET_UNIT = {"mae", "mse", "rmse", "max_abs_error"}


def diff(a: Run, b: Run, tolerance: float = 1e-9, row_tolerance: float = 0) -> dict[str, Any]:
    """The runs agree when metrics and predictions do. The other parts explain why they do not."""
    cases = Cases(a, b)
    value_tolerance = tolerance * _unit(a, cases)
    predictions, compared = prediction_changes(a, b, cases, value_tolerance)
    metrics = [
        change
        for change in _changes(_scores(a), _scores(b))
        if _counts(change, tolerance, value_tolerance, a.format == b.format)
    ]
    return {
        "a": str(a.folder),
        "b": str(b.folder),
        "agree": not metrics and len(predictions) <= row_tolerance * compared,
        "tolerance": tolerance,
        "row_tolerance": row_tolerance,
        "config": _changes(a.config, b.config),
        "data": list(cases.changes()),
        "rows_reordered": cases.reordered,
        "versions": _changes(a.provenance["versions"], b.provenance["versions"]),
        "splits_changed": _splits(a) != _splits(b),
        "params": _changes(_params(a), _params(b)),
        "metrics": metrics,
        "confusion": list(_confusion_changes(a, b)),
        "predictions": predictions,
        "predictions_compared": compared,
    }


def _unit(run: Run, cases: Cases) -> float:
    """1, or less for a target in such small numbers that any tolerance would forgive all."""
    if run.metrics["classes"]:
        return 1.0
    with run.reading("data.csv"):
        return min(1.0, 1000 * max(abs(float(row[-1])) for row in cases.rows_a))


def _counts(change: Record, tolerance: float, value_tolerance: float, same_format: bool) -> bool:
    a, b, steps = change["a"], change["b"], change["key"].split(".")
    if ABSENT in (a, b):
        # A measure that an older format lacks has not changed. A model that one run lacks has.
        return same_format or len(steps) == 1
    if not all(type(value) in (int, float) for value in (a, b)):
        return True
    return abs(a - b) > (value_tolerance if IN_TARGET_UNIT & set(steps[1:]) else tolerance)


def _splits(run: Run) -> bytes:
    return run.path("splits.csv").read_bytes().replace(b"\r", b"")


def _changes(a: Any, b: Any, key: str = "") -> list[Record]:
    if isinstance(a, dict) and isinstance(b, dict):
        return [
            change
            for name in a | b
            for change in _changes(
                a.get(name, ABSENT),
                b.get(name, ABSENT),
                f"{key}.{name}" if key else name,
            )
        ]
    return [] if a == b else [{"key": key, "a": a, "b": b}]


def _scores(run: Run) -> dict[str, Any]:
    with run.reading("metrics.json"):
        return {
            name: {
                "test": model["test"],
                "intervals": {
                    metric: ends and dict(zip(("low", "high"), ends, strict=True))
                    for metric, ends in model["intervals"].items()
                },
                "train": model["train"],
            }
            for name, model in run.metrics["models"].items()
        }


def _params(run: Run) -> dict[str, Any]:
    """What was chosen for the final model, by a tuner or by feature selection."""
    with run.reading("metrics.json"):
        return {
            name: {**(model["tuning"] or {}).get("chosen", {}), "features": model["features"]}
            for name, model in run.metrics["models"].items()
        }


def _cells(run: Run, model: str) -> dict[tuple[str, str], int]:
    name = f"models/{model}/confusion_matrix.csv"
    with run.reading(name):
        header, rows = run.rows(name)
        return {
            (row[0], to): int(n) for row in rows for to, n in zip(header[1:], row[1:], strict=True)
        }


def _confusion_changes(a: Run, b: Run) -> Iterator[Record]:
    for model in a.metrics["models"] if a.metrics["classes"] and b.metrics["classes"] else []:
        if model in b.metrics["models"]:
            old, new = _cells(a, model), _cells(b, model)
            for cell in old | new:
                if (before := old.get(cell, 0)) != (after := new.get(cell, 0)):
                    yield {
                        "model": model,
                        "actual": cell[0],
                        "predicted": cell[1],
                        "a": before,
                        "b": after,
                    }
