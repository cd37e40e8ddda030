"""Keeps a design out of the dips of a model.

A flexible model has places that look safe only because of the few cases that happen to lie there,
and a search finds them. A design lies in a dip if changing one input either way makes it clearly
less safe. It is then judged by the lower of the two rims, unless the cases show a real optimum.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

from geoml_cli.queries.forecast import Forecast, exact_forecast
from geoml_cli.queries.stored_model import StoredModel

# An input is tried at this many values, spread evenly among those of the cases.
PROBES = 15
# A dip shallower than this is ignored: in log-odds, or in quarters of a value's interval.
RIPPLE = 0.25
# The slopes on both sides of a real optimum are this many standard errors from zero.
CLEAR_SLOPE = 2.0
FEWEST_ON_A_SIDE = 10

# Takes the indices of some designs, and for each a new value of one input. Returns their features,
# laid out as `Table.X`, and which of them are possible.
Change = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Dips:
    """Measures dips along those of the `changeable` inputs that have no stated direction.

    `past` holds every numeric input's values in the training rows. `slack` says how far a forecast
    could fall, and rise, and stay safe. For grades it is in log-odds of the hazard's `grades`.
    """

    def __init__(
        self,
        model: StoredModel,
        past: Mapping[str, np.ndarray],
        changeable: Collection[str],
        slack: Callable[[Forecast], np.ndarray],
        grades: list[int],
        confidence: float,
    ) -> None:
        self.model, self.past, self.slack = model, past, slack
        self.grades, self.confidence = grades, confidence
        # The values to try, for each input along which the model is free to dip.
        self.probes = {}
        shares = (np.arange(PROBES) + 0.5) / PROBES
        for name in changeable:
            known = past[name][~np.isnan(past[name])]
            if name not in model.recipe.monotone and len(np.unique(known)) > 2:
                self.probes[name] = np.unique(np.quantile(known, shares, method="inverted_cdf"))

    def depths(
        self, name: str, values: np.ndarray, forecast: Forecast, change: Change
    ) -> np.ndarray:
        """Return how much of its slack each design owes to a dip along one input.

        The designs have these `values` of the input, and this `forecast`.
        """
        own, rims = self.slack(forecast), self._rims(name, values, change)
        unit = 1 if self.grades else np.ptp(forecast.region, axis=1)[:, None] / 4
        # The slack to a bound that was not given is infinite, and has no dips.
        depths = np.subtract(own, rims, out=np.zeros_like(own), where=np.isfinite(own))
        return (depths - RIPPLE * unit).clip(min=0)

    def _rims(self, name: str, values: np.ndarray, change: Change) -> np.ndarray:
        """Return the slack at the lower rim. Without a dip, it is at least the design's own."""
        probes, count = self.probes[name], len(values)
        X, possible = change(np.repeat(np.arange(count), len(probes)), np.tile(probes, count))
        # Designs that differ only in this input, such as a row of a chart, share their probes.
        X, distinct = np.unique(X, axis=0, return_inverse=True)
        supported = self.model.applicability.supports(X)
        slack = np.full((len(X), 2), np.inf)
        if supported.any():
            slack[supported] = self.slack(exact_forecast(self.model, X[supported], self.confidence))
        slack = np.where(possible[:, None], slack[distinct], np.inf)
        lines, own = slack.reshape(count, len(probes), 2), values[:, None]
        sides = [np.where(side[..., None], lines, np.inf) for side in (probes < own, probes > own)]
        return np.maximum(*(side.min(axis=1) for side in sides))

    def is_real(self, name: str, value: float) -> bool:
        """Say whether the cases' outcomes clearly turn at this value of an input.

        It fits a line on either side of the value (Simonsohn 2018), on ranks, and allows for a
        trend in each of the other inputs.
        """
        model, past = self.model, self.past[name]
        known = ~np.isnan(past)
        below, above = (past < value).sum(), (past > value).sum()
        if min(below, above) < FEWEST_ON_A_SIDE:
            return False
        place = rankdata(past[known]) - (below + known.sum() - above + 1) / 2
        others = [ranks[known] for other, ranks in self._past_ranks.items() if other != name]
        terms = np.column_stack(
            [place.clip(max=0), place.clip(min=0), np.ones(len(place)), *others]
        )
        rows = model.positions[known]
        outcome = np.isin(model.table.y[rows], self.grades) if self.grades else model.table.y[rows]
        left, right = _t_values(terms, rankdata(outcome), model.blocks[rows])[:2]
        return bool(left * right < 0 and min(abs(left), abs(right)) > CLEAR_SLOPE)

    @cached_property
    def _past_ranks(self) -> dict[str, np.ndarray]:
        return {name: _ranks(column) for name, column in self.past.items()}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks centred on zero. A missing value gets zero."""
    ranks = rankdata(values, nan_policy="omit")
    return np.nan_to_num(ranks - np.count_nonzero(~np.isnan(values)) / 2)


def _t_values(terms: np.ndarray, outcome: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Return least-squares slopes over their standard errors, with each block counted once."""
    inverse = np.linalg.pinv(terms)
    slopes = inverse @ outcome
    influence = inverse * (outcome - terms @ slopes)
    by_block = np.array([np.bincount(blocks, row) for row in influence])
    return slopes / np.maximum(np.linalg.norm(by_block, axis=1), 1e-300)
