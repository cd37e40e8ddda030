"""Builds figures/, tables/ and report.html from a run folder."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from geoml_cli.config.output_schema import Report
from geoml_cli.config.report_names import ALL, check_report
from geoml_cli.errors import InputError
from geoml_cli.messages import Message, speaking
from geoml_cli.report.choice import REARRANGED, Parts, chosen, kinds, warn_of_absent
from geoml_cli.report.figures import (
    chart,
    classification,
    explanations,
    features,
    regression,
    scores,
    tuning,
)
from geoml_cli.report.page import page
from geoml_cli.report.panel import Gallery, Plot, side_by_side
from geoml_cli.report.render import SavedFigure, as_figure, data_url, pages, render
from geoml_cli.report.results import RunResults, stored_settings
from geoml_cli.report.tables import all_tables, write_tables
from geoml_cli.runs.files import digest, files_under, has_digest, to_json, write_json, write_text
from geoml_cli.runs.folder import Folder, RunFolder
from geoml_cli.runs.migrate import open_folder
from geoml_cli.runs.outputs import Output
from geoml_cli.text import file_stems, suggestion

EARLIER = "earlier_report"
PAGE = "report.html"


def _keep_users_files(output: Output, new: Path) -> list[str]:
    """Remove from the folder `new` what would replace a user's file, and return warnings."""
    warnings = []
    if (output.folder / PAGE).is_file() and not output.record.exists():
        warnings += _adopt_unrecorded_report(output, new)
    for name in _conflicts(output, new):
        (new / name).unlink()
        warnings.append(Message("report.file_kept", path=output.folder / name))
    return warnings


def _conflicts(output: Output, new: Path) -> list[str]:
    """List the new files that would change one of the user's."""
    return [
        name
        for name in files_under(new)
        if output.is_users(name) and not has_digest(output.folder / name, digest(new / name))
    ]


def _adopt_unrecorded_report(output: Output, new: Path) -> list[str]:
    """Make room in a report that has no record of its files, and lose none of them.

    The page holds a copy of each SVG figure, which shows whether that figure was edited.
    Nothing shows it for the other files, so those that would change or go are set aside.
    """
    folder = output.folder
    old_page = (folder / PAGE).read_text("utf-8", errors="replace")
    unknown = {name for name in _conflicts(output, new) if not name.endswith(".svg")}
    for path in folder.glob("figures/*.svg"):
        if _is_shown(path, old_page):
            output.digests[f"figures/{path.name}"] = digest(path)
            for name in (f"figures/{path.stem}.{kind}" for kind in ("png", "pdf")):
                if (folder / name).exists() and not (new / name).exists():
                    unknown.add(name)
    if not unknown:
        return []
    aside = folder / EARLIER
    while aside.exists():
        aside = aside.with_name(f"{aside.name}_")
    for name in unknown:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(aside / name)
    return [Message("report.set_aside", folder=aside)]


def _is_shown(figure: Path, html: str) -> bool:
    """Tell whether the page shows this very figure, under this name."""
    try:
        svg, address = figure.read_bytes(), data_url(figure)
    except (OSError, ValueError):
        return False
    return svg.rstrip().endswith(b"</svg>") and f"{address}'><figcaption>{figure.name}<" in html


def build_report(
    run: RunFolder, jobs: int, formats: Collection[str] = (), changes: Mapping[str, Any] = {}
) -> list[str]:
    """Replace geoml's earlier report once the new one is whole, and return any warnings.

    `formats` add to the config's, and `changes` alter its other keys under `report`.
    """
    settings = _changed_settings(run, {**changes, "formats": formats})
    with speaking(settings.language):
        # Opened again, so that its stored messages are read in that language.
        return _build(RunResults(open_folder(run.folder), settings), jobs)


def report_figure(run: RunFolder, name: str, changes: Mapping[str, Any] = {}) -> Figure:
    """Draw the report's figure, or single panel, whose file would have this name."""
    settings = _changed_settings(run, changes)
    with speaking(settings.language):
        # The figure is as in the report if it is there, and otherwise has every panel.
        for figures in (settings.figures, [ALL, *REARRANGED]):
            asked = settings.model_copy(update={"figures": figures})
            results = RunResults(open_folder(run.folder), asked)
            named = figures_by_name(chosen(results, _galleries(results)), settings)
            if name in named:
                words = names_in_figures(results)
                return as_figure(named[name], words, run.metrics["synthetic"], settings)
    raise InputError("report.no_figure", name=name, hint=suggestion(name, named))


def with_changes(settings: Report, changes: Mapping[str, Any]) -> Report:
    """Return the settings with `changes`, which add to formats and labels and replace the rest."""
    added = {
        "formats": [*settings.formats, *changes.get("formats", ())],
        "labels": settings.labels | changes.get("labels", {}),
    }
    return settings.model_copy(update={**changes, **added})


def _changed_settings(run: RunFolder, changes: Mapping[str, Any]) -> Report:
    """Return the run's keys under `report` with changes, and refuse any unknown name in them."""
    settings = with_changes(stored_settings(run), changes)
    if changes.keys() & {"labels", "metrics", "figures"}:
        results = RunResults(run)
        table, models = results.table, results.models.values()
        columns = [*table.features, table.target, *table.inputs]
        scores = dict.fromkeys(key for m in models for key in m["test"] if key != "per_class")
        check_report(settings, results.config, columns, table.classes, scores)
    return settings


def _build(results: RunResults, jobs: int) -> list[str]:
    settings, tables = results.settings, all_tables(results)
    possible = _galleries(results)
    warn_of_absent(results, possible)
    galleries = chosen(results, possible)
    drawn_kinds = kinds(galleries)
    others = [kind for kind in kinds(possible) if kind not in (*drawn_kinds, *REARRANGED)]
    output, synthetic = Output(results.run.folder, "report"), results.metrics["synthetic"]
    with output.replacing() as new:
        (new / "tables").mkdir()
        write_tables(new / "tables", results, tables)
        names = names_in_figures(results)
        figures = draw_galleries(new, galleries, names, synthetic, settings, jobs)
        write_text(new / PAGE, page(results, tables, galleries, figures, others))
        return _keep_users_files(output, new)


def draw_chart(run: RunFolder, folder: Path, formats: Collection[str]) -> None:
    """Draw one saved chart of the run's model beside its files, and add its caption to them."""
    results = RunResults(run)
    with speaking(run.language):
        saved = Folder(folder)
        plot, settings = chart.plot(results, saved, "chart"), figure_settings(run, formats)
        names = names_in_figures(results)
        render([(folder / "chart", [plot])], names, run.metrics["synthetic"], settings)
        write_json(folder / "chart.json", saved.json("chart.json") | {"caption": plot.caption})


def figure_settings(run: RunFolder, formats: Collection[str]) -> Report:
    """Return the run's font and widths, for one figure outside its report."""
    return stored_settings(run).model_copy(update={"formats": list(formats)})


def draw_galleries(
    folder: Path, parts: Parts, names: str, synthetic: bool, settings: Report, jobs: int
) -> dict[Plot, tuple[Sequence[Plot], SavedFigure]]:
    """Write `folder`/figures, and return each figure's panels and file, by its first panel."""
    files = _figure_files(parts, settings.widths, settings.separate_panels)
    if not files:
        return {}
    (folder / "figures").mkdir()
    # The largest come first, so that the workers get about equal shares.
    stems = sorted(files, key=lambda stem: -len(files[stem]))
    placed = [(folder / "figures" / stem, files[stem]) for stem in stems]
    saved = render(placed, names, synthetic, settings, jobs)
    return {plots[0]: (plots, file) for (_, plots), file in zip(placed, saved, strict=True)}


def figures_by_name(parts: Parts, settings: Report) -> dict[str, Sequence[Plot]]:
    """Return the panels of every figure, and each single panel, by the stem of its file."""
    panels = _figure_files(parts, settings.widths, separate_panels=True)
    return panels | _figure_files(parts, settings.widths, separate_panels=False)


def _figure_files(
    parts: Parts, widths: Sequence[float], separate_panels: bool
) -> dict[str, Sequence[Plot]]:
    """Return the panels of each figure, by the stem of its file."""
    named: list[tuple[str, Sequence[Plot]]] = []
    for gallery in chain(*parts.values()):
        if separate_panels or not gallery.name:
            named += [(plot.name, [plot]) for plot in gallery.plots]
        else:
            named += [(gallery.name, plots) for plots in pages(gallery.plots, widths)]
    stems = file_stems(name for name, _ in named)
    return {stem: plots for stem, (_, plots) in zip(stems, named, strict=True)}


def _galleries(results: RunResults) -> Parts:
    """Return every gallery, by the part of the page that shows it."""
    rocs = classification.roc_galleries(results)
    matrices = {role: classification.confusion(results, role) for role in ("test", "train")}
    tests = [
        *scores.galleries(results),
        *_by_role(matrices, "confusion", Message("figures.confusion")),
        *_by_role(rocs, "roc", Message("figures.roc")),
        classification.rows(results),
        classification.calibration(results),
        *regression.galleries(results),
    ]
    return {
        "summary": [(classification if results.classes else regression).summary(results)],
        "charts": [chart.gallery(results)],
        "tests": tests,
        "sites": [scores.sites(results)],
        "features": [*explanations.importance_galleries(results), *explanations.galleries(results)],
        "models": [*tuning.galleries(results), *tuning.curve_galleries(results)],
        "data": [features.correlation_gallery(results), *features.galleries(results)],
    }


def _by_role(by_role: Mapping[Any, Gallery], name: str, title: str) -> list[Gallery]:
    """Return the galleries of the test and training rows, and one of both for those who ask."""
    both = side_by_side(by_role["train"], by_role["test"], name, title)
    return [by_role["test"], by_role["train"], both]


def names_in_figures(results: RunResults) -> str:
    """Join every name that a figure may show, so that fonts can be found for them."""
    data = results.data
    named = [data["features"], data["target"], data["classes"], data["categories"], data["id"]]
    named += [list(results.table.inputs), list(map(results.unit, results.table.columns))]
    sites = list(results.models[results.metrics["default_model"]].get("per_site", {}))
    named += [results.unit(data["target"]), list(results.models), results.row_names, sites]
    return to_json([named, results.settings.labels])
