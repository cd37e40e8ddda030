"""`geoml explain`."""

from pathlib import Path
from typing import Annotated

import typer

from geoml_cli.cli import answers, progress
from geoml_cli.cli import options as opt
from geoml_cli.cli.console import tell
from geoml_cli.messages import Message, speaking


def explain(
    run: opt.RunName,
    table: opt.NewTable = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--value", metavar="NAME=NUMBER", help="One case; repeat per input."),
    ] = None,
    grade: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Whose chance to explain. Default: the predicted one."),
    ] = None,
    model: opt.ModelName = None,
    nearest: opt.Nearest = 0,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw an .svg, .png or .pdf file.")
    ] = None,
    output: opt.OutputFile = None,
    overrides: opt.ReadingKeys = None,
    extrapolate: opt.Extrapolate = False,
    force: opt.Force = False,
    as_json: opt.Json = False,
    out: opt.Out = opt.RUNS,
) -> None:
    """Give each feature's contribution to a prediction."""
    from geoml_cli.queries.explain import Explainer
    from geoml_cli.queries.figure_file import save_figure
    from geoml_cli.queries.stored_model import load_model
    from geoml_cli.runs.find import open_run

    source, opened = answers.source_of(table, values, overrides), open_run(run, out)
    answers.check_files(opened, table, output, figure, force, as_json)
    explainer = Explainer(
        opened, load_model(opened, model), source, overrides or [], grade, nearest, extrapolate
    )
    answers.introduce(explainer, one_case=not table, model_chosen=bool(model))
    tell(explainer.method)
    if figure:
        with progress.shown() as shown:
            found = explainer.answers(shown)
        with speaking(opened.language):
            save_figure(opened, explainer.plot(found), figure)
        tell(Message("queries.figure_written", path=figure))
    if not table:
        tell(explainer.answers()["reason"][0])
    answers.write_answers(explainer, output, as_json)
