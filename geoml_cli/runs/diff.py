"""Finds the differences between two runs: the possible causes, and their effects."""

import math
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, Final, TypedDict

from geoml_cli.runs.design_text import design_changes
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import is_baseline

# One line of a diff's table. Its fields differ from part to part.
Change = dict[str, Any]

ABSENT = "(absent)"
# The parts of a diff that may explain the others.
CAUSES: Final = ("config", "data", "versions")
IN_TARGET_UNIT = {"mae", "mse", "rmse", "max_abs_error"}


class MainScore(TypedDict):
    """A model's test score in both runs, by the metric that ranks the models of run b."""

    model: str
    metric: str
    # ABSENT if the run lacks the model or the metric, and None if the score is undefined.
    a: float | str | None
    b: float | str | None
    # The 95% interval in run b, which says how many digits are worth reading.
    interval: Sequence[float] | None


class Diff(TypedDict):
    """The differences between the runs `a` and `b`."""

    a: str
    b: str
    agree: bool
    tolerance: float
    row_tolerance: float
    synthetic: bool
    config: list[Change]
    data: list[Change]
    rows_reordered: bool
    versions: list[Change]
    splits_changed: bool
    designs: list[str]
    scores: list[MainScore]
    # The model that `predict` uses in each run.
    default_models: list[str]
    params: list[Change]
    constants: list[Change]
    metrics: list[Change]
    confusion: list[Change]
    predictions: list[Change]
    predictions_compared: int


class RowPairs:
    """Pairs rows by their id or, without one, by content, so an inserted row shifts no other."""

    def __init__(self, a: RunFolder, b: RunFolder) -> None:
        (head_a, self.rows_a), (head_b, self.rows_b) = a.rows("data.csv"), b.rows("data.csv")
        self.shared_columns = [
            (n, head_a.index(n, 1), head_b.index(n, 1))
            for n in dict.fromkeys(head_a[1:])
            if n in head_b[1:]
        ]
        sides = ((a, self.rows_a), (b, self.rows_b))
        self.ids = [
            {row[0]: row[1] for row in rows} if run.data["id"] else {} for run, rows in sides
        ]
        self.places = [_places(a), _places(b)]
        if all(ids and len(set(ids.values())) == len(ids) for ids in self.ids):
            place = {row[1]: at for at, row in enumerate(self.rows_b)}
            self.positions = [
                (at, place[row[1]]) for at, row in enumerate(self.rows_a) if row[1] in place
            ]
        else:
            self.positions = _align(
                [tuple(row[at] for _, at, _ in self.shared_columns) for row in self.rows_a],
                [tuple(row[at] for _, _, at in self.shared_columns) for row in self.rows_b],
            )
        # A row's number in the first run, and in the second.
        self.number_in_b = {self.rows_a[i][0]: self.rows_b[j][0] for i, j in self.positions}

    def identify(self, row: str, side: int = 1) -> Change:
        """Return the fields that name a row of run a (side 0) or run b (side 1)."""
        return {"row": int(row), "id": self.ids[side].get(row)} | self._place(row, side)

    def _place(self, row: str, side: int) -> Change:
        if not any(self.places):
            return {}
        return self.places[side].get(row, {"file": None, "line": None})

    def changes(self) -> Iterator[Change]:
        """Yield the rows that were removed or added, then the cells that were edited."""
        for side, change, rows in ((0, "removed", self.rows_a), (1, "added", self.rows_b)):
            paired = {pair[side] for pair in self.positions}
            for at, row in enumerate(rows):
                if at not in paired:
                    no_cell = dict.fromkeys(("column", "a", "b"))
                    yield {"change": change} | self.identify(row[0], side) | no_cell
        for i, j in self.positions:
            old, new = self.rows_a[i], self.rows_b[j]
            for column, at_a, at_b in self.shared_columns:
                if old[at_a] != new[at_b]:
                    cell = {"column": column, "a": old[at_a], "b": new[at_b]}
                    yield {"change": "edited"} | self.identify(new[0]) | cell

    @property
    def reordered(self) -> bool:
        return [j for _, j in sorted(self.positions)] != sorted(j for _, j in self.positions)


def _places(run: RunFolder) -> dict[str, Change]:
    """Return each row's file and line, if the run has several tables of cases."""
    if not run.config["data"].get("more"):
        return {}
    _, rows = run.rows("origins.csv")
    with run.reading("origins.csv"):
        return {row: {"file": file, "line": int(line)} for row, _, line, file in rows}


def _align(a: list[tuple], b: list[tuple]) -> list[tuple[int, int]]:
    """Return the positions in `a` and `b` of each row that was kept, moved or edited."""
    if a == b:
        return [(at, at) for at in range(len(a))]
    steps = SequenceMatcher(None, a, b).get_opcodes()
    pairs: dict[int, int] = {}
    for tag, i, end_i, j, end_j in steps:
        if tag == "equal":
            pairs.update(zip(range(i, end_i), range(j, end_j), strict=True))
    # Rows that only moved are paired before those left over are taken for edits.
    unpaired: dict[tuple, list[int]] = {}
    for j in sorted(set(range(len(b))) - set(pairs.values())):
        unpaired.setdefault(b[j], []).append(j)
    for i, row in enumerate(a):
        if i not in pairs and unpaired.get(row):
            pairs[i] = unpaired[row].pop(0)
    taken = set(pairs.values())
    for _, i, end_i, j, end_j in steps:
        old = [at for at in range(i, end_i) if at not in pairs]
        pairs.update(zip(old, (at for at in range(j, end_j) if at not in taken), strict=False))
    return sorted(pairs.items())


def _predictions(
    run: RunFolder, models: Sequence[str]
) -> dict[tuple, tuple[str, dict[str, float]]]:
    """Read each prediction and its numbers by (model, role, repeat, row)."""
    header, rows = run.rows("predictions.csv")
    numeric = [name for name in header if name.startswith("score_")] or ["predicted"]
    found = {}
    with run.reading("predictions.csv"):
        for cells in rows:
            row = dict(zip(header, cells, strict=True))
            # The role `train` repeats `final`.
            if row["model"] in models and row["role"] != "train":
                key = row["model"], row["role"], int(row["repeat"]), row["row"]
                found[key] = row["predicted"], {name: float(row[name]) for name in numeric}
    return found


def _shared_models(a: RunFolder, b: RunFolder) -> list[str]:
    return [name for name in a.metrics["models"] if name in b.metrics["models"]]


def _prediction_changes(
    a: RunFolder, b: RunFolder, pairs: RowPairs, tolerance: float
) -> tuple[list[Change], int]:
    """Return the predictions that changed or that only one run made, and the number compared."""
    models = _shared_models(a, b)
    old, new = _predictions(a, models), _predictions(b, models)
    changes = []

    def note(key: tuple, side: int, change: str, before: str | None, after: str | None) -> None:
        place = dict(zip(("model", "role", "repeat"), key, strict=False))
        changes.append(
            {**place, **pairs.identify(key[3], side), "change": change, "a": before, "b": after}
        )

    for key, (before, numbers) in old.items():
        key_in_b = (*key[:3], pairs.number_in_b.get(key[3]))
        if key_in_b not in new:
            note(key, 0, "only in a", before, None)
            continue
        after, others = new.pop(key_in_b)
        moved = any(
            not abs(value - others.get(name, float("inf"))) <= tolerance
            for name, value in numbers.items()
        )
        if before != after and (moved or a.metrics["classes"]):
            note(key_in_b, 1, "predicted", before, after)
        elif moved:
            note(key_in_b, 1, "scores", before, after)
    for key, (after, _) in new.items():
        note(key, 1, "only in b", None, after)
    return changes, len(old) + len(new)


def diff(a: RunFolder, b: RunFolder, tolerance: float, row_tolerance: float) -> Diff:
    """Compare two runs. They agree if designs, metrics and predictions do; the rest says why."""
    pairs = RowPairs(a, b)
    value_tolerance = tolerance * _target_scale(a, pairs)
    predictions, compared = _prediction_changes(a, b, pairs, value_tolerance)
    metrics = [
        change
        for change in _changes(_scores(a), _scores(b))
        if _exceeds_tolerance(change, tolerance, value_tolerance, a.format == b.format)
    ]
    designs: list[str] = [*design_changes(a, b, tolerance)]
    return {
        "a": str(a.folder),
        "b": str(b.folder),
        "agree": not (metrics or designs) and len(predictions) <= row_tolerance * compared,
        "tolerance": tolerance,
        "row_tolerance": row_tolerance,
        "synthetic": a.metrics["synthetic"] or b.metrics["synthetic"],
        "config": _config_changes(a, b),
        "data": list(pairs.changes()),
        "rows_reordered": pairs.reordered,
        "versions": _changes(_versions(a), _versions(b)),
        "splits_changed": _splits(a) != _splits(b),
        "designs": designs,
        "scores": _main_scores(a, b),
        "default_models": [run.metrics["default_model"] for run in (a, b)],
        "params": _changes(_params(a), _params(b)),
        "constants": [
            change
            for change in _changes(_constants(a), _constants(b))
            if not _is_rounding(change, tolerance)
        ],
        "metrics": metrics,
        "confusion": list(_confusion_changes(a, b)),
        "predictions": predictions,
        "predictions_compared": compared,
    }


def _config_changes(a: RunFolder, b: RunFolder) -> list[Change]:
    """List the keys that differ. The number that a sweep adds to a run's name is no change."""
    is_same_setting = bool(a.swept) and a.provenance["sweep"] == b.provenance.get("sweep")
    changes = _changes(a.config, b.config)
    return [change for change in changes if not (is_same_setting and change["key"] == "name")]


def _versions(run: RunFolder) -> dict[str, Any]:
    return {"format": run.format, **run.provenance["versions"]}


def _main_scores(a: RunFolder, b: RunFolder) -> list[MainScore]:
    """List each model's main score: first the model that `predict` uses, and last the baseline."""
    metric, default = b.metrics["comparison"]["metric"], b.metrics["default_model"]
    models = b.metrics["models"] | a.metrics["models"]

    def score(run: RunFolder, name: str) -> Any:
        model = run.metrics["models"].get(name)
        return model["test"].get(metric, ABSENT) if model else ABSENT

    names = sorted(models, key=lambda name: (name != default, is_baseline(models[name])))
    ends = {name: model["intervals"].get(metric) for name, model in b.metrics["models"].items()}
    return [
        MainScore(model=n, metric=metric, a=score(a, n), b=score(b, n), interval=ends.get(n))
        for n in names
    ]


def _target_scale(run: RunFolder, pairs: RowPairs) -> float:
    """Return a factor for the tolerance, below 1 for a target in very small numbers."""
    if run.metrics["classes"]:
        return 1.0
    with run.reading("data.csv"):
        largest = max(abs(float(row[-1])) for row in pairs.rows_a)
    return min(1.0, largest)


def _exceeds_tolerance(
    change: Change, tolerance: float, value_tolerance: float, same_format: bool
) -> bool:
    """Tell whether a change of a metric counts. `value_tolerance` is in the target's unit."""
    a, b, steps = change["a"], change["b"], change["key"].split(".")
    if ABSENT in (a, b):
        # A measure that an older format lacks has not changed. A model that one run lacks has.
        return same_format or len(steps) == 1
    if not all(type(value) in (int, float) for value in (a, b)):
        return True
    return abs(a - b) > (value_tolerance if IN_TARGET_UNIT & set(steps[1:]) else tolerance)


def _is_rounding(change: Change, tolerance: float) -> bool:
    """Tell whether two constants agree, by a relative tolerance since they come in any size."""
    a, b = change["a"], change["b"]
    return isinstance(a, float) and isinstance(b, float) and math.isclose(a, b, rel_tol=tolerance)


def _splits(run: RunFolder) -> bytes:
    return run.path("splits.csv").read_bytes().replace(b"\r", b"")


def _changes(a: Any, b: Any, key: str = "") -> list[Change]:
    """List the values that differ within two nested mappings, by dotted key."""
    if not (isinstance(a, dict) and isinstance(b, dict)):
        return [] if a == b else [{"key": key, "a": a, "b": b}]
    changes = []
    for name in a | b:
        inner_key = f"{key}.{name}" if key else name
        changes += _changes(a.get(name, ABSENT), b.get(name, ABSENT), inner_key)
    return changes


def _scores(run: RunFolder) -> dict[str, Any]:
    scores: dict[str, dict] = {}
    for name, model in run.metrics["models"].items():
        intervals = {
            metric: ends and {"low": ends[0], "high": ends[1]}
            for metric, ends in model["intervals"].items()
        }
        scores[name] = {"test": model["test"], "intervals": intervals, "train": model["train"]}
        if model.get("reversals") is not None:
            scores[name]["reversals"] = model["reversals"]
    return scores


def _params(run: RunFolder) -> dict[str, Any]:
    """Return what tuning and feature selection chose for each final model."""
    return {
        name: (model["tuning"]["chosen"] if model["tuning"] else {})
        | {"features": model["features"]}
        for name, model in run.metrics["models"].items()
    }


def _constants(run: RunFolder) -> dict[str, Any]:
    """Return the final models' fitted constants, and the weights of a stack's members."""
    return {
        name: {"constants": model.get("constants") or {}, "weights": model.get("weights") or {}}
        for name, model in run.metrics["models"].items()
        if model.get("constants") or model.get("weights")
    }


def _confusion_counts(run: RunFolder, model: str) -> dict[tuple[str, str], int]:
    name = f"models/{model}/confusion_matrix.csv"
    header, rows = run.rows(name)
    with run.reading(name):
        return {
            (row[0], to): int(n) for row in rows for to, n in zip(header[1:], row[1:], strict=True)
        }


def _confusion_changes(a: RunFolder, b: RunFolder) -> Iterator[Change]:
    if not (a.metrics["classes"] and b.metrics["classes"]):
        return
    for model in _shared_models(a, b):
        old, new = _confusion_counts(a, model), _confusion_counts(b, model)
        for actual, predicted in old | new:
            before, after = old.get((actual, predicted), 0), new.get((actual, predicted), 0)
            if before != after:
                cell = {"model": model, "actual": actual, "predicted": predicted}
                yield cell | {"a": before, "b": after}
