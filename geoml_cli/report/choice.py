"""Chooses the figures to draw: those that mean something for this run, or those asked for."""

from dataclasses import replace

from geoml_cli.config.report_names import ALL, USUAL, figure_kind
from geoml_cli.messages import LOGGER, Message
from geoml_cli.report.panel import Gallery, Plot
from geoml_cli.report.results import FEWEST_TO_JUDGE, RunResults
from geoml_cli.text import file_stems

# Galleries, by the part of the page that shows them.
Parts = dict[str, list[Gallery]]

# These arrange the panels of other figures in another way, so even `all` leaves them out.
REARRANGED = ("confusion", "roc", "predicted_test", "predicted_train")
# These repeat what another figure or a table shows, or show only the fit to the training rows.
SELDOM_NEEDED = (
    *("folds", "confusion_train", "roc_train", "errors", "error_histogram"),
    *("histogram", "correlation"),
)
# With fewer test rows, each of a calibration's five bins would hold under ten.
FEWEST_TO_CALIBRATE = 50
# A ROC curve is averaged over folds, and that of a smaller fold is a single step or two.
FEWEST_IN_FOLD = 5
# For fewer models besides a baseline, the table of scores is as quick to read as a figure.
FEWEST_TO_COMPARE = 3


def _unusual(results: RunResults) -> set[str]:
    """Return the kinds of figure that say little about this run."""
    rows, folds = results.metrics["split"]["test_rows"], results.metrics["split"]["folds"]
    models = sum(not results.is_baseline(name) for name in results.models)
    little_to_compare = rows < FEWEST_TO_JUDGE or models < FEWEST_TO_COMPARE
    has_small_folds = rows < max(FEWEST_TO_JUDGE, FEWEST_IN_FOLD * folds)
    means_little = {
        "comparison": little_to_compare,
        "taylor": little_to_compare,
        "roc_test": has_small_folds or results.folds_without_auc,
        "calibration": rows < FEWEST_TO_CALIBRATE,
        # Rows can be told apart only where they are few enough to be named.
        "rows": not results.row_names,
        "relative_errors": not results.row_names,
    }
    return {*REARRANGED, *SELDOM_NEEDED, *(kind for kind, idle in means_little.items() if idle)}


def _names(gallery: Gallery, plot: Plot) -> tuple[str, str]:
    """Return the stem of a plot's file, and its kind of figure."""
    (stem,) = file_stems([gallery.name or plot.name])
    return stem, figure_kind(stem)


def kinds(parts: Parts) -> list[str]:
    """List the kinds of figure that these galleries hold."""
    galleries = [gallery for part in parts.values() for gallery in part]
    return list(dict.fromkeys(_names(g, plot)[1] for g in galleries for plot in g.plots))


def chosen(results: RunResults, parts: Parts) -> Parts:
    """Keep what `report.figures` asks for. A figure that it names keeps every panel."""
    wanted, unusual = results.wanted_figures, _unusual(results)

    def is_kept(gallery: Gallery, plot: Plot) -> bool:
        stem, kind = _names(gallery, plot)
        if stem in wanted or kind in wanted or (ALL in wanted and kind not in REARRANGED):
            return True
        return USUAL in wanted and kind not in unusual and not plot.on_request

    return {
        name: [replace(g, plots=[plot for plot in g.plots if is_kept(g, plot)]) for g in part]
        for name, part in parts.items()
    }


def warn_of_absent(results: RunResults, parts: Parts) -> None:
    """Warn of any figure that was asked for, and for which the run has nothing to draw."""
    galleries = [gallery for part in parts.values() for gallery in part]
    found = {name for g in galleries for plot in g.plots for name in _names(g, plot)}
    if absent := [name for name in results.wanted_figures if name not in {*found, ALL, USUAL}]:
        LOGGER.warning(Message("report.not_drawn", names=absent))
