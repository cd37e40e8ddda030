"""The sentences of a design's documents, section by section, under the run's labels."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from geoml_cli.messages import Message
from geoml_cli.queries.hazard import chance_of
from geoml_cli.queries.local_findings import local_record
from geoml_cli.queries.note.solution import Solution
from geoml_cli.queries.note.tables import cautions, for_checker, stated_value
from geoml_cli.queries.sentences import what_bounds, what_to_test
from geoml_cli.report.labels import metric_name
from geoml_cli.runs import text as run_text
from geoml_cli.runs.design_record import Design, FoundDesign
from geoml_cli.runs.design_text import (
    extrapolation_lines,
    opinion_lines,
    range_lines,
    rounded_limit,
)
from geoml_cli.runs.files import digest
from geoml_cli.runs.record import is_baseline
from geoml_cli.text import listing, number, rounded_with_ends


def _quantity(solution: Solution, name: str, value: float | str) -> str:
    """Write a value with the unit of the column `name`."""
    text = value if isinstance(value, str) else f"{value:g}"
    return f"{text}\N{NO-BREAK SPACE}{solution.results.unit(name)}".strip()


def _setting(solution: Solution, name: str, value: float | str) -> str:
    return f"{solution.results.labels.column(name)} = {_quantity(solution, name, value)}"


def _hazard(solution: Solution, first: int) -> str:
    """Name a grade, together with any worse ones."""
    table = solution.model.table
    name = solution.results.outcome(table.classes[first])
    has_worse = table.ordered and first < len(table.classes) - 1
    return Message("queries.or_worse", grade=name) if has_worse else name


def title(solution: Solution) -> Message:
    names = map(solution.results.labels.column, solution.problem.ranges)
    return Message("note.title", names=names)


def alerts(solution: Solution) -> Iterator[str]:
    """Yield what must be read before anything else."""
    if solution.model.data.synthetic:
        yield Message("queries.synthetic_model")
    if not solution.table:
        yield from extrapolation_lines(solution.designs[0])
    elif beyond := [row for row, design in solution.found.items() if "extrapolated" in design]:
        yield Message("note.rows_extrapolated", count=len(beyond))


def question(solution: Solution) -> Message:
    """State what is sought, and the requirement that it must meet."""
    problem, labels = solution.problem, solution.results.labels
    best = Message("note.largest" if problem.sign > 0 else "note.smallest")
    goal = {"best": best, "objective": labels.column(solution.problem.objective)}
    if list(problem.ranges) == [solution.varied_objective]:
        sought = Message("note.find", **goal)
    else:
        sought = Message("note.find_by", names=map(labels.column, problem.ranges), **goal)
    code = "note.question_of_rows" if solution.table else "note.question_of_case"
    return Message(code, sought=sought, requirement=_requirement(solution))


def _requirement(solution: Solution) -> Message:
    problem, target = solution.problem, solution.model.table.target
    asked, percent = problem.question, 100 * problem.risk
    if problem.grades:
        return Message("note.for_grade", hazard=_hazard(solution, problem.grades[0]), risk=percent)
    both = {"least": asked.at_least, "most": asked.at_most}
    ends = {side: _quantity(solution, target, end) for side, end in both.items() if end is not None}
    name = solution.results.labels.column(target)
    bounds = Message(f"designs.bound_{'_'.join(ends)}", target=name, **ends)
    if asked.risk is None:
        return Message("note.for_interval", bounds=bounds, confidence=100 * asked.confidence)
    code = "note.for_bounds" if len(ends) > 1 else "note.for_bound"
    return Message(code, bounds=bounds, risk=percent)


def lead(solution: Solution) -> list[str]:
    """Return the result of a single case in a few words."""
    if solution.table:
        return []
    if not solution.found:
        return [Message("note.no_design_found")]
    settings = [_setting(solution, name, value) for name, value in solution.allowable[0].items()]
    if list(solution.problem.ranges) != [solution.varied_objective]:
        return [listing(settings)]
    return [settings[0].replace(" = ", " ≤ " if solution.problem.sign > 0 else " ≥ ", 1)]


def result(solution: Solution) -> Iterator[str]:
    """Yield what stands behind the result of a single case, or why it has none."""
    design, problem = solution.designs[0], solution.problem
    if design["found"] is False:
        yield Message("designs.reason", reason=for_checker(design["reason"]))
        return
    exact = [_setting(solution, name, number(design["inputs"][name])) for name in problem.ranges]
    if not solution.varied_objective:
        exact.append(_setting(solution, problem.objective, number(design["objective"])))
    yield " ".join([Message("note.rounded", exact=exact), *_outcome(solution, design)])
    yield " ".join(_how_sure(solution, design))


def _outcome(solution: Solution, design: FoundDesign) -> Iterator[str]:
    problem, prediction, table = solution.problem, design["prediction"], solution.model.table
    if grades := problem.grades:
        first, chance = grades[0], prediction["risk"]
        yield Message("note.chance_there", hazard=_hazard(solution, first), chance=chance)
        if table.ordered and first > 1:
            chance = sum(prediction[name] for name in solution.model.chance_columns[first - 1 :])
            yield Message("note.chance_there", hazard=_hazard(solution, first - 1), chance=chance)
        return
    ends = {
        key: _quantity(solution, table.target, number(prediction[key], 3))
        for key in ("predicted", "lower", "upper")
    }
    name, confidence = solution.results.labels.column(table.target), problem.question.confidence
    yield Message("note.value_there", target=name, confidence=100 * confidence, **ends)
    for side, bound in (("below", problem.tails.below), ("above", problem.tails.above)):
        if bound is not None:
            value, chance = _quantity(solution, table.target, bound), prediction[f"chance_{side}"]
            yield Message(f"note.chance_{side}", bound=value, chance=chance)


def _how_sure(solution: Solution, design: FoundDesign) -> Iterator[str]:
    yield from what_bounds(design)
    # The chart shows the model's own limit, so the reason for a lower one must stand here.
    if design["dips"]:
        yield Message("solve.dips_for_checker", names=design["dips"])
    yield from range_lines(design, solution.results.unit(solution.problem.objective))
    yield from what_to_test(design["prediction"])


def chart_caption(solution: Solution, own: str) -> str:
    """Put what the chart shows of this design before the chart's `own` caption."""
    if solution.table:
        return own
    lines = [Message("note.chart_caption")] if len(solution.columns) > 2 else []
    if solution.fixed.rows.spreads:
        lines.append(Message("note.chart_is_exact"))
    return " ".join([*lines, own])


def opinions(solution: Solution) -> list[str]:
    """Give the limits of the run's other models, and say plainly where they disagree."""
    if not solution.opinions:
        return [Message("note.no_opinion")]
    if not solution.table:
        return _opinions_on_case(solution)
    lines: list[str] = [Message("note.opinions_in_table")]
    for model, by_row in solution.opinions.items():
        for way in ("less", "more"):
            if count := sum(opinion["differs"] == way for opinion in by_row.values()):
                name = solution.results.labels.model(model)
                lines.append(Message(f"note.rows_{way}", model=name, count=count, rows=len(by_row)))
    return [" ".join(lines)]


def _opinions_on_case(solution: Solution) -> list[str]:
    labels, objective = solution.results.labels, solution.problem.objective
    design = deepcopy(solution.designs[0])
    design["question"]["objective"] = labels.column(objective)
    for opinion in design["second_opinions"]:
        opinion["model"] = labels.model(opinion["model"])
    return list(opinion_lines(design, {labels.column(objective): labels.unit(objective)}))


def doubts(solution: Solution) -> Iterator[str]:
    """Warn if the model did not beat a guess, or if another allows clearly less than a design."""
    yield from solution.model.skill_warnings
    names = [
        solution.results.labels.model(model)
        for model, by_row in solution.opinions.items()
        if any(opinion["differs"] == "less" for opinion in by_row.values())
    ]
    if names:
        yield Message("note.stricter", names=names)


def model_in_words(solution: Solution) -> str:
    """Name the model, and say how its answer becomes the chance or bound of the requirement."""
    model, results = solution.model, solution.results
    record = results.models[model.name]
    about = {"name": results.labels.model(model.name), "rows": len(model.positions)}
    lines: list[str] = [Message("note.model_is", **about)]
    if weights := record.get("weights"):
        lines.append(Message("note.blend", shares=run_text.shares(weights)))
    if model.is_refitted:
        lines.append(Message("note.refitted"))
    if not solution.equation:
        lines.append(Message("note.no_equation"))
    elif not model.table.classes:
        lines.append(Message("note.equation_of_value"))
        if not solution.table and solution.found:
            own = number(model.predict(solution.predictor.X)[0].predicted.item(), 5)
            value = _setting(solution, model.table.target, own)
            lines.append(Message("note.equation_gives", value=value))
    elif not model.corrects_chances and not model.shift:
        lines.append(Message("note.equation_of_chance"))
    else:
        lines.append(Message("note.equation_of_own_chance"))
        if not solution.table and solution.found:
            grades, prediction = solution.problem.grades, model.predict(solution.predictor.X)[0]
            chance = chance_of(grades, prediction.class_scores).item()
            own = f"P({_hazard(solution, grades[0])}) = {chance:.1%}"
            lines.append(Message("note.equation_gives", value=own))
    return " ".join(lines)


def validity(solution: Solution) -> str:
    """Say where the result holds."""
    is_beyond = any("extrapolated" in design for design in solution.found.values())
    site = "note.valid_at_new_site" if solution.model.table.groups else "note.valid_like_cases"
    site = "note.valid_at_site" if solution.model.local else site
    return " ".join(map(Message, ["note.valid_beyond" if is_beyond else "note.valid_within", site]))


def local_cases(solution: Solution) -> str:
    """Say what the local cases showed, and what the design would be without them."""
    if not (record := local_record(solution.model)):
        return Message("note.no_local")
    answers = [_answer(solution, design) for design in solution.without_local_cases()]
    code = "note.without_local_rows" if solution.table else "note.without_local"
    return " ".join([for_checker(record["sentence"]), Message(code, answers=listing(answers))])


def _answer(solution: Solution, design: Design) -> str:
    if design["found"] is False:
        return Message("note.no_design")
    design["question"] = solution.designs[0]["question"]
    limit = rounded_limit(design, design["objective"])
    return _setting(solution, solution.problem.objective, limit)


def testing(solution: Solution) -> Iterator[str]:
    """Say how the model scored on cases that it had not seen, beside a plain guess."""
    results = solution.results
    metrics, name = results.labelled_metrics, results.labels.model(solution.model.name)
    metric = metrics["comparison"]["metric"]
    scored = metrics["models"][name]
    guesses = [other["test"][metric] for other in metrics["models"].values() if is_baseline(other)]
    score, guess = run_text.with_interval(scored, metric), list(map(run_text.number, guesses))
    if interval := scored["intervals"].get(metric):
        value, *ends = rounded_with_ends(scored["test"][metric], *interval)
        score = f"{value} [{', '.join(ends)}]"
        guess = [rounded_with_ends(each, *interval)[0] for each in guesses]
    about = {"protocol": run_text.protocol(metrics), "metric": metric_name(metric)}
    lines: list[str] = [Message("note.scored", model=name, score=score, **about)]
    lines += [Message("note.baseline", score=each) for each in guess[:1]]
    yield " ".join([*lines, run_text.site_scope(results.run)])
    # A grade's design rests on its chance, and not on the predicted grade or its set.
    if not results.classes:
        yield from run_text.safety(metrics, ordered=False, models=[name])


def warnings(solution: Solution) -> list[str]:
    """List the warnings about the model and the design that no other section gives."""
    lines = list(solution.warnings)
    if not solution.table and solution.found and (caution := cautions(solution)[0]):
        lines.append(Message("solve.caution", text=caution))
    worded = dict.fromkeys(map(for_checker, [*lines, *solution.model.run.outdated_results()]))
    said = [*alerts(solution), *doubts(solution)]
    return [line for line in worded if line not in said]


def record(solution: Solution) -> Iterator[tuple[str, str]]:
    """Yield what identifies the run and every file that the design rests on."""
    run = solution.model.run
    version = run.provenance["versions"].get("geoml", "")
    yield Message("note.run"), Message("note.run_by", name=run.folder.name, version=version)
    for source in run.provenance["sources"]:
        name, sha256 = Path(source["path"]).name, source["sha256"]
        yield Message("note.data"), Message("note.file", name=name, digest=sha256)
    for code, table in (("note.inputs", solution.table), ("note.local", solution.local_cases)):
        if table and isinstance(path := table.content, Path):
            yield Message(code), Message("note.file", name=path.name, digest=digest(path))
        elif table:
            yield Message(code), Message("note.data_frame")


def held(solution: Solution) -> list[str]:
    """State the inputs that all rows of a table share, if there are any."""
    varying = {*solution.moving, *solution.differing}
    shared = [name for name in solution.fixed.rows.columns if name not in varying]
    settings = [_setting(solution, name, stated_value(solution, name)) for name in shared]
    return [Message("figures.held", values=settings)] if settings else []
