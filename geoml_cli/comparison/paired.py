"""Tests the best line against the others, on the splits that they share.

Seeds are no new evidence, since they all draw on the same rows. The scores of the seeds on one
split are averaged first, and the jackknife then leaves a block out of every seed and split at once.
"""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from geoml_cli.comparison.lines import Group, Line
from geoml_cli.evaluation.metrics import Metric
from geoml_cli.evaluation.outcomes import Outcomes
from geoml_cli.evaluation.summary import LEVEL, Estimate, Jackknife, holm
from geoml_cli.report.results import RunResults
from geoml_cli.runs.files import guard
from geoml_cli.runs.folder import RunFolder
from geoml_cli.runs.stored_table import read_table
from geoml_cli.seeds import Seeds

# With more lines, only the best one's pairs are computed. The p-values still allow for them all.
MOST_FOR_ALL = 50


class Tested(NamedTuple):
    """One seed's test predictions in one repeat."""

    # The positions of the tested rows in the table.
    positions: np.ndarray
    outcomes: Outcomes


# One line's predictions, by a key that is equal where the same rows were trained on and tested.
BySplit = Mapping[Hashable, Sequence[Tested]]


class Difference(NamedTuple):
    """The best line's score minus another's, on the same rows."""

    value: float
    # The ends of the 95% interval, or NaN.
    low: float
    high: float
    p_value: float

    @property
    def within_noise(self) -> bool:
        return self.p_value >= 1 - LEVEL


def against_best(
    metric: Metric, ranked: Sequence[BySplit], blocks: np.ndarray, folds: int, seed: int
) -> list[Difference | None]:
    """Test the first line against each other one. None means that they share no split.

    `blocks` has a number for each row of the table. Each split counts as a run's repeat does.
    """

    @cache
    def jackknife_of(splits: tuple[Hashable, ...]) -> Jackknife:
        return Jackknife.of_splits(blocks, [tests[split] for split in splits], folds, seed)

    @cache
    def estimate(at: int, splits: tuple[Hashable, ...]) -> tuple[Estimate, float]:
        return _mean_over_seeds(metric, [ranked[at][s] for s in splits], jackknife_of(splits))

    def difference(first: int, second: int) -> Difference | None:
        if not (shared := tuple(split for split in ranked[first] if split in ranked[second])):
            return None
        (a, luck_of_a), (b, luck_of_b) = estimate(first, shared), estimate(second, shared)
        # A lucky search helps on all rows at once, which the jackknife over rows cannot see.
        jackknife, lead, luck = jackknife_of(shared), a - b, math.hypot(luck_of_a, luck_of_b)
        half = jackknife.critical * math.hypot(jackknife.std_error(lead), luck)
        p_value = jackknife.p_value(lead, luck)
        return Difference(lead.value, lead.value - half, lead.value + half, p_value)

    tests = {split: seeds[0].positions for line in ranked for split, seeds in line.items()}
    count = len(ranked)
    # The best one's pairs come first.
    pairs = islice(combinations(range(count), 2), None if count <= MOST_FOR_ALL else count - 1)
    found = [difference(*pair) for pair in pairs]
    # The best was picked after the fact, so every pair that might have been shown counts.
    p_values = [pair.p_value if pair else 1.0 for pair in found]
    adjusted = holm(p_values, untested=math.comb(count, 2) - len(found))
    of_best = zip(found[: count - 1], adjusted, strict=False)
    return [pair and pair._replace(p_value=p_value) for pair, p_value in of_best]


def _mean_over_seeds(
    metric: Metric, splits: Sequence[Sequence[Tested]], jackknife: Jackknife
) -> tuple[Estimate, float]:
    """Return a line's mean estimate over its seeds, and the standard error that they add to it.

    A split with fewer seeds than the others uses its seeds again, in turn.
    """
    estimates = [
        jackknife.estimate(metric, [seeds[at % len(seeds)].outcomes for seeds in splits])
        for at in range(max(map(len, splits)))
    ]
    values, without = np.array([e.value for e in estimates]), [e.without for e in estimates]
    luck = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return Estimate(float(values.mean()), np.mean(without, axis=0)), float(luck)


def differences(group: Group, ranked: Sequence[Line], metric: Metric) -> dict[Line, Difference]:
    """Compare the first line with each other one that shares a split with it."""
    if len(ranked) < 2:
        return {}
    run = ranked[0].run
    table = read_table(run)
    blocks = run.blocks(table.rows)
    # Where a run has no record of its blocks, the rows of a site still belong together.
    if table.groups and len(set(blocks)) == len(blocks):
        blocks = np.asarray(table.groups)
    by_run = {each: dict(_test_predictions(each, table.rows)) for each in group.runs}

    def by_split(line: Line) -> BySplit:
        found: dict[Hashable, list[Tested]] = {}
        for result in line.results:
            for repeat, tested in enumerate(by_run[result.run][result.model]):
                found.setdefault((result.splits, repeat), []).append(tested)
        return found

    folds, seed = run.metrics["split"]["folds"], RunResults(run).config.split_seed
    lines = list(map(by_split, ranked))
    found = against_best(metric, lines, blocks, folds, Seeds(seed).of("intervals"))
    return {line: pair for line, pair in zip(ranked[1:], found, strict=True) if pair}


def _test_predictions(run: RunFolder, rows: np.ndarray) -> Iterator[tuple[str, list[Tested]]]:
    """Yield each model's name, and its test predictions in each repeat."""
    classes, file = run.data["classes"], "predictions.csv"
    outcomes, score_names = ["actual", "predicted"], [f"score_{name}" for name in classes]
    numbers = ["repeat", "fold", "row", *(score_names or outcomes)]
    run.check_unedited(file)
    frame = run.quick_frame(file, numbers, ["model", "role", *(outcomes if classes else [])])
    with run.reading(file):
        cells = {name: column.to_numpy() for name, column in frame.items()}
        scores = np.column_stack([cells[name] for name in score_names]) if classes else None
        index = {guard(name): at for at, name in enumerate(classes)}
        actual, predicted = (
            np.array([index[cell] for cell in cells[name]]) if classes else cells[name]
            for name in outcomes
        )
        positions, is_test = np.searchsorted(rows, cells["row"]), cells["role"] == "test"
    for model in run.metrics["models"]:
        own, repeats = is_test & (cells["model"] == guard(model)), []
        for repeat in range(1, run.metrics["split"]["repeats"] + 1):
            at = np.flatnonzero(own & (cells["repeat"] == repeat))
            one = Outcomes.single(actual[at], predicted[at], None if scores is None else scores[at])
            repeats.append(Tested(positions[at], replace(one, folds=cells["fold"][at])))
        yield model, repeats
