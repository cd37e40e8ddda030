"""Features that are not what they seem: constants, ids, dates, other outcomes and wrong indices."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from geoml_cli.formula import depends_on
from geoml_cli.messages import Message
from geoml_cli.tables import directions
from geoml_cli.tables.findings.subject import Subject
from geoml_cli.tables.load import Loaded
from geoml_cli.tables.relations import find_relations
from geoml_cli.tables.table import Finding, thinned
from geoml_cli.tables.units import split_header
from geoml_cli.tables.vocabulary import words_of
from geoml_cli.text import listing

_SAMPLED_ROWS = 2_000
# The rows needed to tell an id, and to tell one only by its lack of repeats.
_FEWEST_ROWS, _FEWEST_UNREPEATED = 8, 20
_ID_HEADER = re.compile(
    r"(.*[\s_-])?(id|no|nr)\.?|#|(case|number|index|serial|row)|unnamed: 0|.*[编序]号",
    re.IGNORECASE,
)

_DOSE = re.compile(
    r"\b(cement|lime|ash|slag|ggbf?s|fume|gypsum|fib(er|re)s?|bentonite|binder|additive|admixture"
    r"|\w*plastici[sz]er|stabili[sz]er|polymer|dose|dosage)\b|掺|水泥|石灰|粉煤灰|矿渣|纤维|剂"
)
# What one blast, test or event yields together. None is known before the others.
_OUTCOMES = [
    re.compile(rf"\b({english})\b|{chinese}")
    for english, chinese in (
        (
            r"ppv|(peak )?particle velocity|vibration|frequency|air ?blast|aop|overpressure"
            r"|fly ?rock|back ?break|over ?break|fragment\w*|[xp] ?[58]0",
            "振速|振动速度|主频|飞石|超挖|大块率",
        ),
        (
            r"ucs|q ?u|compressive strength|(peak|failure|residual) (strain|stress|strength)"
            r"|strain at (peak|failure)|e ?50",
            "抗压强度|峰值应[变力]|破坏应变|残余强度",
        ),
        (r"cohesion|friction angle", "[黏粘内]聚力|摩擦角"),
        (r"mdd|omc|max\w* dry \w+|optimum \w+", "最大干密度|最[优佳]含水"),
        (r"c ?c|c ?r|(re)?compression index|swell\w* index", "压缩指数|回弹指数"),
    )
]
# A short name of a quantity, unlike the first word of `Hole depth` or `Dry density`.
_SYMBOL = re.compile(r"(?!(dry|wet|max|min|avg|log|ln|top|net|the|no|is)$)[a-z][a-z\d]{1,2}")
# The rank correlation from which a column with the symbol of the target is a version of it.
_RELATED = 0.8


def find_useless_columns(subject: Subject) -> Iterator[Finding]:
    """Yield the features that are constants or ids."""
    advice = Message("findings.remove_feature")
    for name, values in subject.columns.items():
        if _is_constant(values):
            message = Message("findings.constant", name=name, advice=advice)
            yield Finding("constant", True, message, (name,))
        elif _is_id(name, _one_per_test(values, subject)):
            yield Finding("id", True, Message("findings.id", name=name, advice=advice), (name,))


def _one_per_test(values: np.ndarray, subject: Subject) -> np.ndarray:
    """Return one value for each test, if the rows are steps of tests and it is constant in each."""
    if subject.series is None:
        return values
    tests = pd.Series(values).groupby(subject.series.test[: len(values)], sort=False)
    return tests.first().to_numpy(values.dtype) if tests.nunique().max() == 1 else values


def _is_constant(values: np.ndarray) -> bool:
    if values.dtype == object:
        return bool(str(values[0]).strip()) and bool((values == values[0]).all())
    return bool(np.fmin.reduce(values) == np.fmax.reduce(values))


def _is_id(name: str, values: np.ndarray) -> bool:
    """Return whether a column names or numbers the rows, in whatever order and despite gaps."""
    if values.dtype == object:
        sample = values[:_SAMPLED_ROWS]
        return len(sample) >= _FEWEST_ROWS and len(set(sample)) == len(sample)
    known = values[~np.isnan(values)]
    if len(known) < _FEWEST_ROWS or (known != np.round(known)).any() or split_header(name)[1]:
        return False
    distinct, steps = len(pd.unique(known)), np.diff(known)
    if _ID_HEADER.fullmatch(name):
        # The readings of one blast or test may share its number.
        counts_up = distinct >= _FEWEST_ROWS and np.mean(steps[steps != 0] == 1) >= 0.9
        if counts_up or distinct >= 0.9 * len(known):
            return True
    # Measurements that fill their range repeat some values. Only a numbering avoids that.
    fills_range = distinct >= max(_FEWEST_UNREPEATED, 0.97 * len(known), 0.7 * np.ptp(known))
    return bool(fills_range or np.mean(steps == 1) >= 0.9)


def find_misread_columns(subject: Subject) -> Iterator[Finding]:
    """Yield the features that hold dates, and the doses whose blanks may mean zero."""
    table = subject.table
    for name, values in subject.inputs.items():
        sample = thinned(values, _SAMPLED_ROWS)
        if _is_date(known := sample[~np.isnan(sample)]):
            message = Message("findings.date", name=name, value=f"{known[0]:.10g}")
            yield Finding("date", True, message, (name,))
        elif _may_lack_zeros(name, values):
            rows = np.flatnonzero(np.isnan(values))
            message = Message("findings.blank_dose", name=name, lines=table.lines(rows))
            yield Finding("blank_dose", True, message, (name,), table.row_numbers(rows))


def find_other_outcomes(subject: Subject) -> Iterator[Finding]:
    """Yield the features that are a version of the target, or are measured along with it."""
    table, features = subject.table, subject.inputs
    sampled = {name: thinned(values, _SAMPLED_ROWS) for name, values in features.items()}
    versions = _versions_of_target(table.target, sampled, thinned(subject.y, _SAMPLED_ROWS))
    for name in versions:
        message = Message("findings.target_version", name=name, target=table.target)
        yield Finding("target_version", True, message, (name,))
    kinds = [kind for kind in _OUTCOMES if kind.search(words_of(table.target))]
    outcomes = [name for name in features if any(kind.search(words_of(name)) for kind in kinds)]
    if outcomes := [name for name in outcomes if name not in versions]:
        message = Message("findings.other_outcome", names=outcomes, target=table.target)
        yield Finding("other_outcome", False, message, tuple(outcomes))


def _is_date(values: np.ndarray) -> bool:
    """Return whether numbers are all like 2008.11, 2008.1105, 200811 or 20081105."""
    if len(np.unique(values)) < 3 or values.max() < 1900:
        return False
    for scale in (1, 100, 10_000):
        year, rest = np.divmod(np.round(values / scale * 10_000), 10_000)
        month, day = np.divmod(rest, 100)
        # 2008.5 is May, and a bare year may stand among them.
        is_short = (scale == 1) & (rest % 1000 == 0)
        is_month = ((month >= 1) & (month <= 12) & (day <= 31)) | is_short
        is_date = (year >= 1900) & (year <= 2050) & is_month
        if is_date.mean() >= 0.95 and np.mean(rest > 0) >= 0.5:
            return True
    return False


def _may_lack_zeros(name: str, values: np.ndarray) -> bool:
    """Return whether a column looks like a dose, and is often blank but never 0."""
    gaps = np.isnan(values)
    if gaps.sum() < max(3, len(values) / 20) or (values <= 0).any():
        return False
    known = values[~gaps]
    levels = np.unique(known)
    is_design = len(levels) <= min(8, len(known) / 4) and (levels * 4 % 1 == 0).all()
    return bool(_DOSE.search(words_of(name)) or (is_design and split_header(name)[1] == "%"))


def _versions_of_target(target: str, columns: dict[str, np.ndarray], y: np.ndarray) -> list[str]:
    """Return the columns that share the target's symbol, if one of them closely follows it.

    An example is `su,VST` beside `su(mob)`.
    """
    stem = words_of(target).partition(" ")[0]
    if not _SYMBOL.fullmatch(stem):
        return []
    names = [name for name in columns if words_of(name).partition(" ")[0] == stem]
    frame = pd.DataFrame({target: y} | {name: columns[name] for name in names})
    correlations = frame.corr("spearman", min_periods=10)[target][names]
    return names if (correlations.abs() >= _RELATED).any() else []


def find_wrong_indices(subject: Subject) -> Iterator[Finding]:
    """Yield the rows in which a column is not what its parts give."""
    table, derive = subject.table, subject.loaded.derive
    used, unused = subject.inputs, subject.loaded.unused
    # Under `derive`, the file's own index is among the unused columns.
    listed = {name: values for name, values in used.items() if name not in derive}
    listed |= {name: values for name, values in unused.items() if values.dtype == float}
    for relation in find_relations(listed):
        names = (relation.column, *relation.parts)
        if not relation.wrong_rows or not (relation.column in used or relation.column in derive):
            continue
        rows = np.array(relation.wrong_rows)
        rule = relation.formula or Message("init.function_of", name=relation.parts[0])
        is_computed = relation.column in derive and reaches_a_feature(
            relation.column, subject.loaded
        )
        code = "init.wrong_index_derived" if is_computed else "init.wrong_index"
        message = Message(code, name=relation.column, formula=rule, lines=table.lines(rows))
        yield Finding("wrong_index", False, message, names, table.row_numbers(rows))


def reaches_a_feature(name: str, loaded: Loaded) -> bool:
    """Return whether a column is a feature, or one is computed from it."""
    features = loaded.table.features
    return name in features or any(depends_on(loaded.derive, one, name) for one in features)


def find_contradicted_directions(subject: Subject) -> Iterator[Finding]:
    """Yield the features that move against their stated or well-known direction."""
    table, stated = subject.table, subject.loaded.monotone
    if table.classes and not table.ordered:
        return
    usual = directions.usual_directions(table.numeric_features, table.target, table.classes)
    expected = usual | stated
    against = directions.contradicted(table, expected)
    if not against:
        return
    is_reversed = directions.order_by_inputs(table, expected) == list(table.classes[::-1])
    is_stated = any(name in stated for name in against)
    if is_reversed:
        code = "init.grades_reversed"
    else:
        code = "init.against_stated" if is_stated else "init.against_usual"
    ways = listing(f"{name}: {expected[name]}" for name in against)
    message = Message(code, directions=ways, target=table.target)
    yield Finding("against_direction", is_reversed or is_stated, message, tuple(against))
