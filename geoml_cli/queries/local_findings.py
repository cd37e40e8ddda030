"""What local cases showed, as a record and in words, and which rows they do not speak for."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binom

from geoml_cli.evaluation.predictive import LocalFindings
from geoml_cli.evaluation.site_grades import has_mixed_sites
from geoml_cli.messages import Message
from geoml_cli.queries.hazard import chance_of, hazard_name
from geoml_cli.queries.stored_model import LocalCases, StoredModel
from geoml_cli.runs.design_record import LocalRecord
from geoml_cli.text import listing, number

# An offset below this share of the interval's width, before and after, is not worth naming.
SMALL_OFFSET = 0.1
# A width or a chance within this factor of the old one is "about" the same.
SMALL_CHANGE = 1.05
# A site whose median lies in so small a tail of all cases suggests a slip of unit. For single
# cases, the tail is divided among them.
RARE_SITE = 0.005
# Local cases contradict the chances if so many of a grade would occur this seldom. For the
# hazard of a design, less evidence is enough: as much as `verify` needs.
SURPRISE, SURPRISE_OF_HAZARD = 0.01, 0.05
# An input is unlike the local cases' if over this share of the training cases lie between them.
UNLIKE_SHARE = 0.5


def local_record(model: StoredModel) -> LocalRecord | None:
    """Return what the model's local cases showed, if it has any."""
    if not (local := model.local):
        return None
    record: LocalRecord = {
        "site": local.site,
        "cases": len(local.actual),
        "from_table": len(local.positions),
        "sentence": "",
        "warnings": list(_warnings(model, local)),
    }
    if model.table.classes:
        shift = model.shift.mean if model.shift else 0.0
        return record | {"sentence": _of_grades(model, local), "shift": shift}
    found = model.distribution.local
    assert found is not None
    return record | {
        "sentence": _of_values(model, local, found),
        "offset": found.offset,
        "share": found.share,
        "width_ratio": found.width_ratio,
        "contradicts_trend": found.contradicts_trend,
        "assumes_sites": found.assumes_sites,
    }


def _subject(local: LocalCases) -> Message:
    """Name the cases, and say how many of them the table held already."""
    count, from_table = len(local.actual), len(local.positions)
    if from_table == count and local.site:
        return Message(f"local.table_case{_plural(local)}", count=count, site=local.site)
    if from_table:
        return Message(f"local.mixed_case{_plural(local)}", count=count, from_table=from_table)
    return Message(f"local.own_case{_plural(local)}", count=count)


def _plural(local: LocalCases) -> str:
    return "s" if len(local.actual) > 1 else ""


def _of_values(model: StoredModel, local: LocalCases, found: LocalFindings) -> Message:
    middle = np.median(model.predict(local.X)[0].predicted)
    narrower = np.ptp(model.distribution.interval(middle, 0.9)) / max(found.width_ratio, 1)
    if abs(found.offset) < SMALL_OFFSET * narrower:
        place = Message("local.on_trend")
    else:
        unit = model.data.units.get(model.table.target, "")
        size = f"{number(abs(found.offset), 2)} {unit}".strip()
        # A share of a negative quantity would leave "above" in doubt.
        if found.share is not None and middle > 0:
            size = f"{abs(found.share):.0%}"
        place = Message("local.above" if found.offset > 0 else "local.below", size=size)
    if found.width_ratio < 1 / SMALL_CHANGE:
        width = Message("local.narrower", ratio=max(found.width_ratio, 0.01))
    elif found.width_ratio > SMALL_CHANGE:
        width = Message("local.wider", ratio=found.width_ratio)
    else:
        width = Message("local.as_wide")
    return Message(
        f"local.learned_from_case{_plural(local)}", cases=_subject(local), place=place, width=width
    )


def _of_grades(model: StoredModel, local: LocalCases) -> Message:
    cases, table = _subject(local), model.table
    if not model.shift:
        return Message("local.unchanged", cases=cases, reason=_why_unchanged(model))
    before, worst = model.unshifted_chances(local.X), [len(table.classes) - 1]
    old, new = (chance_of(worst, chances).mean() for chances in (before, model.shift(before)))
    return Message("local.shifted", cases=cases, grade=hazard_name(table, worst), old=old, new=new)


def _why_unchanged(model: StoredModel) -> Message:
    if model.chances is None:
        return Message("local.without_chances")
    if model.table.groups is None:
        return Message("local.without_sites")
    if not model.chances.cumulative:
        return Message("local.without_order")
    if not has_mixed_sites(model.held_out):
        return Message("local.without_mixed_sites")
    return Message("local.without_gain")


def surprising_grade(model: StoredModel, hazard: list[int] | None = None) -> Message | None:
    """Name a grade that the local cases have clearly more often than its chances say, if any.

    Of classes without an order, only a `hazard` that is given counts.
    """
    if not model.local or not model.chances:
        return None
    chances, actual = _own_chances(model, model.local), model.local.actual
    events = [hazard] if hazard and not model.chances.cumulative else model.chances.events
    for grades in reversed(events):
        count, chance = int(np.isin(actual, grades).sum()), chance_of(grades, chances).mean()
        level = SURPRISE_OF_HAZARD if grades == hazard else SURPRISE
        # Unequal chances give a narrower spread than the binomial's, so this errs towards silence.
        if binom.sf(count - 1, len(actual), min(chance, 1)) < level:
            about = {"count": count, "cases": len(actual), "expected": chance * len(actual)}
            return Message("local.surprising", grade=hazard_name(model.table, grades), **about)
    return None


def _own_chances(model: StoredModel, local: LocalCases) -> np.ndarray:
    chances = model.unshifted_chances(local.X)
    return model.shift(chances) if model.shift else chances


def against_design(model: StoredModel, hazard: list[int], risk: float) -> Iterator[Message]:
    """Warn of local cases that had the hazard, although a design at this risk would allow them."""
    if not (local := model.local) or not model.chances or not hazard:
        return
    if surprise := surprising_grade(model, hazard):
        yield surprise
        return
    is_allowed = chance_of(hazard, _own_chances(model, local)) <= risk
    if count := int(np.isin(local.actual[is_allowed], hazard).sum()):
        about = {"count": count, "allowed": int(is_allowed.sum())}
        yield Message("local.failed_within", grade=hazard_name(model.table, hazard), **about)


def _warnings(model: StoredModel, local: LocalCases) -> Iterator[str]:
    yield from local.notes
    if surprise := surprising_grade(model):
        yield surprise
    if model.table.classes or not (found := model.distribution.local):
        return
    if found.contradicts_trend:
        yield Message("local.contradicts", target=model.table.target)
    if found.assumes_sites:
        yield Message("local.assumes_sites")
    anywhere = model.distribution.past.distribution()
    places = anywhere.cdf(model.predict(local.X)[0].predicted, local.actual)
    if not RARE_SITE < np.median(places) < 1 - RARE_SITE:
        yield Message("local.rare_site", target=model.table.target)
    elif (is_rare := np.minimum(places, 1 - places) < RARE_SITE / len(places)).any():
        values = listing((f"{value:g}" for value in local.actual[is_rare]), 6)
        yield Message("local.rare_cases", target=model.table.target, values=values)


def like_range(own: np.ndarray, past: np.ndarray) -> tuple[float, float]:
    """Widen the range of the site's `own` values by `UNLIKE_SHARE` of the `past` at each end."""
    past = np.sort(past[~np.isnan(past)])
    most = int(UNLIKE_SHARE * len(past))
    lower, higher = past[past < np.fmin.reduce(own)][::-1], past[past > np.fmax.reduce(own)]
    return (
        lower[most] if len(lower) > most else -np.inf,
        higher[most] if len(higher) > most else np.inf,
    )


def unlike_local_cases(model: StoredModel, X: np.ndarray) -> list[str]:
    """Say for each row how it is unlike the local cases that correct its answer, or give ""."""
    if not model.local or (model.table.classes and not model.shift):
        return [""] * len(X)
    unlike = np.zeros(X.shape, bool)
    for at in np.flatnonzero(model.used):
        own, values = model.local.X[:, at], X[:, at]
        if model.applicability.numeric[at]:
            low, high = like_range(own, model.cases[:, at])
            unlike[:, at] = (values < low) | (values > high)
        else:
            unlike[:, at] = ~np.isin(values, own) & ~np.isnan(values)
    features = np.array(model.table.features)
    texts = [Message("local.unlike", names=features[row]) if row.any() else "" for row in unlike]
    if model.table.classes:
        return texts
    is_far = model.distribution.is_far(model.predict(X)[0].predicted)
    beyond = Message("local.beyond")
    return [text or (beyond if far else "") for text, far in zip(texts, is_far, strict=True)]
