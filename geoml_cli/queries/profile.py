"""Places predicted rows along a chainage or depth."""

import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from geoml_cli.errors import InputError
from geoml_cli.messages import Message
from geoml_cli.queries.predict import SEPARATOR, Predictor
from geoml_cli.tables.read.cells import Names
from geoml_cli.text import file_stems, named_outcome, suggestion

if TYPE_CHECKING:
    from geoml_cli.report.panel import Plot

# 260.5, or a chainage such as DK12+260.5. A comma before three digits could be read two ways.
_PLACE = r"(?:([^\W\d]*\d?[^\W\d]+|)(\d+)\+)?(-?\d+(?:\.\d+|,(?!\d{3}(?!\d))\d+)?)"
_STRETCH = re.compile(rf"{_PLACE}(?:[-~–—至]{_PLACE})?")


def figure_path(column: str | None, figure: Path | None) -> Path | None:
    """Return the file of the profile along `column`, if one is asked for."""
    if figure and not column:
        raise InputError("queries.figure_without_profile")
    if column and not figure:
        return Path(file_stems([f"profile {column}"])[0] + ".svg")
    return figure


def read_place(cell: str) -> tuple[float, float, str | None] | None:
    """Return the two ends of a place or stretch (in metres for a chainage), and any prefix."""
    match = _STRETCH.fullmatch("".join(unicodedata.normalize("NFKC", cell).split()))
    if not match:
        return None
    prefix, first_km, first, _, last_km, last = match.groups()
    start, end = (
        1000 * int(km or 0) + float(metres.replace(",", "."))
        for km, metres in ((first_km, first), (last_km or first_km, last or first))
    )
    return min(start, end), max(start, end), prefix


class Profile:
    """Reads the places at once, so that a bad one is refused before anything is written."""

    def __init__(self, predictor: Predictor, column: str) -> None:
        self.predictor, rows = predictor, predictor.rows
        if len(found := Names.of(rows.header).find(column)) != 1:
            raise InputError("profile.no_column", name=column, hint=suggestion(column, rows.header))
        self.column, places = rows.header[found[0]], {}
        for row, cells in enumerate(rows.cells):
            if row in rows.refused:
                continue
            cell = cells[found[0]]
            places[row] = read_place(cell)
            if places[row] is None:
                raise InputError("profile.bad_place", name=column, row=row + 1, cell=cell)
        self.places = pd.DataFrame(list(places.values()), list(places), ["start", "end", "prefix"])
        self.prefixes = sorted(set(self.places.prefix.dropna().str.upper()))
        if len(self.prefixes) > 1:
            raise InputError("profile.several_lines", name=column, prefixes=self.prefixes)

    def plot(self, answers: pd.DataFrame) -> "Plot":
        from geoml_cli.report.figures import profile
        from geoml_cli.report.results import labels_of

        model, table = self.predictor.model, self.predictor.table
        rows = self.places.sort_values(["start", "end"])
        answers = answers.loc[rows.index]
        rows["outside"] = answers["outside_range"] != ""
        rows["blank"] = rows.index.isin(list(self.predictor.gaps))
        if table.classes:
            index = {name: at for at, name in enumerate(table.classes)}
            rows["predicted"] = answers["predicted"].map(index).astype(float)
            sets = SEPARATOR + answers["prediction_set"].fillna("").astype(str) + SEPARATOR
            for name, at in index.items():
                rows[f"set_{at}"] = sets.str.contains(SEPARATOR + name + SEPARATOR, regex=False)
        else:
            rows = rows.join(answers[["predicted", "lower", "upper"]].astype(float))
        labels, hazard_name = labels_of(model.run), ""
        target = labels.column(table.target)
        if table.ordered and model.recipe.gives_probabilities:
            hazard_name = named_outcome(target, labels.grade(table.classes[-1]))
            rows["chance"] = answers[model.chance_columns[-1]].astype(float)
        about = profile.About(
            Message("figures.chart_title", target=target, model=labels.model(model.name)),
            labels.quantity(self.column),
            labels.quantity(table.target),
            self.prefixes[0] if self.prefixes else None,
            tuple(map(labels.grade, table.classes)),
            table.ordered,
            hazard_name,
            self.predictor.confidence,
        )
        return profile.plot(about, rows)
