"""Contradictions among the `data` keys, found before any file is read."""

from collections import Counter
from collections.abc import Iterator

from geoml_cli import limits
from geoml_cli.config.data_schema import Data
from geoml_cli.errors import ConfigKeyError
from geoml_cli.tables.cells import Names, tidy
from geoml_cli.text import suggestion

MOST_FORMULAS = 100


def check_keys(data: Data) -> None:
    for key, problem in (*_column_problems(data), *_class_problems(data)):
        raise ConfigKeyError(f"data.{key}", problem)


def _column_problems(data: Data) -> Iterator[tuple[str, str]]:
    if (data.path is None) == (data.dataset is None):
        yield "path", "give either `path`, the table's file, or `dataset`, a catalogue name."
    if data.target in data.features:
        yield "features", f"holds the target '{data.target}'. Remove it."
    for key, names in (("features", data.features), ("classes", data.classes or [])):
        for name, count in Counter(map(tidy, names)).items():
            if count > 1:
                yield key, f"lists '{name}' {count} times. List it once."
    for name in data.categorical:
        if name not in data.features:
            yield "categorical", f"'{name}' is not a feature. {suggestion(name, data.features)}"
    if len(data.derive) > MOST_FORMULAS:
        yield "derive", f"holds more than {MOST_FORMULAS} formulas. Compute some in the table."


def _class_problems(data: Data) -> Iterator[tuple[str, str]]:
    if data.task == "regression" and (data.classes or data.relabel):
        yield "task", "is regression, which has no `classes` or `relabel`. Remove one or the other."
    if data.classes is None:
        return
    if not 2 <= len(data.classes) <= limits.CLASSES:
        yield "classes", f"needs 2 to {limits.CLASSES} classes, found {len(data.classes)}."
    if not all(map(tidy, data.classes)):
        yield "classes", "holds a blank name. A blank cell is a missing value."
    for label in data.relabel.values():
        if not Names.of(data.classes).find(label):
            yield "relabel", f"'{label}' is not a class. {suggestion(label, data.classes)}"
