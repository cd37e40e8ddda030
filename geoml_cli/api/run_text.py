"""One run as plain text: the summary that `geoml run` prints, and the details of `geoml show`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.api.arguments import PathLike
from geoml_cli.api.text import metric_label
from geoml_cli.messages import Message
from geoml_cli.runs import text as results
from geoml_cli.runs.design_text import saved_designs
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.record import MetricsRecord, is_baseline
from geoml_cli.runs.text import SYNTHETIC, TextTable, number
from geoml_cli.terminal import USUAL_WIDTH, command_line, table_lines, width_of
from geoml_cli.text import listing

if TYPE_CHECKING:
    import pandas as pd

# A class or a site has few rows, so its scores get only this many significant digits.
FEW_DIGITS = 2


def run_lines(run: RunFolder, details: bool = False) -> Iterator[str]:
    """Yield what was tested, any designs, the scores and their meaning. `details` add the rest."""
    metrics = run.metrics
    yield Message("text.at", place=metrics["name"], problem=results.protocol(metrics))
    if metrics["synthetic"]:
        yield SYNTHETIC
    if scope := results.site_scope(run):
        yield scope
    for headline, notes in saved_designs(run):
        yield from ("", headline, *(f"  {note}" for note in notes))
    yield ""
    yield from _score_lines(metrics) if details else [*_narrow_score_lines(metrics), ""]
    yield from _conclusion(metrics)
    if details:
        yield from results.safety(metrics, run.data["ordered"])
    else:
        yield from _reliability(metrics, run.data["ordered"])
    yield from results.reversals(metrics)
    yield from map(results.gate_line, metrics["gates"])
    yield Message("results.folder", folder=run.folder)
    if details:
        yield from _detail_lines(run)


def _score_lines(metrics: MetricsRecord) -> list[str]:
    """Return every headline score with its interval, and the first on the training rows."""
    table = results.rounded_results(metrics, metric_label, results.headlines(metrics))
    return [*table_lines(*table), "", Message("results.caption")]


def _narrow_score_lines(metrics: MetricsRecord) -> list[str]:
    """Return the score that ranks the models with its interval, and as many others as fit."""
    ranking = metrics["comparison"]["metric"]
    others = [metric for metric in results.headlines(metrics) if metric != ranking]
    # What bears on safety is the last to go.
    others.sort(key=lambda metric: metric not in ("under_predicted", "mean_cost"))
    heading, *scores = _score_cells(metrics, ranking, has_ends=True)
    columns = [[Message("results.with_interval", metric=heading), *scores]]
    for metric in others:
        column = _score_cells(metrics, metric)
        widest = (max(map(width_of, cells)) + 2 for cells in (metrics["models"], *columns, column))
        if sum(widest) <= USUAL_WIDTH:
            columns.append(column)
    header, *rows = zip([Message("results.model"), *metrics["models"]], *columns, strict=True)
    return table_lines(header, rows)


def _score_cells(metrics: MetricsRecord, metric: str, has_ends: bool = False) -> list[str]:
    """Return a metric's name, and then each model's score."""
    cells = [metric_label(metric)]
    for model in metrics["models"].values():
        ends = model["intervals"].get(metric) if has_ends else None
        cells.append(results.rounded_score(metrics, metric, model["test"].get(metric), ends))
    return cells


def _conclusion(metrics: MetricsRecord) -> Iterator[str]:
    """Say which model leads, without the score that the table has given."""
    comparison, conclusion = metrics["comparison"], results.conclusion(metrics, metric_label)
    best, rivals = comparison["best"], comparison["within_noise"]
    guesses = [name for name in (best, *rivals) if is_baseline(metrics["models"][name])]
    if conclusion.code == "results.no_useful_model":
        yield conclusion
    elif len(metrics["models"]) == 1:
        return
    elif best in guesses:
        yield Message("results.baseline_leads", model=best)
    elif guesses:
        yield Message("results.like_baseline", model=best, baseline=guesses[0])
    elif rivals:
        yield Message("results.leads_within_noise", model=best, rivals=listing(rivals, 50))
    else:
        yield Message("results.leads", model=best)
    if metrics["default_model"] != best:
        yield Message("results.answers_from", model=metrics["default_model"])


def _reliability(metrics: MetricsRecord, ordered: bool) -> Iterator[str]:
    """Say how often the model that answers questions missed the hazard, and its intervals held."""
    name = metrics["default_model"]
    yield from results.missed_hazards(metrics, name, ordered)
    if sets := metrics["models"][name]["sets"]:
        code = "results.sets_held" if sets["per_class"] else "results.intervals_held"
        shares = {"confidence": sets["confidence"], "coverage": sets["coverage"]}
        yield Message(code, model=name, size=number(sets["mean_size"], FEW_DIGITS), **shares)


def _detail_lines(run: RunFolder) -> Iterator[str]:
    metrics = run.metrics
    if lines := [*results.choices(metrics, metric_label), *results.weights(metrics)]:
        yield from ("", *lines)
    for name, model in metrics["models"].items():
        if equation := model.get("equation"):
            yield from ("", f"{name}:", *(f"  {line}" for line in equation))
    yield from _table(results.rounded_constants(metrics))
    yield from _table(results.rounded_metrics(metrics, metric_label))
    if metrics["classes"]:
        yield from _table(results.per_class(metrics, label=metric_label, digits=FEW_DIGITS))
        repeats = metrics["split"]["repeats"]
        if repeats > 1:
            yield from ("", Message("results.confusion_summed", repeats=repeats))
        for name in metrics["models"]:
            header, rows = run.rows(f"models/{name}/confusion_matrix.csv")
            corner = Message("results.confusion_corner", model=name)
            yield from _table(TextTable([corner, *header[1:]], rows))
    yield from _table(_sites(metrics))


def _table(table: TextTable) -> list[str]:
    return ["", *table_lines(*table)] if table.rows else []


def _sites(metrics: MetricsRecord) -> TextTable:
    """Tabulate the score and coverage at each site, of the model that answers questions."""
    name, metric = metrics["default_model"], "accuracy" if metrics["classes"] else "rmse"
    model = metrics["models"][name]
    scores, covered = model.get("per_site", {}), model["sets"]["per_site"] if model["sets"] else {}
    sites: dict[str, Any] = {**covered, **scores}
    rows = []
    for site, found in sites.items():
        cells = [found.get(metric), covered[site]["coverage"] if site in covered else None]
        rows.append([site, str(found["rows"]), *(number(cell, FEW_DIGITS) for cell in cells)])
    score = Message("results.model_metric", model=name, metric=metric_label(metric))
    header = [Message("results.site"), Message("results.test_rows"), score]
    return TextTable([*header, metric_label("coverage")], rows)


def next_lines(finished: PathLike, out: Path | None) -> list[str]:
    """Return where the details are, and a question to paste. `out` is None for the usual folder."""
    run = RunFolder(Path(finished))
    place = ["latest"] if out is None else ["latest", "--out", out]
    code = "results.rest_in_report" if run.has("report.html") else "results.rest_in_show"
    rest = Message(code, show=command_line("show", *place).strip())
    labelled = [run.data["target"]] if run.data["classes"] else []
    # By position, since a feature may share its name with the row number, the id or the group.
    table = run.frame("data.csv", text=[*run.data["categories"], *labelled])
    features = table.iloc[:, -1 - len(run.data["features"]) : -1]
    case = _typical_case(features)
    values = [part for name, value in case.items() for part in ("--value", f"{name}={value}")]
    predict = command_line("predict", *place, *values)
    if case and width_of(predict) <= USUAL_WIDTH:
        return [Message("results.next_predict", rest=rest), predict]
    if name := _most_telling(run, features, table.iloc[:, -1]):
        chart = command_line("chart", *place, "--x", name)
        return [Message("results.next_chart", rest=rest), chart]
    return [rest]


def _most_telling(run: RunFolder, features: "pd.DataFrame", target: "pd.Series") -> str | None:
    """Return the numeric feature whose ranks go most closely with the target's, if one varies."""
    numbers = features.select_dtypes("number")
    numbers = numbers.loc[:, numbers.nunique() > 1]
    if numbers.empty:
        return None
    if classes := run.data["classes"]:
        target = target.map(classes.index)
    return str(numbers.rank().corrwith(target.rank()).abs().fillna(0).idxmax())


def _typical_case(features: "pd.DataFrame") -> dict[str, str]:
    """Return the complete row that lies nearest to the middle of the table."""
    complete = features.dropna()
    if complete.empty or any("=" in name for name in features):
        return {}
    ranks = complete.select_dtypes("number").rank(pct=True)
    row = complete.loc[(ranks - 0.5).abs().sum(axis=1).idxmin()]
    return {str(name): v if isinstance(v, str) else f"{v:g}" for name, v in row.items()}
