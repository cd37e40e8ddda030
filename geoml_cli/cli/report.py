"""`geoml report`."""

from geoml_cli.cli import options as opt


def report(run: opt.RunName, out: opt.Out = opt.RUNS) -> None:
    """Build the figures and report.html from a run folder."""
    from geoml_cli.report.build import build_report
    from geoml_cli.runs.find import open_run

    build_report(open_run(run, out), jobs=1)
