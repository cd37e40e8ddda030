"""Parses what a question is about into `Rows`: a file, a DataFrame, or one case's typed values.

Cells are read and converted by tables/, as those of the training table were.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geoml_cli.config.data_schema import Reading
from geoml_cli.config.load import with_reading_overrides
from geoml_cli.errors import InputError
from geoml_cli.formula import inputs_of, names_in, with_derived
from geoml_cli.messages import Message, option
from geoml_cli.queries.rows import Rows, Spread, Stated
from geoml_cli.queries.stored_model import StoredModel
from geoml_cli.tables import summary_rows
from geoml_cli.tables.cases import refuse_gaps
from geoml_cli.tables.columns import Columns
from geoml_cli.tables.files import open_new_file
from geoml_cli.tables.labels import encode, read_labels
from geoml_cli.tables.new_rows import NewRows, load_new_rows, new_rows_from_values
from geoml_cli.text import NUMBER

_UNCERTAIN = re.compile(rf"\s*({NUMBER})\s*(\+-|\+/-|±|\.\.)\s*({NUMBER})\s*")


class NewTable(NamedTuple):
    """A file or a DataFrame, and the keys to read it by, each written as `data.KEY=VALUE`."""

    content: Path | pd.DataFrame
    reading_keys: Sequence[str] = ()

    @property
    def frame(self) -> pd.DataFrame | None:
        return None if isinstance(self.content, Path) else self.content

    def reading(self, model: StoredModel) -> Reading:
        """Return its own reading keys, on top of those that say what the run's cells mean."""
        path = self.content if isinstance(self.content, Path) else ""
        return with_reading_overrides(model.data.for_other_file(path), self.reading_keys)

    def open(self, model: StoredModel) -> Columns:
        """Return all its columns by the run's names."""
        decimal_commas = model.run.data["decimal_commas"]
        return open_new_file(model.data, self.reading(model), decimal_commas, self.frame)


class FixedInputs(NamedTuple):
    """The cases of a design question."""

    # The varied inputs are blank.
    rows: Rows
    # Each fixed input in each row as the user wrote it, by the name that the user gave it.
    as_written: dict[str, list[Any]]


def read_rows(
    model: StoredModel, source: NewTable | Mapping[str, Any], spread: Mapping[str, Any] = {}
) -> Rows:
    """Read a table or one case. `spread` holds the standard deviations of uncertain inputs."""
    if isinstance(source, NewTable):
        return replace(read_table(model, source), spreads=_read_spreads(model, spread, {}))
    return _read_case(model, source, spread)


def read_table(model: StoredModel, table: NewTable, features: Sequence[str] = ()) -> Rows:
    """Read a table's `features`, which include the model's own and by default are those."""
    features = features or model.used_features
    absent = set[str]()
    if model.optional_inputs:
        columns = table.open(model)
        absent = {name for name in model.optional_inputs if not columns.has(name)}
    to_read = _features_to_read(model, features, absent)
    read = load_new_rows(
        model.data,
        table.reading(model),
        model.table.categories,
        decimal_commas=model.run.data["decimal_commas"],
        frame=table.frame,
        used=to_read,
    )
    by_feature = dict(zip(model.table.features, read.X.T, strict=True))
    unused = {name: by_feature[name] for name in features if name not in model.used_features}
    return replace(_as_rows(model, read, to_read), unused=unused)


def _read_case(model: StoredModel, values: Mapping[str, Any], spread: Mapping[str, Any]) -> Rows:
    """Read one case. An uncertain value gives its centre to the row, and its spread besides."""
    named = {model.names.find(typed) for typed in values}
    centres, own_spreads = {}, {}
    for typed, value in values.items():
        centre, own_spread = _split_uncertain(model, typed, value)
        if own_spread:
            own_spreads[typed] = own_spread
        if not _is_unused(model, typed) and not _is_computed(model, typed, named):
            centres[typed] = centre
    to_read = _features_to_read(model, model.used_features, set(model.optional_inputs) - named)
    categories = model.table.categories
    read = new_rows_from_values(model.data, centres, categories, used=to_read)
    read = replace(read, header=list(values), cells=[list(map(str, values.values()))])
    rows = _as_rows(model, read, to_read)
    return replace(rows, spreads=_read_spreads(model, spread, own_spreads))


def read_fixed_inputs(
    model: StoredModel,
    varied: Collection[str],
    values: Mapping[str, Any],
    table: NewTable | None = None,
    spread: Mapping[str, Any] = {},
) -> FixedInputs:
    """Read the inputs that a design leaves as they are: `values`, and the rest from `table`."""
    names = {typed: model.names.find(typed) or typed for typed in values}
    for name in names.values():
        if name in varied:
            raise InputError("solve.varied_and_fixed", name=name)
    columns = table.open(model) if table else None
    in_table = _inputs_in_table(model, columns, {*varied, *names.values()}) if columns else []
    # An index that moves with the design cannot be fixed as well.
    given = [*in_table, *names.values()]
    followers = [name for name in given if name in model.followers(varied, given)]
    in_table = [name for name in in_table if name not in followers]
    values = {typed: value for typed, value in values.items() if names[typed] not in followers}

    # The case is checked as a whole, with blanks for what the search and the table will give.
    rows = _read_case(model, dict.fromkeys([*varied, *in_table]) | values, spread)
    if followers:
        note = Message("queries.follows_varied", names=followers)
        rows = replace(rows, notes=(note, *rows.notes))
    as_written: dict[str, list[Any]] = {}
    if columns:
        rows = _for_each_row(model, rows, columns, in_table)
        as_written = {name: columns.texts(name, np.arange(len(rows))) for name in in_table}
    as_written |= {typed: [value] * len(rows) for typed, value in values.items()}
    return FixedInputs(rows, as_written)


def _inputs_in_table(model: StoredModel, columns: Columns, given: Collection[str]) -> list[str]:
    """List the inputs that a table must add to the `given` ones, and check that it has them."""

    def sources_of(name: str) -> list[str]:
        if name in given:
            return []
        if name in model.formulas and name not in model.inputs and columns.is_derived(name):
            return [each for part in names_in(model.formulas[name]) for each in sources_of(part)]
        return list(columns.sources(name))

    sources = [source for name in model.used_features for source in sources_of(name)]
    names = [
        name
        for name in dict.fromkeys([*sources, *model.related_features])
        if name not in given and (name not in model.optional_inputs or columns.has(name))
    ]
    for name in names:
        columns.require(name, None)
    return names


def _for_each_row(model: StoredModel, case: Rows, columns: Columns, names: Sequence[str]) -> Rows:
    """Repeat one case for each row of a table, with that row's values of the inputs `names`."""
    sheet, categories = columns.sheet, model.table.categories
    labels = [label for levels in categories.values() for label in levels]
    refused = summary_rows.find_among_new_rows(columns, labels)
    kept = sheet.rows_without(refused)
    numbers = {name: np.full(len(sheet), np.nan) for name in names}
    for name, values in numbers.items():
        if name in categories:
            values[kept] = encode(read_labels(columns, name, kept), categories[name])
        else:
            values[kept] = columns.numbers(name, kept)
    if numbers and not model.recipe.accepts_gaps:
        of_cases = {name: values[kept] for name, values in numbers.items()}
        refuse_gaps(columns, kept, of_cases, Message("tables.fix_new_row"))
    rows = case.take(np.zeros(len(sheet), int))
    # The table may give a step of a formula, from which a feature follows. An input keeps its own
    # value where its formula only converts it, as `depth: depth / 1000` does.
    formulas = {name: text for name, text in model.formulas.items() if name not in model.inputs}
    known = with_derived(formulas, rows.columns | numbers)
    return replace(
        rows,
        columns={name: known[name] for name in rows.columns},
        header=columns.headers,
        cells=sheet.cells.to_numpy().tolist(),
        notes=(*sheet.skipped, *columns.unit_notes(), *rows.notes),
        refused=refused,
    )


def _features_to_read(model: StoredModel, features: Sequence[str], absent: set[str]) -> list[str]:
    """Add the related features, and drop the `absent` optional ones that follow from the rest."""
    given = {*model.inputs, *model.related_features} - absent
    omitted = absent & {*model.related_features, *model.links.deducible(given)}
    wanted = dict.fromkeys([*features, *model.related_features])
    return [name for name in wanted if name not in omitted]


def _as_rows(model: StoredModel, read: NewRows, features_read: Collection[str]) -> Rows:
    """Keep the numbers that the user gave, and leave out the features that follow by formula."""
    features = dict(zip(model.table.features, read.X.T, strict=True))
    # Names matter only to the relations, and matching a wide table's headers takes a while.
    found = map(model.names.find, read.header) if model.links.links else ()
    named = frozenset(name for name in found if name)
    inputs = read.inputs | {n: features[n] for n in model.related_features if n in features_read}
    columns = {n: v for n, v in inputs.items() if n in named or not np.isnan(v).all()}
    columns |= {n: features[n] for n in model.used_features if n not in model.formulas}
    computed = set[str]()
    for name, expression in model.formulas.items():
        if {*columns, *computed}.issuperset(names_in(expression)):
            computed.add(name)
        elif name in model.used_features:
            columns[name] = features[name]
    return Rows(
        columns=columns,
        named=named,
        header=read.header,
        cells=read.cells,
        stated=_read_stated(model, read),
        notes=read.skipped,
        refused=read.refused,
    )


def _read_stated(model: StoredModel, read: NewRows) -> dict[str, Stated]:
    """Read the derived columns that are written out, to check them against their inputs."""
    stated = {}
    for at, header in enumerate(read.header if model.data.derive else []):
        name = model.names.find_by_spelling(header)
        if name in model.data.derive and header != model.table.target:
            cells = pd.Series([row[at] for row in read.cells])
            values = pd.to_numeric(cells, errors="coerce").to_numpy(float)
            is_number, last_digit = np.isfinite(values), np.zeros(len(values))
            last_digit[is_number] = [_last_digit(cell) for cell in cells[is_number]]
            stated[name] = Stated(values, last_digit)
    return stated


def _last_digit(number: str) -> float:
    """Return the place value of a number's last digit: 0.01 for `3.20`."""
    return float(f"1e{Decimal(number).as_tuple().exponent}")


def _split_uncertain(model: StoredModel, typed: str, value: Any) -> tuple[str, Spread | None]:
    """Split `80+-15` (normal) or `3..5` (uniform) into a centre and a spread in the run's unit.

    The centre, like any other value, is left as text for the table reader to check.
    """
    text = "" if value is None else str(value)
    match = _UNCERTAIN.fullmatch(text)
    if not match or model.names.find(typed) in model.table.categories:
        return text, None
    first, second = float(match[1]), float(match[3])
    uniform = match[2] == ".."
    centre, size = ((first + second) / 2, (second - first) / 2) if uniform else (first, second)
    if not 0 <= size < np.inf:
        raise InputError("queries.bad_uncertain_value", name=typed, value=text)
    return repr(centre), Spread(model.names.difference_in_run_unit(typed, size), uniform)


def _read_spreads(
    model: StoredModel, deviations: Mapping[str, Any], of_values: Mapping[str, Spread]
) -> dict[str, Spread]:
    """Join standard deviations with the spreads of typed values, under the run's names."""
    spreads = dict(of_values)
    for typed, size in deviations.items():
        if not re.fullmatch(NUMBER, str(size).strip()) or not 0 <= float(size) < np.inf:
            raise InputError("queries.bad_spread", name=typed, size=size)
        if typed in spreads:
            raise InputError("queries.two_spreads", name=typed)
        spreads[typed] = Spread(model.names.difference_in_run_unit(typed, float(size)))
    wanted = {typed: s for typed, s in spreads.items() if s.size and not _is_unused(model, typed)}
    return model.names.by_run_name(wanted, option("--spread"))


def _is_unused(model: StoredModel, typed: str) -> bool:
    """Say whether a name is that of a column of the run which this model does not depend on."""
    name = model.names.find(typed)
    used = {*model.used_features, *model.formulas, *model.inputs, *model.related_features}
    return name is not None and name not in used


def _is_computed(model: StoredModel, typed: str, named: Collection[str | None]) -> bool:
    """Say whether a name is that of a derived column whose inputs are all `named` too."""
    name = model.names.find(typed)
    if name is None or name not in model.formulas or name in model.inputs:
        return False
    return set(inputs_of(model.formulas, [name])) <= set(named)
