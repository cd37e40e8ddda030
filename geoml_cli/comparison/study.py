"""Many runs as one study, and the folder of tables, figures and a page that it is saved in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from geoml_cli.comparison import figures, ranking
from geoml_cli.comparison.lines import Gathering
from geoml_cli.comparison.text import Wording
from geoml_cli.config.output_schema import Report
from geoml_cli.config.report_names import check_distinct_labels
from geoml_cli.errors import InputError
from geoml_cli.messages import Message, speaking
from geoml_cli.report.build import draw_galleries, figures_by_name, with_changes
from geoml_cli.report.page import fill
from geoml_cli.report.panel import Gallery, Plot
from geoml_cli.report.render import as_figure
from geoml_cli.report.results import stored_settings
from geoml_cli.report.tables import write_for_papers
from geoml_cli.runs.files import files_under, write_csv, write_text
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.outputs import Output
from geoml_cli.runs.text import SYNTHETIC, TextTable
from geoml_cli.text import suggestion

PAGE = "comparison.html"


class Part(NamedTuple):
    """One group of a comparison, worded in the language in use."""

    # Ends the names of its files, if there are several groups.
    suffix: str
    heading: str
    wording: Wording


class ComparedRuns:
    """Runs, oldest first, gathered into rankings."""

    def __init__(
        self, runs: Sequence[RunFolder], changes: Mapping[str, Any], rank_by: str | None
    ) -> None:
        """`changes` override the newest run's `report` keys, but add to labels and formats."""
        gathering = Gathering(runs)
        self.runs, self.warnings = runs, gathering.warnings
        self.settings = _settings(runs, changes)
        shown = self.settings.metrics
        self.rankings = [ranking.Ranking(group, shown, rank_by) for group in gathering.groups]
        self.synthetic = any(run.metrics["synthetic"] for run in runs)
        known = dict.fromkeys(name for each in self.rankings for name in each.metrics)
        for name in [*changes.get("metrics", ()), *([] if rank_by is None else [rank_by])]:
            if name not in known:
                raise InputError("compare.no_metric", name=name, hint=suggestion(name, known))
        known = dict.fromkeys(chain(*(part.wording.names for part in self.parts())))
        for name in changes.get("labels", ()):
            if name not in known:
                raise InputError("compare.no_name", name=name, hint=suggestion(name, known))
        if changes.get("labels"):
            for each in self.rankings:
                check_distinct_labels(self.settings.labels, "model", each.group.by_model)

    def parts(self) -> list[Part]:
        """Return each group with its heading, worded in the language in use."""
        wordings = [Wording(each, self.settings) for each in self.rankings]
        if len(wordings) == 1:
            return [Part("", wordings[0].heading, wordings[0])]
        return [
            Part(f"_group_{n}", Message("compare.group", number=n, heading=each.heading), each)
            for n, each in enumerate(wordings, 1)
        ]

    @property
    def refusal(self) -> list[str]:
        """The notice that there is no single ranking, if the runs fall into several groups."""
        count = len(self.rankings)
        return [Message("compare.several_groups", count=count)] if count > 1 else []

    @property
    def counts(self) -> str:
        """A sentence on how many runs were given, and how many of them count."""
        counted = len({run for each in self.rankings for run in each.group.runs})
        lines = sum(len(each.lines) for each in self.rankings)
        found = Message("compare.counts", runs=counted, lines=lines)
        if repeated := len(self.runs) - counted:
            return Message("compare.counts_with_reruns", counts=found, repeated=repeated)
        return found

    @cached_property
    def frames(self) -> dict[str, pd.DataFrame]:
        """The content of each CSV file, by its stem."""
        return {
            "summary": ranking.summary_frame(self.rankings),
            "runs": ranking.runs_frame(self.rankings),
            "pairs": ranking.pairs_frame(self.rankings),
        }

    def figure(self, name: str) -> Figure:
        """Draw the figure, or single panel, whose file would have this name."""
        with speaking(self.settings.language):
            parts = self.parts()
            galleries = {part.suffix: _galleries(part) for part in parts}
            named = figures_by_name(galleries, self.settings)
            if plots := named.get(name):
                return as_figure(plots, _words(parts, plots), self.synthetic, self.settings)
        raise InputError("compare.no_figure", name=name, hint=suggestion(name, named))

    def save(self, folder: Path, with_figures: bool, force: bool, jobs: int) -> None:
        """Replace an earlier comparison in the folder, once the new one is whole."""
        output = Output(folder, "comparison")
        output.check(["summary.csv", "runs.csv", PAGE], [], force)
        with output.replacing() as new:
            for stem, frame in self.frames.items():
                cells = [frame[name].to_numpy(object, na_value="").tolist() for name in frame]
                write_csv(new / f"{stem}.csv", list(frame), [cells])
            with speaking(self.settings.language):
                self._write_report(new, with_figures, jobs)
            output.check(files_under(new), [], force)

    def _write_report(self, folder: Path, with_figures: bool, jobs: int) -> None:
        parts, settings = self.parts(), self.settings
        tables: dict[str, TextTable] = {}
        notes: dict[str, list[str]] = {}
        (folder / "tables").mkdir()
        for suffix, heading, wording in parts:
            # A table that is pasted into a paper must say which group it holds.
            group = [Message("compare.only_group", heading=heading)] if suffix else []
            for name, (table, own) in wording.tables().items():
                write_for_papers(folder / "tables" / f"{name}{suffix}", table, [*group, *own])
                tables[name + suffix], notes[name + suffix] = table, own
            tables[f"overview{suffix}"] = wording.overview(wording.results.metric_label)
            notes[f"overview{suffix}"] = wording.overview_notes
        galleries = {part.suffix: _galleries(part) if with_figures else [] for part in parts}
        plots = [plot for gallery in chain(*galleries.values()) for plot in gallery.plots]
        words = _words(parts, plots)
        drawn = draw_galleries(folder, galleries, words, self.synthetic, settings, jobs)
        page = fill(
            "comparison/page.html",
            name=Message("compare.title"),
            counts=self.counts,
            synthetic=SYNTHETIC if self.synthetic else "",
            warnings=[*self.refusal, *self.warnings],
            parts=parts,
            tables=tables,
            notes=notes,
            galleries=galleries,
            figures=drawn,
        )
        write_text(folder / PAGE, page)


def _settings(runs: Sequence[RunFolder], changes: Mapping[str, Any]) -> Report:
    labels: dict[str, str] = {}
    for run in runs:
        labels |= run.config.get("report", {}).get("labels", {})
    return with_changes(stored_settings(runs[-1]).model_copy(update={"labels": labels}), changes)


def _galleries(part: Part) -> list[Gallery]:
    galleries = []
    for gallery in figures.galleries(part.wording):
        plots = [replace(plot, name=plot.name + part.suffix) for plot in gallery.plots]
        name = gallery.name and gallery.name + part.suffix
        galleries.append(replace(gallery, name=name, plots=plots))
    return galleries


def _words(parts: Sequence[Part], plots: Sequence[Plot]) -> str:
    """Join all that the plots may show, so that fonts can be found for it."""
    words = [part.wording.name(line) for part in parts for line in part.wording.ranking.lines]
    return "".join([*words, *(p.title + p.x_label + p.y_label + p.note for p in plots)])
