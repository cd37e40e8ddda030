"""The command `compare`, and the `RunComparison` that it returns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from geoml_cli.api import arguments
from geoml_cli.api.arguments import RUNS, PathLike, as_list, as_path
from geoml_cli.api.text import metric_label
from geoml_cli.errors import InputError
from geoml_cli.messages import Message, warn
from geoml_cli.runs.read import open_runs
from geoml_cli.terminal import table_lines
from geoml_cli.text import printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from geoml_cli.comparison.study import ComparedRuns

# The most rows, and the greatest width, of the tables that `geoml compare` prints.
SCREEN_LINES, SCREEN_WIDTH = 20, 110


class RunComparison:
    """Many runs as one table, as `compare` returns it.

    Examples
    --------
    >>> geoml.compare(run).scores[["model", "runs"]].to_dict("records")
    [{'model': 'linear', 'runs': 1}]
    """

    def __init__(self, compared: ComparedRuns) -> None:
        self._compared = compared
        # Where it was last saved.
        self.folder: Path | None = None

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from geoml_cli.report.page import fragment

        html: list[str] = []
        for _, heading, wording in self._compared.parts():
            table = wording.overview(wording.results.metric_label, SCREEN_LINES)
            notes = [*wording.not_in(table), *wording.overview_notes]
            notes += [] if html else [*self._compared.refusal, *self.warnings]
            html.append(fragment(heading, wording.conclusion(), table, notes))
        return "".join(html)

    @property
    def scores(self) -> pd.DataFrame:
        """summary.csv: a line for each model and setting, best first, with its seeds pooled."""
        return self._compared.frames["summary"].copy()

    @property
    def runs(self) -> pd.DataFrame:
        """runs.csv: a line for each model and run, with its seeds, scores and tuned values."""
        return self._compared.frames["runs"].copy()

    @property
    def pairs(self) -> pd.DataFrame:
        """pairs.csv: the best line against each one that shares a split with it."""
        return self._compared.frames["pairs"].copy()

    @property
    def warnings(self) -> list[str]:
        """Which runs were not ranked together or not counted. Each text also has a `code`."""
        return list(self._compared.warnings)

    def summary(self) -> str:
        """Return the text that `geoml compare` prints.

        Returns
        -------
        str
            The conclusion and the best lines of each group, as plain text with aligned tables.

        Examples
        --------
        >>> "linear" in geoml.compare(run).summary()
        True
        """
        from geoml_cli.comparison.study import PAGE
        from geoml_cli.report.labels import closed_up

        parts = self._compared.parts()
        lines = [line for refusal in self._compared.refusal for line in (refusal, "")]
        most = max(SCREEN_LINES // len(parts), 5)
        for _, heading, wording in parts:
            # Show fewer metrics until the table fits the screen in one piece.
            for count in (3, 2, 1):
                table = wording.overview(metric_label, most, count)
                aligned = table_lines(*table)
                if "" not in aligned and len(aligned[1]) <= SCREEN_WIDTH:
                    break
            lines += [heading, *map(closed_up, wording.conclusion()), "", *aligned]
            lines += [*wording.not_in(table), *wording.notes, ""]
        is_pooled = any(part.wording.pooling for part in parts)
        lines.append(Message("compare.caption_pooled" if is_pooled else "compare.test_note"))
        saved = Message("compare.not_saved")
        if self.folder:
            saved = Message("compare.saved", path=self.folder / PAGE)
        lines.append(closed_up(f"{self._compared.counts} {saved}"))
        return "\n".join(map(printable, lines))

    def figure(self, name: str) -> Figure:
        """Draw one of the comparison's figures, without writing any file.

        Parameters
        ----------
        name : str
            The stem of its file, such as "box_test_rmse" or "convergence", or of one panel.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> geoml.compare(run).figure("box_test_rmse").axes[0].get_title("left")
        'test RMSE'
        """
        return self._compared.figure(str(name))

    def save(
        self,
        output: PathLike,
        *,
        figures: bool = True,
        force: bool = False,
        jobs: int | None = None,
    ) -> Path:
        """Write the CSV files, the tables for papers, the figures and a page.

        Parameters
        ----------
        output : str or Path
            The folder. An earlier comparison there is replaced.
        figures : bool
            Draw the figures, which takes most of the time.
        force : bool
            Also replace files that geoml did not write, or that you have edited.
        jobs : int, optional
            Cores to use. Default: all.

        Returns
        -------
        Path
            The file comparison.html.

        Examples
        --------
        >>> geoml.compare(run).save("comparison", figures=False).name
        'comparison.html'
        """
        from geoml_cli.comparison.study import PAGE

        folder = as_path(output, "--output")
        self._compared.save(folder, figures, force, arguments.workers_for(jobs).jobs)
        self.folder = folder
        return folder / PAGE


def compare(
    runs: PathLike | Iterable[PathLike] | None = None,
    output: PathLike | None = None,
    *,
    rank_by: str | None = None,
    metrics: Collection[str] = (),
    labels: Mapping[Any, str] | None = None,
    digits: int | None = None,
    language: str | None = None,
    formats: Collection[str] = (),
    force: bool = False,
    jobs: int | None = None,
    out: PathLike = RUNS,
) -> RunComparison:
    """Compare models and settings over many runs, with their seeds pooled.

    Runs that were tested on different rows fall into groups, which are never ranked against each
    other. A warning says which runs, and why.

    Parameters
    ----------
    runs : Run, str or Path, or a list of them
        Runs or their names, folders of runs, or the name of a sweep. Default: all in `out`.
    output : str or Path, optional
        The folder to save the comparison in. Without it, nothing is written.
    rank_by : str, optional
        The metric that finds the best line, and is tested. Default: the one that the runs used.
    metrics : list of str
        The metrics of the tables, box plots and rank scores. Default: the config's.
    labels : dict, optional
        What to print for models, columns, keys and their values. They add to the configs'.
    digits : int, optional
        Significant digits in the tables for papers.
    language : str, optional
        "en" or "zh", for what is saved. Default: that of the newest run's report.
    formats : list of str
        Formats of the figures besides SVG: "png", "pdf" or "tiff".
    force : bool
        Also replace files that geoml did not write, or that you have edited.
    jobs : int, optional
        Cores to use. Default: all.
    out : str or Path
        The folder that holds the runs.

    Returns
    -------
    RunComparison

    Examples
    --------
    >>> found = geoml.compare([run], metrics=["rmse", "r2"])
    >>> bool(found.scores.loc[0, "test_rmse"] == run.scores.loc["linear", "rmse"])
    True
    """
    from geoml_cli.comparison.study import ComparedRuns

    changes = arguments.wording(language, labels, metrics, digits)
    changes["formats"] = arguments.figure_formats(formats)
    out = as_path(out, "--out")
    references = [out] if runs is None else as_list(runs)
    if not references:
        raise InputError("compare.no_runs")
    stored = open_runs([arguments.as_reference(run, "runs") for run in references], out)
    found = RunComparison(ComparedRuns(stored, changes, rank_by and str(rank_by)))
    warn(found.warnings)
    if output is not None:
        found.save(output, force=force, jobs=jobs)
    return found
