"""Arguments and options that several commands share, and how their values are typed."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from geoml_cli.api import arguments
from geoml_cli.errors import InputError
from geoml_cli.text import WIDE_COMMA

WIDE_EQUALS = "\N{FULLWIDTH EQUALS SIGN}"
# Each printable ASCII character has a wide twin. Unicode's NFKC form would also turn 10² into 102.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}


def narrow(text: str) -> str:
    """Return the text with ASCII in place of wide digits, letters and signs."""
    return text.translate(_NARROW)


def split_pair(text: str, option: str) -> tuple[str, str] | None:
    """Split NAME=VALUE, or return None for another form. A value may begin with <= or >=."""
    # Narrowing moves no character, so the name can be cut from the text as it was typed.
    match = re.fullmatch(r"(.*[^<>=])=(.*)", narrow(text), re.DOTALL)
    # A name may end in < or > as well, where that is the only way to read the text.
    match = match or re.fullmatch(r"(.+[<>])=(.*)", narrow(text), re.DOTALL)
    if not match:
        return None
    if re.search("=.*[,;]", match[1]):
        raise InputError("cli.several_pairs", option=option, text=text)
    return text[: match.end(1)].strip(), text[match.start(2) :]


def pairs(
    texts: Sequence[str] | None, option: str, form: Callable[[str], str] = narrow
) -> dict[str, str]:
    """Return the names and values of a repeated NAME=VALUE option."""
    found = {}
    for text in texts or []:
        pair = split_pair(text, option)
        if not pair or pair[0] in found:
            raise InputError("queries.bad_pairs", option=option)
        found[pair[0]] = form(pair[1])
    return found


def _set_option(metavar: str, meaning: str) -> Any:
    return typer.Option("--set", metavar=metavar, help=meaning, callback=settings)


def settings(texts: list[str] | None) -> list[str]:
    """Return the values of --set, with ASCII for a wide equals sign and a list's wide commas."""
    return [_setting(text) for text in texts or []]


def _setting(text: str) -> str:
    text = re.sub(f"[={WIDE_EQUALS}]", "=", text, count=1)
    # In a list that has quotes or ASCII commas, a wide comma is part of a name.
    if re.fullmatch(r"""[^=]*=[\[{][^,'"]*[\]}]""", text):
        return text.replace(WIDE_COMMA, ", ")
    return text


RUN_HELP = "A run folder, a unique prefix of a run's name, latest or previous."
ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help=RUN_HELP)]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder that holds the runs.")]
Overrides = Annotated[
    list[str] | None, _set_option("KEY=VALUE", "Set a dotted key to a YAML value; repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. Default: all.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Send the work to a Dask cluster.")
]
NoReport = Annotated[bool, typer.Option("--no-report", help="Skip the figures and report.html.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that geoml did not write, or an edited one.")
]
Tolerance = Annotated[float, typer.Option(metavar="X", help="How far a metric or score may move.")]
RowTolerance = Annotated[
    float, typer.Option(metavar="X", help="The share of predictions that may change.")
]
RUNS, TOLERANCE = arguments.RUNS, arguments.TOLERANCE

# Of the questions to a stored model.
NewTable = Annotated[Path | None, typer.Argument(metavar="TABLE", help="The new rows.")]
Values = Annotated[
    list[str] | None,
    typer.Option(
        "--value",
        metavar="NAME=NUMBER",
        help="One case in place of a table; repeat per input. Uncertain: 80+-15 or 3..5.",
    ),
]
Spreads = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=SD", help="An input's standard deviation; repeatable."),
]
Draws = Annotated[int, typer.Option(metavar="N", help="Draws of the uncertain inputs.")]
ModelName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Default: the best on out-of-fold training rows.")
]
Confidence = Annotated[float, typer.Option(metavar="X", help="Of the prediction set or interval.")]
Nearest = Annotated[int, typer.Option(metavar="N", help="List the N nearest past cases.")]
OutputFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A .csv, .json or .xlsx file. Default: CSV on stdout."),
]
ReadingKeys = Annotated[
    list[str] | None,
    _set_option(
        "data.KEY=VALUE", "A reading key for TABLE, such as data.sheet. For --local: local.sheet."
    ),
]
Local = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Cases with outcomes from your site, to answer for it."),
]
Site = Annotated[
    str | None, typer.Option(metavar="NAME", help="Take this site's rows as the local cases.")
]
LocalReadingKeys = Annotated[
    list[str] | None,
    _set_option("local.KEY=VALUE", "A reading key for --local, such as local.sheet."),
]
Fractiles = Annotated[
    list[float] | None,
    typer.Option(
        "--fractile", metavar="P", help="Add a value's fractile, such as 0.05; repeatable."
    ),
]
Above = Annotated[
    float | None, typer.Option(metavar="X", help="Add the chance of a value above X.")
]
Below = Annotated[
    float | None, typer.Option(metavar="X", help="Add the chance of a value below X.")
]
Extrapolate = Annotated[
    bool, typer.Option("--extrapolate", help="Also predict far outside the training range.")
]
