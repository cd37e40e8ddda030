"""Answers a reader's three questions: can I trust this, how wrong can it be, what should I do?

The answers concern the default model, since that is the one which `predict` and `solve` use.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from geoml_cli.config.per_model import decision_of
from geoml_cli.evaluation.conformal import DEFAULT_CONFIDENCE
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.evaluation.summary import Pair
from geoml_cli.messages import Message
from geoml_cli.report.labels import metric_name, percent
from geoml_cli.report.results import FEWEST_TO_JUDGE, NARROWER, RunResults
from geoml_cli.runs import text

# Kinds of finding about the table that can inflate the test scores.
FLATTERING = (
    *("leak", "prediction", "running_sum", "target_version", "id"),
    *("oversampled", "blended_grades", "shared_cases", "series"),
)
PERCENTAGES = ("accuracy", "balanced_accuracy", "under_predicted", "over_predicted")
IN_TARGETS_UNIT = ("rmse", "mae", "max_abs_error")
# These methods test the rows that the user chose, whatever their sites.
FIXED_TESTS = ("last", "column", "file")
# The verdicts under which the model is worth using.
USABLE = (
    *("yes", "with_warnings", "probably"),
    *("misses_hazard", "hazard_untested", "too_narrow", "no_bounds"),
)


class Answer(NamedTuple):
    """A question, its answer in one sentence, and the sentences that support it."""

    question: str
    lead: str
    details: list[str]


class Lead(NamedTuple):
    """A model's score beside that of a guess which ignores the features."""

    metric: str
    score: float
    guess: float
    # Whether the 95% interval of the difference leaves out zero.
    beyond_luck: bool
    # Whether it is within noise all the same, once every pair of models is allowed for.
    is_marginal: bool = False

    @property
    def is_ahead(self) -> bool:
        return METRICS[self.metric].sign * (self.score - self.guess) > 0


class Verdict:
    """What a run's test rows say of the model `name`, or else of its default model."""

    def __init__(self, results: RunResults, name: str | None = None) -> None:
        self.results, self.metrics = results, results.metrics
        self.name = name or self.metrics["default_model"]
        self.model, self.split = results.models[self.name], self.metrics["split"]
        self.label = results.labels.model(self.name)

    def answers(self) -> list[Answer]:
        """Return the three answers."""
        errors = list(self._class_errors() if self.results.classes else self._value_errors())
        errors += self._worst_site()
        action, *more = self._actions()
        return [
            Answer(Message("verdict.trust"), Message(f"verdict.is_{self.kind}"), self._evidence()),
            Answer(Message("verdict.errors"), errors[0], errors[1:]),
            Answer(Message("verdict.action"), action, more),
        ]

    @cached_property
    def kind(self) -> str:
        """The gravest doubt about the model, or `yes` if there is none."""
        lead, recall = self.lead, self._hazard_recall
        doubts = {
            "synthetic": self.metrics["synthetic"],
            "only_a_guess": self.results.is_baseline(self.name),
            "flattered": self._has_finding(*FLATTERING),
            "few_tests": self.split["test_rows"] < FEWEST_TO_JUDGE or lead is None,
            "no_better": lead and not lead.is_ahead,
            "unproven": lead and not lead.beyond_luck,
            "gate_missed": not all(gate["passed"] for gate in self.metrics["gates"]),
            "misses_hazard": recall is not None and recall < 0.5,
            "hazard_untested": self._hazard is not None and recall is None,
            "too_narrow": any(text.short_coverage(self.metrics, self.name)),
            "no_bounds": not self.model["sets"],
            "probably": lead and lead.is_marginal,
            "with_warnings": text.warnings(self.results.run),
        }
        return next((kind for kind, applies in doubts.items() if applies), "yes")

    @property
    def is_usable(self) -> bool:
        return self.kind in USABLE

    def _has_finding(self, *kinds: str) -> bool:
        return any(f["serious"] and f["kind"] in kinds for f in self.results.data["findings"])

    @cached_property
    def lead(self) -> Lead | None:
        """The model's score beside the baseline's, or else beside the best constant answer's."""
        metric, scores = self.metrics["comparison"]["metric"], self.model["test"]
        baseline = self.results.baseline
        # A rule that guards against the hazard gives up plain accuracy on purpose.
        if self._has_rule and metric == "accuracy":
            metric, baseline = "balanced_accuracy", None
        if baseline:
            score, guess = scores.get(metric), self.results.models[baseline]["test"].get(metric)
            if score is None or guess is None or not (pair := self._pair_with(baseline)):
                return None
            low, high = pair["interval"] or (0, 0)
            return Lead(metric, score, guess, low * high > 0, pair["within_noise"])
        shares = self._tested["actual"].value_counts(normalize=True)
        if not self.results.classes:
            metric, guess = "r2", 0.0
        elif metric == "balanced_accuracy":
            guess = 1 / len(shares)
        else:
            metric, guess = "accuracy", float(shares.max())
        if (score := scores.get(metric)) is None:
            return None
        interval = self.model["intervals"].get(metric)
        return Lead(metric, score, guess, bool(interval and interval[0] > guess))

    def skill_warnings(self) -> list[Message]:
        """Warn whoever designs by this model, unless it clearly beat a guess."""
        if self.lead is None:
            return []
        if not self.lead.is_ahead:
            return [Message("note.no_better")]
        # A design rests on the chances, which can be clearly better where the grades are not.
        auc = self.model["intervals"].get("auc_macro")
        is_proven = self.lead.beyond_luck or (auc and auc[0] > 0.5)
        return [] if is_proven else [Message("note.unproven")]

    @property
    def _has_rule(self) -> bool:
        """Whether costs or a least recall decide the model's grades."""
        decision = decision_of(self.results.config, self.name)
        return bool(decision.min_recall or decision.costs)

    def _pair_with(self, other: str) -> Pair | None:
        pairs = self.metrics["comparison"]["pairs"]
        return next((p for p in pairs if {p["better"], p["worse"]} == {self.name, other}), None)

    @cached_property
    def _tested(self) -> Any:
        """The model's test predictions in every repeat."""
        frame = self.results.all_predictions
        return frame[(frame["model"] == self.name) & (frame["role"] == "test")]

    @cached_property
    def _hazard(self) -> str | None:
        """The most severe grade, or else the rarest class if it is rare."""
        if self.results.data["ordered"]:
            return self.results.classes[-1]
        if self.metrics["comparison"]["metric"] != "balanced_accuracy":
            return None
        counts = self.results.data["class_counts"]
        return min(counts, key=counts.__getitem__)

    @property
    def _hazard_recall(self) -> float | None:
        hazard = self._hazard
        return None if hazard is None else self.model["test"]["per_class"][hazard]["recall"]

    def _evidence(self) -> list[str]:
        """Say how the model was tested, and how it compares with a guess."""
        lines: list[str] = []
        if lead := self.lead:
            # Two digits, unless they would hide the difference.
            for digits in (2, 3, 4):
                score = self._score(lead.metric, lead.score, digits)
                guess = self._score(lead.metric, lead.guess, digits)
                if score != guess:
                    break
            named = {"model": self.label, "metric": metric_name(lead.metric)}
            rows = self.split["test_rows"]
            lines.append(Message("verdict.scored", rows=rows, score=score, guess=guess, **named))
            if lead.is_ahead and lead.beyond_luck and self.kind != "few_tests":
                code = "verdict.marginal" if lead.is_marginal else "verdict.beyond_luck"
                lines.append(Message(code))
            elif lead.is_ahead and not lead.beyond_luck:
                lines.append(self._luck())
        if self.split["method"] in FIXED_TESTS:
            return [*lines, Message("verdict.fixed_tests")]
        scope = text.site_scope(self.results.run, self.results.labels.column)
        return [*lines, scope or Message("verdict.no_sites")]

    def _luck(self) -> Message:
        """Say that a lead could be luck, and give the number of sites if they are few."""
        if self.results.data["group"] and self.split["blocks"] < FEWEST_TO_JUDGE:
            return Message("verdict.maybe_luck", blocks=self.split["blocks"])
        return Message("verdict.could_be_luck")

    def _score(self, metric: str, value: float, digits: int) -> str:
        if metric in PERCENTAGES:
            return f"{value:.{digits - 2}%}"
        if metric in IN_TARGETS_UNIT:
            return self._amount(value, digits)
        return text.number(float(value), digits) if value else "0"

    def _amount(self, value: float, digits: int = 2) -> str:
        """Round a quantity of the target, and add its unit."""
        unit = self.results.unit(self.results.data["target"])
        return f"{text.number(float(value), digits) if value else 0} {unit}".strip()

    def _value_errors(self) -> Iterator[str]:
        actual, predicted = self._tested["actual"].to_numpy(), self._tested["predicted"].to_numpy()
        sizes = np.abs(predicted - actual)
        if self.split["test_rows"] < FEWEST_TO_JUDGE:
            yield Message("verdict.mean_error", mean=self._amount(sizes.mean()))
        else:
            half, most = map(self._amount, np.quantile(sizes, [0.5, 0.9]))
            yield Message("verdict.usual_errors", half=half, most=most)
        worst = sizes.argmax()
        pair = {"predicted": predicted[worst], "actual": actual[worst]}
        yield Message("verdict.worst_error", **{k: self._amount(v, 3) for k, v in pair.items()})
        if sets := self.model["sets"]:
            held = {"confidence": sets["confidence"], "coverage": sets["coverage"]}
            yield Message("verdict.intervals", width=self._amount(sets["mean_size"]), **held)
        else:
            yield Message("verdict.no_intervals")

    def _class_errors(self) -> Iterator[str]:
        scores = self.model["test"]
        wrong = 1 - scores["accuracy"]
        if not wrong:
            yield Message("verdict.none_wrong")
        elif (milder := scores.get("under_predicted")) is not None:
            yield Message("verdict.wrong_grades", wrong=percent(wrong), milder=percent(milder))
        else:
            yield Message("verdict.wrong_classes", wrong=percent(wrong))
        if self._hazard is not None:
            yield self._missed(self._hazard)
        if sets := self.model["sets"]:
            held = {"confidence": sets["confidence"], "coverage": sets["coverage"]}
            count = len(self.results.classes)
            yield Message("verdict.sets", size=sets["mean_size"], count=count, **held)

    def _missed(self, hazard: str) -> Message:
        kind = Message("results.most_severe" if self.results.data["ordered"] else "results.rarest")
        named = {"grade": self.results.outcome(hazard), "kind": kind}
        if (recall := self._hazard_recall) is None:
            return Message("results.hazard_untested", **named)
        cases = self.results.tested_counts[self.results.classes.index(hazard)]
        return Message("verdict.missed", share=percent(1 - recall), cases=cases, **named)

    def _worst_site(self) -> Iterator[str]:
        """Name the site with the most misses, of those where coverage clearly fell short."""
        if short := self.results.short_sites:
            site = max(short, key=lambda name: short[name]["rows"] * (1 - short[name]["coverage"]))
            yield Message("verdict.worst_site", site=site, **short[site])

    def _actions(self) -> Iterator[str]:
        """Yield what to do, the most pressing first."""
        if self.kind in ("synthetic", "only_a_guess", "flattered", "gate_missed"):
            yield Message(f"verdict.mend_{self.kind}")
            if self.kind == "synthetic":
                yield Message("verdict.own_table")
            return
        sets = self.model["sets"]
        if not self.is_usable or not sets or self.kind == "hazard_untested":
            yield Message("verdict.keep_own_method")
            yield self._more_evidence()
        elif not self.results.classes:
            yield Message("verdict.use_interval")
            yield Message("verdict.how_interval")
        elif self.model["probabilities"]:
            # The chances then reflect which cases were compiled.
            is_compiled = self._has_finding("one_outcome_sites")
            yield Message("verdict.rank_by_chances" if is_compiled else "verdict.use_chances")
            yield Message("verdict.how_chances")
        else:
            ordered = self.results.data["ordered"]
            yield Message("verdict.use_worst_grade" if ordered else "verdict.use_set")
            yield Message("verdict.how_set")
        if self.kind == "too_narrow":
            yield Message("verdict.widen")
        if self.kind == "misses_hazard" and self.results.data["ordered"] and not self._has_rule:
            yield Message("verdict.find_more")
        best = self.metrics["comparison"]["best"]
        pair = self._pair_with(best)
        if pair and not pair["within_noise"] and not self.results.is_baseline(best):
            yield Message("verdict.better_model", model=self.results.labels.model(best))
        yield self._at_own_site()

    def _more_evidence(self) -> Message:
        """Name the likeliest way to a model that can be judged."""
        if self.kind == "no_bounds" and "test.coverage" not in self.model["undefined"]:
            # No reason is stored, so the run is from before coverage was tested.
            return Message("verdict.rerun")
        if self.split["test_rows"] < self.metrics["rows"] / 2 and self.kind != "no_better":
            return Message("verdict.test_every_row")
        if self.kind == "no_better":
            return Message("verdict.add_features")
        return Message("verdict.add_sites" if self.results.data["group"] else "verdict.add_cases")

    def _at_own_site(self) -> Message:
        """Say how to learn what the model is worth at the reader's site."""
        if self.results.gains:
            gain, ratio = self.results.typical_gain
            if ratio <= NARROWER:
                shown = {"count": gain["local_cases"], "confidence": DEFAULT_CONFIDENCE}
                return Message("verdict.measure_locally", ratio=ratio, **shown)
        if self.results.data["group"] or self.split["method"] in FIXED_TESTS:
            return Message("verdict.verify")
        return Message("verdict.name_sites")
