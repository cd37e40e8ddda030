"""Constants and ids."""

import re
from collections.abc import Iterator

import numpy as np

from geoml_cli.messages import Message
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.table import Finding

_ID_HEADER = re.compile(
    r"(.*[\s_-])?(id|no|nr)\.?|#|(case|number|index|serial|row)|unnamed: 0|.*[编序]号",
    re.IGNORECASE,
)


def find(subject: Subject) -> Iterator[Finding]:
    for name, values in subject.columns.items():
        used = name in subject.table.features
        advice = Message("findings.remove_feature" if used else "findings.not_a_feature")
        if _is_constant(values):
            message = Message("findings.constant", name=name, advice=advice)
            yield Finding("constant", used, message, (name,))
        elif _is_id(name, values):
            yield Finding("id", used, Message("findings.id", name=name, advice=advice), (name,))


def _is_constant(values: np.ndarray) -> bool:
    if values.dtype == object:
        return bool(str(values[0]).strip()) and bool((values == values[0]).all())
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _is_id(name: str, values: np.ndarray) -> bool:
    sample = values[:2000]
    if len(sample) < 8:
        return False
    if values.dtype == object:
        return len(set(sample)) == len(sample)
    if not (sample == np.round(sample)).all():
        return False
    counts_up = np.mean(np.diff(sample) == 1) >= 0.9
    return bool(counts_up or (_ID_HEADER.fullmatch(name) and len(set(sample)) >= 0.9 * len(sample)))
