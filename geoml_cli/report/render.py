"""Draws plots into files whose bytes depend on nothing but the plot and the fonts."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib

from geoml_cli.parallel import CAN_FORK
from geoml_cli.parallel.crew import each_part
from geoml_cli.report import colours
from geoml_cli.report.fonts import Fonts, fonts_for
from geoml_cli.report.panel import Panel, Plot

STYLE = {
    "font.size": 8.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-9, 9),
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.3,
    "patch.linewidth": 0.6,
    "patch.facecolor": colours.BLUE,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "geoml",
}
# Without these, matplotlib records its version and the time.
OPTIONS: dict[str, dict[str, Any]] = {
    "svg": {"dpi": 150, "metadata": dict.fromkeys(("Creator", "Date", "Format", "Type"))},
    "png": {"dpi": 300, "metadata": {"Software": None}},
    "pdf": {"dpi": 300, "metadata": dict.fromkeys(("Creator", "Producer", "CreationDate"))},
}


class Drawn(NamedTuple):
    svg: bytes
    # In inches.
    size: tuple[float, float]


def render(
    plots: Sequence[tuple[Path, Plot]],
    words: str,
    synthetic: bool,
    formats: Collection[str],
    jobs: int = 1,
) -> list[Drawn]:
    """Writes each plot beside its path, in each format. `words` holds every name in the plots."""

    def draw(at: int) -> Drawn:
        return _write(*plots[at], fonts, synthetic, formats)

    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        fonts = fonts_for(words)
        # Journals ask for TrueType in PDF, but Chinese fonts often have outlines of another kind.
        lettering = {"font.family": fonts.families, "pdf.fonttype": 3 if fonts.families[1:] else 42}
        settings: Any = STYLE | lettering
        matplotlib.rcParams.update(settings)
        # Where work cannot be forked it goes to threads, which matplotlib does not support.
        return each_part(draw, len(plots), jobs if CAN_FORK else 1)


def _write(
    path: Path, plot: Plot, fonts: Fonts, synthetic: bool, formats: Collection[str]
) -> Drawn:
    panel = Panel(plot, fonts)
    plot.draw(panel)
    box, files = panel.finish(synthetic), {}
    for kind in (kind for kind in OPTIONS if kind == "svg" or kind in formats):
        files[kind] = io.BytesIO()
        panel.figure.savefig(files[kind], format=kind, bbox_inches=box, **OPTIONS[kind])
        path.with_suffix(f".{kind}").write_bytes(files[kind].getvalue())
    return Drawn(files["svg"].getvalue(), (box.width, box.height))
