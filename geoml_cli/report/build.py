"""Builds figures/, tables/ and report.html from a run folder."""

from collections.abc import Collection
from operator import itemgetter
from pathlib import Path

from geoml_cli.report.figures import (
    chart,
    curves,
    features,
    grades,
    importance,
    roc,
    scores,
    tuning,
    values,
)
from geoml_cli.report.names import file_stems
from geoml_cli.report.page import Picture, Shown, page
from geoml_cli.report.panel import Gallery
from geoml_cli.report.render import Drawn, render
from geoml_cli.report.source import Source
from geoml_cli.report.tables import all_tables, write_tables
from geoml_cli.runs.files import to_json, write_text
from geoml_cli.runs.outputs import Output, digest, files_under
from geoml_cli.runs.read import Run

PAGE = "report.html"
EARLIER = "earlier_report"


def build_report(run: Run, jobs: int, formats: Collection[str] = ()) -> list[str]:
    """Replaces geoml's earlier report once the new one is whole, and returns any warnings.

    `formats` add to the config's.
    """
    source = Source(run)
    with run.reading("metrics.json"):
        for model in source.models.values():
            itemgetter("type", "params", "test", "train", "intervals")(model)
    grids, galleries = all_tables(source), _galleries(source)
    output = Output(run.folder, "report")
    with output.replacing() as new:
        for name in ("figures", "tables"):
            (new / name).mkdir()
        write_tables(new / "tables", grids, source.metrics["synthetic"])
        formats = {*formats, *source.config.report.formats}
        shown = _draw(source, galleries, new / "figures", formats, jobs)
        write_text(new / PAGE, page(source, grids, shown))
        warnings = []
        if run.has(PAGE) and not output.record.exists():
            warnings += _take_over(output, new)
        for name in _in_the_way(output, new):
            (new / name).unlink()
            warnings.append(
                f"{run.folder / name} is not as geoml wrote it, so it was kept and may be out of "
                "date. To have it rebuilt, rename or delete it."
            )
    return warnings


def draw_chart(run: Run, folder: Path, formats: Collection[str]) -> None:
    """Draws one saved chart of the run's model, beside its files."""
    source = Source(run)
    plots = [(folder / "chart", chart.plot(source, Run(folder), "chart"))]
    render(plots, _words(source), source.metrics["synthetic"], formats)


def _in_the_way(output: Output, new: Path) -> list[str]:
    """The new files that would change one of the user's."""
    return [
        name
        for name in files_under(new)
        if output.is_users(name) and digest(output.folder / name) != digest(new / name)
    ]


def _take_over(output: Output, new: Path) -> list[str]:
    """Makes room in a report that has no record of its files, and loses none of them.

    The page holds a copy of each SVG figure, which shows whether that figure was edited.
    Nothing shows it for the other files, so those that would change or go are set aside.
    """
    folder = output.folder
    old_page = (folder / PAGE).read_text("utf-8", errors="replace")
    unknown = {name for name in _in_the_way(output, new) if not name.endswith(".svg")}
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
    return [
        "The earlier report has no record that shows whether you edited its files, so those "
        f"that changed are kept in {aside}. Delete that folder if you edited none."
    ]


def _is_shown(figure: Path, html: str) -> bool:
    """Whether the page shows this very figure, under this name."""
    try:
        svg = figure.read_bytes()
        address = Picture(figure.stem, "", Drawn(svg, (0, 0))).address
    except (OSError, ValueError):
        return False
    return svg.endswith(b"</svg>\n") and f"{address}'><figcaption>{figure.name}<" in html


def _galleries(source: Source) -> dict[str, list[Gallery]]:
    """By the part of the page that shows them."""
    rocs = roc.galleries(source)
    figures = [
        chart.gallery(source),
        grades.confusion(source, "test"),
        rocs["test"],
        grades.rows(source),
        grades.calibration(source),
        *values.galleries(source),
        *importance.galleries(source),
        *tuning.galleries(source),
        *curves.galleries(source),
        grades.confusion(source, "train"),
        rocs["train"],
    ]
    parts = {"models": scores.galleries(source), "figures": figures}
    parts["data"] = features.galleries(source)
    return {part: [gallery for gallery in found if gallery.plots] for part, found in parts.items()}


def _words(source: Source) -> str:
    """Every name that a figure may show."""
    named = [source.data[key] for key in ("features", "target", "classes", "categories", "id")]
    return to_json([named, list(source.data["units"].values()), *source.models, source.row_names])


def _draw(
    source: Source, parts: dict[str, list[Gallery]], folder: Path, formats: set[str], jobs: int
) -> dict[str, list[Shown]]:
    plots = [plot for found in parts.values() for gallery in found for plot in gallery.plots]
    stems = file_stems(plot.name for plot in plots)
    placed = [(folder / stem, plot) for stem, plot in zip(stems, plots, strict=True)]
    drawn = render(placed, _words(source), source.metrics["synthetic"], formats, jobs)
    pictures = map(Picture, stems, (plot.title for plot in plots), drawn)
    return {
        part: [Shown(g.title, g.caption, [next(pictures) for _ in g.plots]) for g in found]
        for part, found in parts.items()
    }
