"""Builds figures/, tables/ and report.html from a run folder."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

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
from geoml_cli.report.render import render
from geoml_cli.report.source import Source
from geoml_cli.report.tables import all_tables, write_tables
from geoml_cli.runs.files import UNFINISHED, to_json, write_text
from geoml_cli.runs.read import Run

PAGE = "report.html"


def build_report(run: Run, jobs: int, formats: Collection[str] = ()) -> Path:
    """Replaces any earlier report once the new one is whole. `formats` add to the config's."""
    source = Source(run)
    with run.reading("metrics.json"):
        grids, galleries = all_tables(source), _galleries(source)
    with replacing(run.folder) as new:
        for name in ("figures", "tables"):
            (new / name).mkdir()
        write_tables(new / "tables", grids, source.metrics["synthetic"])
        formats = {*formats, *source.config.report.formats}
        shown = _draw(source, galleries, new / "figures", formats, jobs)
        write_text(new / PAGE, page(source, grids, shown))
    return run.folder / PAGE


def draw_chart(run: Run, folder: Path, formats: Collection[str]) -> None:
    """Draws one saved chart of the run's model, beside its files."""
    source = Source(run)
    plots = [(folder / "chart", chart.plot(source, Run(folder), "chart"))]
    render(plots, _words(source), source.metrics["synthetic"], formats)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """A place to write. If all goes well, its entries take the place of their namesakes."""
    with TemporaryDirectory(prefix=UNFINISHED, dir=folder) as hidden:
        new, old = Path(hidden, "new"), Path(hidden, "old")
        new.mkdir()
        old.mkdir()
        yield new
        for entry in sorted(new.iterdir()):
            if os.path.lexists(place := folder / entry.name):
                place.rename(old / entry.name)
            entry.rename(place)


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
