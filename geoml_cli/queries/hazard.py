"""The chance of a grade or a worse one, which `solve`, charts and profiles all speak of."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.tables.labels import encode
from geoml_cli.tables.table import Table
from geoml_cli.text import named_outcome, suggestion


def grade_index(classes: Sequence[str], grade: object) -> int:
    """Return the index of the class that the user named."""
    if not classes:
        raise InputError("queries.grade_for_values")
    if (index := int(encode([str(grade)], classes)[0])) < 0:
        raise InputError("queries.no_grade", grade=grade, hint=suggestion(str(grade), classes))
    return index


def hazard_grades(table: Table, grade: object = None) -> list[int]:
    """Return the classes that count as the hazard: `grade` and any worse, by default the worst."""
    count = len(table.classes)
    if grade is None and not table.ordered:
        raise InputError("queries.grade_needed", classes=table.classes)
    index = count - 1 if grade is None else grade_index(table.classes, grade)
    if table.ordered and index == 0:
        raise InputError("queries.mildest_grade", grade=table.classes[0])
    return list(range(index, count)) if table.ordered else [index]


def hazard_name(table: Table, grades: Sequence[int]) -> str:
    name = named_outcome(table.target, table.classes[grades[0]])
    return Message("queries.or_worse", grade=name) if len(grades) > 1 else name


def chance_of(grades: Sequence[int], chances: np.ndarray) -> np.ndarray:
    """Return the chance of any of these grades, for each row of class probabilities."""
    return chances[:, list(grades)].sum(axis=1)


def log_odds_of(grades: Sequence[int], chances: np.ndarray, floor: float = 1e-12) -> np.ndarray:
    """Return the log-odds of these grades, with their chance kept `floor` away from 0 and 1."""
    return logit(chance_of(grades, chances).clip(floor, 1 - floor))
