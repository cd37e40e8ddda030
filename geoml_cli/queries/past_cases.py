"""The training cases that are nearest to a row, and how to name them."""

import numpy as np

from geoml_cli.config.preprocess_schema import PreprocessConfig
from geoml_cli.fitting.preprocessor import Preprocessor
from geoml_cli.messages import Message
from geoml_cli.models.estimators.neighbours import nearest
from geoml_cli.models.scaling import LogScaler
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.runs.design_record import PastCase
from geoml_cli.runs.stored_table import as_labels
from geoml_cli.text import named_outcome, number


def nearest_cases(model: StoredModel, X: np.ndarray, count: int, among: np.ndarray) -> np.ndarray:
    """Return the `count` nearest cases to each row, as indices into the positions `among`."""
    steps = PreprocessConfig(impute="median", scale="none")
    preprocess = Preprocessor.of(model.table, steps, model.used_features)
    cases = preprocess.fit_transform(model.table.X[among])
    # Without logarithms, a Q of 0.01 and one of 1 would look alike in a table that reaches 100.
    logs = LogScaler(cases)
    cases, rows = logs(cases), logs(preprocess.transform(X))
    ranges = np.where(np.ptp(cases, axis=0) > 0, np.ptp(cases, axis=0), 1)
    return nearest(cases / ranges, rows / ranges, min(count, len(among)))[1]


def case_record(model: StoredModel, position: int) -> PastCase:
    """Return a case's name, outcome and values, and what the table says of its source."""
    table, at = model.table, np.array([position])
    values = {name: model.past_values(name, at) for name in (*model.inputs, *model.used_features)}
    origin = table.origins.iloc[position].dropna().to_dict()
    row = int(table.rows[position])
    return {
        "name": table.ids[position] if table.ids else Message("queries.row", row=row),
        "outcome": np.array(as_labels(table.y[at], table.classes)).item(),
        "values": {
            name: np.array(as_labels(column, table.categories.get(name, ()))).item()
            for name, column in values.items()
        },
        "source": {"row": row} | {k: origin[k] for k in ("group", "file", "line") if k in origin},
    }


def case_text(record: PastCase, target: str) -> str:
    """Describe a past case in one line."""
    sources = dict(record["source"])
    # A case without an id is named by its row already.
    if isinstance(record["name"], Message):
        del sources["row"]
    return Message(
        "queries.case" if sources else "queries.case_without_source",
        name=record["name"],
        outcome=named_outcome(target, number(record["outcome"])),
        values=[f"{name} = {number(value)}" for name, value in record["values"].items()],
        sources=[Message(f"queries.source_{key}", value=v) for key, v in sources.items()],
    )
