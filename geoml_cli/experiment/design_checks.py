"""Refuses a saved design question that could never be answered, before anything is trained."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from geoml_cli import formula
from geoml_cli.config.load import with_reading_overrides
from geoml_cli.config.output_schema import SavedDesign
from geoml_cli.config.per_model import declaration_of, features_of
from geoml_cli.errors import ConfigKeyError, InputError, blaming
from geoml_cli.experiment.study import Study
from geoml_cli.queries.hazard import hazard_grades
from geoml_cli.queries.links import Links, formulas_behind
from geoml_cli.queries.typed_names import TypedNames
from geoml_cli.tables.files import open_new_file, read_bytes
from geoml_cli.tables.read.cells import Names
from geoml_cli.tables.table import Source, Table
from geoml_cli.text import NUMBER, suggestion

MOST_VARIED = 5


def local_sources(designs: Mapping[str, SavedDesign]) -> Iterator[Source]:
    """Yield each file of local cases, for the run to keep a copy of."""
    for number, (name, saved) in enumerate(designs.items(), 1):
        if saved.local is not None:
            path, key = Path(saved.local), f"designs.{name}.local"
            stored_name = f"input/local{number}{path.suffix.lower()}"
            yield Source(path, read_bytes(path, key), stored_name, key)


def check_designs(study: Study, decimal_commas: bool) -> None:
    """Check each of `designs` against the table and the models."""
    for name, saved in study.config.designs.items():
        key = f"designs.{name}"
        if not re.fullmatch(r"[^.]+", name):
            raise ConfigKeyError("designs", "designs.bad_name", name=name)
        models = _models_that_may_answer(study, saved, f"{key}.model")
        _check_requirement(study.table, saved, key)
        _check_place(study, saved, key, decimal_commas)
        given = _check_inputs(study, saved, key)
        _check_objective(study, saved, given, key)
        for model in models:
            _check_complete(study, model, given, f"{key}.values")


def _models_that_may_answer(study: Study, saved: SavedDesign, key: str) -> list[str]:
    """Return the named model, or else all that could become the run's default."""
    config = study.config
    if saved.model is not None and saved.model not in config.models:
        hint = suggestion(saved.model, config.models)
        raise ConfigKeyError(key, "resolve.no_model", name=saved.model, hint=hint)
    names = list(config.models) if saved.model is None else [saved.model]
    able = [name for name in names if _can_design(study, name)]
    if not able:
        raise ConfigKeyError(key, "designs.no_able_model", names=names)
    plain = [name for name in config.models if declaration_of(config, name).extrapolates]
    if saved.extrapolate and not set(able) <= set(plain):
        raise ConfigKeyError(key, "designs.only_equations", names=plain or ["-"])
    return able


def _can_design(study: Study, name: str) -> bool:
    """Say whether a model depends on its inputs and, for grades, has chances to give."""
    model = declaration_of(study.config, name)
    return model.family != "baseline" and (model.learns or not study.table.classes)


def _check_requirement(table: Table, saved: SavedDesign, key: str) -> None:
    bounds = [bound for bound in (saved.at_least, saved.at_most) if bound is not None]
    if table.classes and bounds:
        raise ConfigKeyError(key, "designs.bounds_for_grades")
    if not table.classes and (not bounds or bounds != sorted(set(bounds))):
        raise ConfigKeyError(key, "designs.bounds_for_values", target=table.target)
    if not table.classes and saved.risk is not None and saved.risk > 0.5:
        about = {"risk": saved.risk, "rest": 1 - saved.risk}
        raise ConfigKeyError(f"{key}.risk", "solve.likely_risk", **about)
    if table.classes or saved.grade is not None:
        with blaming(f"{key}.grade"):
            hazard_grades(table, saved.grade)


def _check_place(study: Study, saved: SavedDesign, key: str, decimal_commas: bool) -> None:
    """Check that the file of local cases can be read, or else that the table has the site."""
    data, sites = study.data, list(dict.fromkeys(study.table.groups or ()))
    if saved.site is not None and not sites:
        raise ConfigKeyError(f"{key}.site", "designs.no_sites")
    if saved.local is not None:
        with blaming(f"{key}.local"):
            reading = with_reading_overrides(data.for_other_file(saved.local), saved.reading_keys)
            open_new_file(data, reading, decimal_commas, None).require(data.target, None)
    elif saved.reading:
        raise ConfigKeyError(f"{key}.reading", "designs.reading_without_local")
    elif saved.site is not None and not Names.of(sites).find(saved.site):
        hint = suggestion(saved.site, sites)
        raise ConfigKeyError(f"{key}.site", "designs.unknown_site", name=saved.site, hint=hint)


def _check_inputs(study: Study, saved: SavedDesign, key: str) -> set[str]:
    """Check the names and values of the inputs, and return those names as the run has them."""
    names, categories = TypedNames(study.data), study.table.categories
    numeric = [name for name in names.names if name not in categories]

    def find(typed: str, allowed: list[str], part: str) -> str:
        if (name := names.find(typed)) is None or name not in allowed:
            hint = suggestion(typed, allowed)
            raise ConfigKeyError(f"{key}.{part}", "designs.not_an_input", name=typed, hint=hint)
        return name

    varied = {find(typed, numeric, "vary") for typed in saved.ranges}
    if not 0 < len(varied) <= MOST_VARIED or len(varied) < len(saved.ranges):
        raise ConfigKeyError(f"{key}.vary", "designs.vary_count", most=MOST_VARIED)
    for typed, (low, high) in saved.ranges.items():
        if low is not None and high is not None and low >= high:
            raise ConfigKeyError(f"{key}.vary.{typed}", "designs.range_reversed")
    for typed in saved.spread:
        find(typed, numeric, "spread")
    fixed = {find(typed, names.names, "values"): value for typed, value in saved.values.items()}
    for name, value in fixed.items():
        if name in varied:
            raise ConfigKeyError(f"{key}.values", "designs.varied_and_fixed", name=name)
        if name in numeric and not re.match(rf"\s*{NUMBER}", str(value)):
            raise ConfigKeyError(f"{key}.values", "designs.not_a_number", name=name, value=value)
    return varied | fixed.keys()


def _check_objective(study: Study, saved: SavedDesign, given: set[str], key: str) -> None:
    objective = saved.maximize or saved.minimize
    if not objective or (saved.maximize and saved.minimize):
        raise ConfigKeyError(key, "designs.one_objective")
    known = [*sorted(given), *study.data.derive]
    if TypedNames(study.data).objective(objective, saved.ranges) in known:
        return
    with blaming(f"{key}.{'maximize' if saved.maximize else 'minimize'}"):
        for name in formula.names_in(formula.with_constants(objective, known)):
            if name not in known:
                raise InputError("solve.objective_name", name=name, hint=suggestion(name, known))


def _check_complete(study: Study, model: str, given: set[str], key: str) -> None:
    """Refuse a question that leaves a feature of this model without a value."""
    config, table = study.config, study.table
    offered = features_of(config, model)
    used = declaration_of(config, model).features_used(config.models[model].params, offered)
    formulas = formulas_behind(study.data.derive, table.features)
    known = set(given)
    for name, expression in formulas.items():
        if known.issuperset(formula.names_in(expression)):
            known.add(name)
    if not (lacking := [name for name in used if name not in known]):
        return
    # An index may follow from its parts by a relation that only the cases show.
    numbers = {n: table.numbers(n) for n in table.features if n not in table.categories}
    inputs = numbers | {name: column.to_numpy() for name, column in table.inputs.items()}
    names = [name for name in formula.inputs_of(formulas, table.features) if name in inputs]
    deduced = Links.of({name: inputs[name] for name in names}, numbers, formulas).deducible(known)
    if lacking := [name for name in lacking if name not in deduced]:
        needed = [name for name in formula.inputs_of(formulas, lacking) if name not in given]
        raise ConfigKeyError(key, "designs.lacks_values", model=model, names=needed)
