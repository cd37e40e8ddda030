"""The paired test agrees with a run's own, and takes no evidence from seeds."""

import numpy as np
import pytest

import geoml_cli as geoml
from geoml_cli.comparison import paired
from geoml_cli.evaluation.metrics import METRICS
from geoml_cli.evaluation.outcomes import Outcomes
from tests.support import graded, measured

MODELS = {kind: {"type": kind} for kind in ("baseline", "linear", "knn")}
ROWS = np.arange(30)
CLASSES = {"frame": graded(60, classes=["-a", "=b", "None"]), "metric": "auc_macro"}


@pytest.mark.parametrize(
    "keys",
    [
        # With over 100 test rows, the split's own seed deals them into the jackknife's parts.
        {"split": {"method": "shuffle", "test_size": 0.6, "seed": 7}, "frame": measured(200)},
        {"split": {"method": "shuffle", "repeats": 3}},
        {"split": {"method": "kfold", "folds": 3, "repeats": 2}} | CLASSES,
    ],
)
def test_one_run_gives_its_own_comparison(study, tmp_path, keys):
    run = geoml.open_run(out=study(tmp_path / "runs", models=MODELS, **keys))
    own = run.pairs[run.pairs["better"] == run.metrics["comparison"]["best"]]
    found, numbers = geoml.compare(run).pairs, ["difference", "low", "high", "p_value"]
    assert found["model"].tolist() == own["worse"].tolist()
    assert found[numbers].to_numpy() == pytest.approx(own[numbers].to_numpy())


def line(errors, seeds=1):
    return {0: [paired.Tested(ROWS, Outcomes.single(np.zeros(30), errors, None))] * seeds}


def against_best(*lines):
    return paired.against_best(METRICS["mae"], lines, ROWS, 1, 0)


def test_more_seeds_on_the_same_rows_narrow_nothing():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    (once,), (often,) = (against_best(line(a), line(b, seeds)) for seeds in (1, 30))
    assert often == pytest.approx(once) and often.within_noise


def test_a_lead_within_the_luck_of_the_searches_is_noise():
    errors = np.linspace(1, 2, 30)
    steady, lucky = line(errors + 0.1), {0: line(errors - 0.5)[0] + line(errors + 0.5)[0]}
    assert not against_best(line(errors), steady)[0].within_noise
    assert against_best(lucky, steady)[0].within_noise


def test_many_lines_are_adjusted_for_every_pair_although_few_are_computed(monkeypatch):
    errors = np.random.default_rng(0).normal(size=(4, 30)) * [[1], [3], [3], [3]]
    lines = list(map(line, errors))
    alone = min(against_best(lines[0], other)[0].p_value for other in lines[1:])
    monkeypatch.setattr(paired, "MOST_FOR_ALL", 2)
    assert min(pair.p_value for pair in against_best(*lines)) == pytest.approx(6 * alone)
