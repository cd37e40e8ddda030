"""One figure that a query draws, in a file of the user's choice."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from geoml_cli.errors import InputError
from geoml_cli.runs.files import to_json
from geoml_cli.runs.outputs import check_file, replacing_file
from geoml_cli.runs.read import Run

if TYPE_CHECKING:
    from geoml_cli.report.panel import Plot


def check_figure(path: Path, protected: Sequence[Path], force: bool) -> None:
    if path.suffix.lower() not in (".svg", ".png", ".pdf") or not path.parent.is_dir():
        raise InputError("queries.figure_suffix", path=path)
    check_file(path, protected, force)


def save_figure(run: Run, plot: "Plot", path: Path) -> None:
    from geoml_cli.report.build import figure_settings
    from geoml_cli.report.render import render

    names = [run.data[key] for key in ("features", "target", "classes", "categories", "units")]
    words = to_json([names, plot.title, plot.x_label, plot.note])
    with TemporaryDirectory() as folder, replacing_file(path) as draft:
        drawn = Path(folder, "figure").with_suffix(path.suffix.lower())
        settings = figure_settings(run, [drawn.suffix[1:]])
        render([(drawn, [plot])], words, run.metrics["synthetic"], settings)
        draft.write_bytes(drawn.read_bytes())
