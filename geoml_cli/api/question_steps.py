"""The steps that questions share: checking their arguments, and handing over their answers."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import wraps
from numbers import Integral, Real
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, ParamSpec, TypeAlias, TypeVar, cast

from geoml_cli.api import arguments
from geoml_cli.api.arguments import PathLike, as_list, check_type
from geoml_cli.api.configs import override_texts
from geoml_cli.errors import InputError
from geoml_cli.messages import LOGGER, Message, speaking, warn
from geoml_cli.parallel import one_thread
from geoml_cli.progress import Progress
from geoml_cli.runs.design_record import Design
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.outputs import protected_paths
from geoml_cli.terminal import WIDTH, write_lines

if TYPE_CHECKING:
    import pandas as pd

    from geoml_cli.queries.design_question import DesignProblem
    from geoml_cli.queries.designs import Request
    from geoml_cli.queries.forecast import Tails
    from geoml_cli.queries.predict import Predictor
    from geoml_cli.queries.reading import FixedInputs, NewTable
    from geoml_cli.queries.stored_model import StoredModel
    from geoml_cli.report.panel import Plot

# A table, its file, or one case such as {"rmr": 62, "span": "12+-1"}.
Cases: TypeAlias = "pd.DataFrame | PathLike | Mapping[str, Any]"
# The reading keys of a config's `data`, as {"sheet": "May"} or as ["data.sheet=May"].
ReadingKeys = Mapping[str, Any] | Sequence[str]
# The low and high end of a range. None leaves an end to the cases.
Ends = tuple[float | None, float | None]
MOST_NEAREST = 100
# The start of a reading key for the local cases, in place of `data.`.
LOCAL_KEY = "local."
Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


def on_one_thread(question: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """Give a question one BLAS thread, as the command line does.

    Its many small fits gain nothing from more. On a busy machine, they wait for one another.
    """

    @wraps(question)
    def limited(*positional: Arguments.args, **named: Arguments.kwargs) -> Answer:
        # The limit reaches only the libraries that are loaded.
        import scipy.linalg  # noqa: F401

        with one_thread():
            return question(*positional, **named)

    return limited


class Place(NamedTuple):
    """The site that a question is about: its cases, its name, or both. With neither, any site."""

    cases: NewTable | None = None
    name: str | None = None

    @property
    def files(self) -> list[Path]:
        return [self.cases.content] if self.cases and isinstance(self.cases.content, Path) else []


def as_place(
    local: pd.DataFrame | PathLike | None, site: object, reading: ReadingKeys, has_table: bool
) -> tuple[Place, list[str]]:
    """Return the site in question, and the reading keys that are left for the question's table.

    A key that begins with `local.` is for the local cases. So is any other, without a table.
    """
    if site is not None:
        check_type(site, "--site", str, Integral)
    keys, name = _reading_texts(reading), None if site is None else str(site)
    if local is None:
        if any(key.startswith(LOCAL_KEY) for key in keys):
            raise InputError("local.keys_without_cases")
        return Place(None, name), keys
    others = [key for key in keys if has_table and not key.startswith(LOCAL_KEY)]
    own = [re.sub(r"^local\.", "data.", key) for key in keys if key not in others]
    return Place(as_table(local, own, "--local"), name), others


def as_place_alone(
    local: pd.DataFrame | PathLike | None, site: object, reading: ReadingKeys
) -> Place:
    """Return the site of a question that reads no other table."""
    place, others = as_place(local, site, reading, has_table=False)
    if others:
        raise InputError("local.keys_without_cases")
    return place


def _reading_texts(reading: ReadingKeys) -> list[str]:
    if isinstance(reading, Mapping):
        reading = {
            key if str(key).startswith(LOCAL_KEY) else f"data.{key}": value
            for key, value in reading.items()
        }
    return override_texts(reading)


def as_tails(fractiles: object, above: float | None, below: float | None) -> Tails:
    """Return the one-sided answers that are asked for."""
    from geoml_cli.queries.forecast import Tails

    for chance in (chances := as_list(fractiles)):
        check_type(chance, "--fractile", Real)
    for name, bound in (("--above", above), ("--below", below)):
        if bound is not None:
            check_type(bound, name, Real)
    return Tails(list(dict.fromkeys(map(float, chances))), above, below)


def as_source(cases: Cases, reading: ReadingKeys) -> NewTable | Mapping[str, Any]:
    """Return one case's values, or a table with the keys to read it by."""
    if not isinstance(cases, Mapping):
        return as_table(cases, reading)
    if reading:
        raise InputError("queries.set_with_values")
    return as_dict(cases, "--value")


def as_table(
    table: pd.DataFrame | PathLike, reading: ReadingKeys, name: str = "--table"
) -> NewTable:
    import pandas as pd

    from geoml_cli.queries.reading import NewTable

    check_type(table, name, pd.DataFrame, str, os.PathLike)
    content = table if isinstance(table, pd.DataFrame) else Path(table)
    return NewTable(content, _reading_texts(reading))


def as_dict(values: Any, name: str) -> dict[str, Any]:
    """Return the values of the option `name` by the names of their inputs."""
    if not hasattr(values, "items"):  # a pandas Series will also do
        check_type(values, name, Mapping)
    return {str(key): value for key, value in values.items()}


def as_ranges(vary: Any) -> dict[str, Ends]:
    """Return each input that `solve` may change, with the ends of its range."""
    if not isinstance(vary, Mapping):
        vary = dict.fromkeys(map(str, as_list(vary)))
    ranges = {}
    for name, given in vary.items():
        ends = as_list(given) or [None, None]
        if len(ends) != 2 or not all(isinstance(end, Real | None) for end in ends):
            raise InputError("solve.bad_vary", text=f"{name}={given}")
        ranges[str(name)] = ends[0], ends[1]
    return ranges


def saved_question(
    run: RunFolder, name: str, typed: Request, place: Place, model: str | None
) -> tuple[Request, Place, str | None]:
    """Return a saved question with its site and model. Refuse options that would change it."""
    from geoml_cli.queries.design_question import Question
    from geoml_cli.queries.designs import Request, local_table, saved_design

    if typed != Request(Question(vary={})) or place != Place():
        raise InputError("designs.with_question")
    saved = saved_design(run, str(name))
    return Request.of_saved(saved), Place(local_table(run, saved), saved.site), model or saved.model


def check_numbers(nearest: int = 0, draws: int = 0, **numbers: Any) -> None:
    """Check `nearest`, and the types of the options whose ranges depend on the question."""
    arguments.check_count(nearest, "--nearest", 0, MOST_NEAREST)
    check_type(draws, "--draws", Integral)
    for name, number in numbers.items():
        check_type(number, f"--{name}", Real)


def tell_local_findings(fitted: StoredModel) -> None:
    """Say what any local cases showed."""
    from geoml_cli.queries.local_findings import local_record

    if record := local_record(fitted):
        if fitted.is_refitted:
            LOGGER.info(Message("local.refitted"))
        LOGGER.info(record["sentence"])


@contextmanager
def remarks_on(
    fitted: StoredModel,
    asked: str | None,
    warnings: Iterable[str],
    is_one_case: bool,
    hints: Iterable[str] = (),
) -> Iterator[None]:
    """Log the model's name, hints and warnings: after one case's answer, but before a table."""

    def tell() -> None:
        if asked or len(fitted.run.metrics["models"]) == 1:
            LOGGER.info(Message("queries.model", name=fitted.name))
        elif fitted.recipe.decision.guards_hazard:
            LOGGER.info(Message("queries.best_guarding_model", name=fitted.name))
        else:
            LOGGER.info(Message("queries.best_model", name=fitted.name))
        tell_local_findings(fitted)
        for hint in hints:
            LOGGER.info(hint)
        warn(warnings)

    if not is_one_case:
        tell()
    yield
    if is_one_case:
        tell()


def remarks_on_answers(
    predictor: Predictor, source: object, asked: str | None, hints: Iterable[str]
) -> AbstractContextManager[None]:
    """Refuse a single case that gets no answer. Otherwise do as `remarks_on` does."""
    if is_one_case := isinstance(source, Mapping):
        predictor.require_answer()
    return remarks_on(predictor.model, asked, predictor.warnings(), is_one_case, hints)


def checked_outputs(
    run: RunFolder,
    source: NewTable | Mapping[str, Any],
    output: PathLike | IO[str] | None,
    as_json: bool,
    figure: Path | None,
    force: bool,
    others: Sequence[Path] = (),
) -> Path | IO[str] | None:
    """Refuse files that cannot be written, before any work. Return where the answers go.

    `others` are further files that the question reads.
    """
    from geoml_cli.queries.answer_files import check_figure, check_output

    table = None if isinstance(source, Mapping) else source.content
    protected = [*protected_paths(run, table), *others]
    if figure:
        check_figure(figure, protected, force)
    if output is None or hasattr(output, "write"):
        return cast("IO[str] | None", output)
    path = arguments.as_path(output, "--output")
    if as_json:
        raise InputError("queries.json_with_output")
    check_output(path, protected, force)
    return path


def draw(
    predictor: Predictor, plot: Callable[[pd.DataFrame], Plot], path: Path, progress: Progress
) -> None:
    """Draw the answers into a file, in the run's language."""
    from geoml_cli.queries.answer_files import save_figure

    with progress:
        answers = predictor.answers(progress)
    with speaking(predictor.model.run.language):
        save_figure(predictor.model.run, plot(answers), path)
    LOGGER.info(Message("queries.figure_written", path=path))


def deliver(
    predictor: Predictor,
    source: NewTable | Mapping[str, Any],
    target: Path | IO[str] | None,
    as_json: bool,
    progress: Progress,
) -> pd.DataFrame | None:
    """Return the answers as a DataFrame, or else write them to `target` piece by piece."""
    from geoml_cli.queries.answer_files import write_file, write_stream
    from geoml_cli.queries.sentences import describe_answer

    frame = None
    with progress:
        if target is None:
            frame = predictor.frame(None if isinstance(source, Mapping) else source.frame, progress)
        elif isinstance(target, Path):
            write_file(target, predictor, progress)
        elif isinstance(source, Mapping) and WIDTH.get() and not as_json:
            write_lines(describe_answer(predictor), target)
        else:
            write_stream(target, "json" if as_json else "csv", predictor, progress)
    if isinstance(target, Path):
        count = len(predictor.rows) - len(predictor.refused)
        LOGGER.info(Message("queries.wrote", count=count, path=target))
    warn(predictor.count_lines())
    return frame


def checked_design_file(
    run: RunFolder, output: PathLike | None, table: NewTable | None, place: Place, force: bool
) -> Path | None:
    """Refuse a note or a design table that cannot be written, before any work."""
    if output is None:
        return None
    from geoml_cli.queries.note.files import check_design_file

    path = arguments.as_path(output, "--output")
    protected = [*protected_paths(run, table.content if table else None), *place.files]
    check_design_file(path, table is not None, protected, force)
    return path


def deliver_designs(
    problem: DesignProblem,
    fixed: FixedInputs,
    found: Iterable[Design],
    table: NewTable | None,
    stream: IO[str] | None,
    as_json: bool,
    progress: Progress,
) -> list[Design]:
    """Collect the designs, and write them to any `stream`: a table as CSV, and JSON as it comes."""
    from geoml_cli.queries.answer_files import write_design_table
    from geoml_cli.queries.sentences import describe_design
    from geoml_cli.runs.files import to_json

    designs = []
    with progress:
        for design in found:
            designs.append(design)
            if stream and as_json:
                print(to_json(design), file=stream, flush=True)
            elif stream and table is None:
                write_lines(describe_design(problem, fixed, design), stream)
    if stream and table is not None and not as_json:
        write_design_table(stream, problem, fixed.rows, designs)
    return designs
