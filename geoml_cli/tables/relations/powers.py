"""Products, ratios and sums among columns.

A product of powers is a sum of logarithms, so one search serves both: each column is regressed on
the others without its worst rows, and the coefficients are rounded to simple numbers. The result is
only a guess, and is accepted if it holds to within the rounding of the table.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import mode

import numpy as np
import pandas as pd

from geoml_cli.tables.relations.relation import (
    FEWEST_FOR_A_PAIR,
    FEWEST_ROWS,
    FEWEST_VALUES,
    HOLDS_IN,
    NumberColumn,
    Relation,
    SolvedRelation,
    quantile,
    sample_of,
    shortest,
    spread,
)

_MOST_PARTS = 7
_MOST_GUESSES = 150
# A regression uses up to this many columns, and this share of the rows that fit best.
_POOL = 10
_KEPT = 0.8
_POWERS = np.array([0, 1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3])
# Beyond rounding, a row may be off by this share of a product, or of the spread of a sum.
_SLACK = 0.015
# The misfit as a share of the spread of the widest term. More is a mere correlation.
_LOOSEST = 0.12
# Errors that have this rank correlation with a term do not come from rounding.
_SYSTEMATIC = 0.75

# The position of each column, and its power in a product or its sign in a sum.
Terms = dict[int, float]
_Key = tuple[tuple[int, float], ...]


def find(columns: Sequence[NumberColumn]) -> list[list[SolvedRelation]]:
    """Return the solutions of each relation. None of the relations follows from the others."""
    found: list[list[SolvedRelation]] = []
    linked: list[set[int]] = []
    for is_product in (True, False):
        search = _Search(columns, is_product)
        # Where a factor hardly varies, a product also passes for a sum.
        identities = [i for i in search.identities() if not any(s <= set(i.terms) for s in linked)]
        linked = [set(identity.terms) for identity in identities]
        found += map(search.solutions, identities)
    return found


@dataclass(frozen=True)
class _Identity:
    """Terms whose sum is nearly constant, such as log N - log Q - log A - log B - log C."""

    terms: Terms
    # The rows that have every term, and how far the sum is from its median there.
    rows: np.ndarray
    errors: np.ndarray
    constant: float
    # The spread of the term that varies most.
    widest: float

    @property
    def misfit(self) -> float:
        """The mean error, in which a wrong row counts little more than a poor one."""
        return float(np.minimum(np.abs(self.errors), _LOOSEST * self.widest).mean())


class _Search:
    """The search for products among the columns' logarithms, or for sums among their values."""

    def __init__(self, columns: Sequence[NumberColumn], is_product: bool) -> None:
        self.columns, self.is_product = columns, is_product
        self.values = np.array([c.logs if is_product else c.values for c in columns])
        self.known = ~np.isnan(self.values)

    def identities(self) -> list[_Identity]:
        """Return the simplest identities that hold, and from which the others follow."""
        held: dict[_Key, _Identity] = {}
        tried: set[_Key] = set()
        guesses = [terms for at in range(len(self.columns)) for terms in self._guesses(at)]
        guesses.sort(key=len)
        while guesses and len(tried) < _MOST_GUESSES:
            terms = guesses.pop(0)
            if _key(terms) in tried:
                continue
            tried.add(_key(terms))
            identity = self._improved(terms)
            if identity and _key(identity.terms) not in held and self._holds(identity):
                # This may be two relations combined. Cancelling a known one leaves the other.
                for other in held.values():
                    guesses += _eliminations(identity.terms, other.terms)
                held[_key(identity.terms)] = identity
        simple = [identity for identity in held.values() if _is_simple(identity.terms)]
        chosen: list[_Identity] = []
        basis = np.empty((0, len(self.columns)))
        for identity in sorted(simple, key=lambda one: (len(one.terms), one.misfit)):
            vector = [identity.terms.get(at, 0.0) for at in range(len(self.columns))]
            if np.linalg.matrix_rank(extended := np.vstack([basis, vector])) > len(basis):
                basis = extended
                chosen.append(identity)
        return chosen

    def solutions(self, identity: _Identity) -> list[SolvedRelation]:
        """Return the identity solved for each column that could be the computed one."""
        off = np.abs(identity.errors) > self._rounding(identity) + 2 * self._slack(identity)
        wrong = tuple(identity.rows[off].tolist())
        return [
            self._solved(identity, at, wrong)
            for at in identity.terms
            if self.columns[at].distinct >= FEWEST_VALUES
        ]

    def _guesses(self, at: int) -> Iterator[Terms]:
        """Yield the terms of the regressions of one column on a few others that fit closely."""
        rows = sample_of(np.flatnonzero(self.known[at]))
        if len(rows) < FEWEST_ROWS or self.columns[at].distinct < FEWEST_VALUES:
            return
        values, known = self.values[:, rows], self.known[:, rows]
        if not (pool := _forward_selection(values, known, at)):
            return
        simple = _POWERS if self.is_product else np.array([0.0, 1.0])
        for coefficients in _sparse_fits(values[[at, *pool]][:, known[pool].all(axis=0)]):
            terms = {at: -1.0}
            for place, coefficient in coefficients.items():
                if power := simple[np.abs(simple - abs(coefficient)).argmin()]:
                    terms[pool[place]] = float(np.copysign(power, coefficient))
            if len(terms) > 1:
                yield terms

    def _identity(self, terms: Terms) -> _Identity | None:
        places = list(terms)
        rows = np.flatnonzero(self.known[places].all(axis=0))
        if len(rows) < FEWEST_ROWS or len(terms) < 2:
            return None
        parts = self.values[places][:, rows] * np.array(list(terms.values()))[:, None]
        total = parts.sum(axis=0)
        constant = quantile(total, 0.5)
        return _Identity(terms, rows, total - constant, constant, max(map(spread, parts)))

    def _improved(self, terms: Terms) -> _Identity | None:
        """Return the identity with the factors that it lacks, and without those that do nothing.

        A correction that is 1 in most rows is lost with the worst rows of a regression.
        """
        identity = self._identity(terms)
        if identity is None or spread(identity.errors) > 2 * _LOOSEST * identity.widest:
            return None
        within = sample_of(np.arange(len(identity.rows)))
        values, errors = self.values[:, identity.rows[within]], identity.errors[within]
        cap, terms = _LOOSEST * identity.widest, dict(terms)
        for _ in range(_MOST_PARTS):
            changes = [(at, -power) for at, power in terms.items()]
            if len(terms) <= _MOST_PARTS:
                others = np.flatnonzero(np.isnan(values).mean(axis=1) < 1 - HOLDS_IN).tolist()
                changes += [(at, sign) for at in others if at not in terms for sign in (1.0, -1.0)]
            places, powers = (list(part) for part in zip(*changes, strict=True))
            trials = errors + values[places] * np.array(powers)[:, None]
            trials -= np.sort(trials, axis=1)[:, [len(errors) // 2]]
            # A term is added only for a clear gain, and removed unless that is a clear loss.
            handicaps = [1 / 1.1 if at in terms else 1.3 for at in places]
            misfits = np.fmin(np.abs(trials), cap).mean(axis=1) * handicaps
            best = int(misfits.argmin())
            if misfits[best] >= np.fmin(np.abs(errors), cap).mean():
                break
            if not terms.pop(places[best], None):
                terms[places[best]] = powers[best]
            errors = trials[best]
        return identity if terms == identity.terms else self._identity(terms)

    def _holds(self, identity: _Identity) -> bool:
        if not self.is_product and len(identity.terms) < 3:
            return False  # one column plus a constant is a curve
        allowed = self._rounding(identity) + self._slack(identity)
        agrees = np.abs(identity.errors) <= np.minimum(allowed, _LOOSEST * identity.widest)
        if agrees.mean() < HOLDS_IN or self._is_approximation(identity, agrees):
            return False
        # Copies of a few cases, or columns that are mostly one value, agree with no relation.
        values = self.values[list(identity.terms)][:, sample_of(identity.rows[agrees])]
        cases = len(set(map(tuple, values.T.tolist())))
        varied = sum(len(set(row)) >= FEWEST_VALUES for row in values.tolist())
        if len(values) == 2:
            return cases >= FEWEST_FOR_A_PAIR and varied == 2
        return cases >= FEWEST_ROWS + 2 * (len(values) - 3) and varied > 0

    def _is_approximation(self, identity: _Identity, agrees: np.ndarray) -> bool:
        """Return whether a fitted constant leaves errors that rise or fall with one of the terms.

        A charge in proportion to (depth - 1) is within rounding of a multiple of the depth, if that
        is in whole metres. But every short hole then errs one way, and every long hole the other.
        """
        if not self._has_constant(identity) or spread(identity.errors) < 1e-4 * identity.widest:
            return False
        terms = self.values[list(identity.terms)][:, identity.rows]
        rows = pd.DataFrame(np.vstack([identity.errors, terms]).T[agrees])
        return bool(rows.corr("spearman").iloc[0, 1:].abs().max() > _SYSTEMATIC)

    def _has_constant(self, identity: _Identity) -> bool:
        """Return whether the constant is more than comes of cutting digits off."""
        cut_off = 2 * quantile(self._rounding(identity), 0.5)
        return not abs(identity.constant) <= cut_off <= 2 * _SLACK

    def _slack(self, identity: _Identity) -> float:
        return _SLACK * (min(1.0, 2 * identity.widest) if self.is_product else identity.widest)

    def _rounding(self, identity: _Identity) -> np.ndarray:
        """Return the greatest error that rounding can cause in each row."""
        total = np.zeros(len(identity.rows))
        for at, power in identity.terms.items():
            column = self.columns[at]
            steps = column.steps / column.values if self.is_product else column.steps
            total += abs(power) * steps[identity.rows] / 2
        return total

    def _solved(self, identity: _Identity, at: int, wrong: tuple[int, ...]) -> SolvedRelation:
        column, own = self.columns[at], identity.terms[at]
        powers = {
            part: -power / own for part, power in sorted(identity.terms.items()) if part != at
        }
        parts = [(self.columns[part], power) for part, power in powers.items()]
        total = np.array(list(powers.values())) @ self.values[list(powers)]
        constant = identity.constant / own if self._has_constant(identity) else 0.0
        doubt = max(spread(identity.errors) / 2, 1e-7 * identity.widest) / abs(own)
        if self.is_product:
            constant = shortest(np.exp(constant), doubt * np.exp(constant))
            text, computed = _product_text(constant, parts), constant * np.exp(total)
        else:
            constant = shortest(constant, doubt)
            text, computed = _sum_text(constant, parts), constant + total
        # An index varies more than its parts, and is seldom divided by several of them.
        width = spread(self.values[at, identity.rows] * own) / identity.widest
        divisors = sum(power < 0 for power in powers.values())
        # The constant of a change of unit is longer than the formula gives it.
        fitted = identity.constant / own + total
        results = (computed, np.exp(fitted) if self.is_product else fitted)
        plausibility = max(map(column.looks_computed, results)) + width - max(divisors - 1, 0)
        has_constant = len(parts) > 1 and constant not in (0, 1, 100)
        if has_constant and divisors:
            plausibility -= 0.5  # a ratio seldom has a constant
        names = tuple(part.name for part, _ in parts)
        plausibility += any(column.name.startswith(name) for name in names)  # as CSR7.5 of CSR
        signs = tuple(1 if power > 0 else -1 for _, power in parts)
        is_fitted = self.is_product and has_constant
        relation = Relation(column.name, names, text, wrong, signs, self.is_product, is_fitted)
        return SolvedRelation(relation, plausibility)


def _eliminations(one: Terms, other: Terms) -> Iterator[Terms]:
    """Yield the shorter identities that follow from these two when a column of both cancels."""
    for shared in sorted(one.keys() & other.keys()):
        factor = one[shared] / other[shared]
        powers = {at: one.get(at, 0) - factor * other.get(at, 0) for at in one | other}
        terms = {at: power for at, power in powers.items() if abs(power) > 1e-6}
        if 1 < len(terms) < max(len(one), len(other)):
            usual = abs(mode(terms.values()))
            yield {at: power / usual for at, power in terms.items()}


def _is_simple(terms: Terms) -> bool:
    """Return whether the powers are those of a definition, and not of a close approximation."""
    sizes = [round(abs(power), 6) for power in terms.values()]
    odd = [size / mode(sizes) for size in sizes if size != mode(sizes)]
    # One column's power of another is a curve, which has a stricter test.
    return not odd or (len(terms) > 2 and odd == [2]) or (len(terms) == 3 and len(odd) == 1)


def _key(terms: Terms) -> _Key:
    """Return a key that is equal for terms that differ only in their order or a common factor."""
    first = terms[min(terms)]
    return tuple((at, round(power / first, 6)) for at, power in sorted(terms.items()))


def _forward_selection(values: np.ndarray, known: np.ndarray, at: int) -> list[int]:
    """Return the columns that together explain column `at` best and leave enough whole rows."""
    means = np.where(known, values, 0).sum(axis=1) / known.sum(axis=1)
    rest = np.where(known, values - means[:, None], 0)
    gram = rest @ rest.T
    floor = 1e-9 * gram.diagonal()
    pool: list[int] = []
    whole = known[at]
    while len(pool) < _POOL:
        usable = (gram.diagonal() > floor) & ((known & whole).sum(axis=1) >= 3 * len(pool) + 9)
        usable[at] = False
        if not usable.any() or gram[at, at] <= floor[at]:
            break
        best = int(np.where(usable, gram[at] ** 2 / gram.diagonal(), -1).argmax())
        gram = gram - np.outer(gram[best], gram[best]) / gram[best, best]
        pool.append(best)
        whole = whole & known[best]
    return pool


def _sparse_fits(block: np.ndarray) -> Iterator[dict[int, float]]:
    """Yield the coefficients of ever fewer other lines of `block` that still give its first line.

    This is least trimmed squares, followed by backward elimination.
    """
    scales = block.std(axis=1)
    scales[scales == 0] = 1
    block = block / scales[:, None]
    kept = np.arange(block.shape[1])
    for round_ in range(6):
        centred = block - block[:, kept].mean(axis=1, keepdims=True)
        gram = centred[:, kept] @ centred[:, kept].T / len(kept)
        inverse = np.linalg.inv(gram[1:, 1:] + 1e-10 * np.eye(len(gram) - 1))
        slopes = inverse @ gram[0, 1:]
        errors = np.abs(centred[0] - slopes @ centred[1:])
        kept = np.argsort(errors)[: int(np.ceil(_KEPT * len(errors)))]
        error = float(np.mean(errors[kept] ** 2))
        if round_ >= 2 and error > _LOOSEST**2:
            return
    places = list(range(len(slopes)))
    while places and error < _LOOSEST**2:
        costs = slopes[places] ** 2 / inverse.diagonal()[places]
        if costs.min() > error / 2 + 1e-8 and len(places) <= _MOST_PARTS:
            yield {place: slopes[place] * scales[0] / scales[place + 1] for place in places}
        error += costs.min()
        gone = places.pop(int(costs.argmin()))
        share = inverse[gone] / inverse[gone, gone]
        slopes, inverse = slopes - share * slopes[gone], inverse - np.outer(share, inverse[gone])


def _product_text(constant: float, parts: list[tuple[NumberColumn, float]]) -> str:
    above = [_power_text(part, power) for part, power in parts if power > 0]
    below = [_power_text(part, -power) for part, power in parts if power < 0]
    if constant != 1 or not above:
        above.insert(0, f"{constant:.9g}")
    return " / ".join([" * ".join(above), *below])


def _power_text(part: NumberColumn, power: float) -> str:
    name, exponent = part.in_formula, Fraction(power).limit_denominator(9)
    if exponent == Fraction(1, 2):
        return f"sqrt({name})"
    if exponent.denominator > 1:
        return f"{name}^({exponent})"
    return name if exponent == 1 else f"{name}^{exponent}"


def _sum_text(constant: float, parts: list[tuple[NumberColumn, float]]) -> str:
    terms = [(sign, part.in_formula) for part, sign in parts]
    if constant:
        terms.append((constant, f"{abs(constant):.9g}"))
    added = " + ".join(text for sign, text in terms if sign > 0)
    return " - ".join([added, *(text for sign, text in terms if sign < 0)]).strip()
