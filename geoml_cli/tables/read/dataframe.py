"""A user's DataFrame as a CSV file, which a run folder can keep and read again."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from geoml_cli.errors import InputError

FRAME_FILE = "table.csv"
# The reading keys under which `to_csv` is read back with nothing left to guess.
FRAME_READING: Mapping[str, Any] = {
    "encoding": "utf-8",
    "delimiter": ",",
    "decimal": ".",
    "header_lines": [1],
}


def to_csv(frame: pd.DataFrame, label_columns: Collection[str]) -> bytes:
    """The header on line 1 and `frame.iloc[n]` on line n + 2. A named index becomes a column.

    Floats are exact. Booleans are True and False in `label_columns`, and 1 and 0 elsewhere.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError("tables.not_a_frame", kind=type(frame).__name__)
    if frame.columns.nlevels > 1:
        raise InputError("tables.frame_header_levels")
    if frame.empty:
        raise InputError("tables.frame_empty", rows=len(frame), columns=len(frame.columns))
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named, allow_duplicates=True) if named else frame
    header = [_as_text(name, is_label=True) for name in frame.columns]
    columns = [
        [_as_text(value, is_label=name in label_columns) for value in column.tolist()]
        for name, (_, column) in zip(header, frame.items(), strict=True)
    ]
    cells = pd.DataFrame(dict(enumerate(columns))).mask(frame.isna().to_numpy(), "")
    # A blank line would be no row at all.
    cells.loc[(cells == "").all(axis=1)] = "NA"
    return cells.to_csv(header=header, index=False, lineterminator="\n").encode(errors="replace")


def _as_text(value: object, *, is_label: bool) -> str:
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, bool | np.bool_) and not is_label:
        return str(int(value))
    return " ".join(str(value).split())
