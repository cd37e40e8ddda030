"""The three answers at the top of the report are true of the run at hand."""

from copy import deepcopy

import numpy as np
import pytest

from geoml_cli.report.results import RunResults
from geoml_cli.report.verdict import Verdict
from geoml_cli.runs.migrate import open_folder
from tests.support import ROOT, measured, noise, predictions

KFOLD = {"method": "kfold", "folds": 3, "repeats": 1}
LINEAR = {"m": {"type": "linear"}}
WITH_GUESS = LINEAR | {"guess": {"type": "baseline"}}


def verdict_of(folder):
    return Verdict(RunResults(open_folder(folder)))


def said(verdict):
    """The arguments of each sentence, by its code."""
    lines = [line for answer in verdict.answers() for line in (answer.lead, *answer.details)]
    return {line.code.removeprefix("verdict."): line.arguments for line in lines}


@pytest.mark.parametrize("models", [LINEAR, WITH_GUESS])
def test_a_sound_model_is_trusted_and_its_errors_are_those_of_its_test_rows(run_study, models):
    run = run_study(measured(90, noise=0.5), models, split=KFOLD)
    found, rows = said(verdict_of(run)), predictions(run, "m", "test")
    assert {"is_yes", "beyond_luck", "no_sites", "use_interval", "name_sites"} <= set(found)
    sizes = (rows.predicted - rows.actual).abs()
    assert float(found["usual_errors"]["half"]) == pytest.approx(sizes.median(), rel=0.05)
    assert float(found["usual_errors"]["most"]) == pytest.approx(sizes.quantile(0.9), rel=0.05)
    worst = rows.actual[sizes.idxmax()]
    assert float(found["worst_error"]["actual"]) == pytest.approx(worst, rel=0.005)


@pytest.mark.parametrize("models", [LINEAR, WITH_GUESS])
def test_a_model_of_noise_is_not_trusted(run_study, models):
    verdict = verdict_of(run_study(noise(90, 3), models, split=KFOLD))
    assert verdict.kind in ("no_better", "unproven")
    assert "keep_own_method" in said(verdict) and "beyond_luck" not in said(verdict)


@pytest.mark.parametrize(
    ("models", "keys", "kind", "action"),
    [
        (LINEAR, {"data": {"synthetic": True}}, "synthetic", "mend_synthetic"),
        ({"m": {"type": "baseline"}}, {}, "only_a_guess", "mend_only_a_guess"),
        (LINEAR, {"split": {"method": "last", "test_size": 3}}, "few_tests", "test_every_row"),
    ],
)
def test_a_good_score_does_not_outweigh_a_weak_test(run_study, models, keys, kind, action):
    verdict = verdict_of(run_study(measured(60, noise=0.5), models, **keys))
    assert (verdict.kind, verdict.is_usable) == (kind, False)
    assert action in said(verdict)


def test_a_leak_withholds_trust(run_study):
    frame = measured(60).assign(c=lambda rows: 2 * rows.y)
    found = said(verdict_of(run_study(frame, WITH_GUESS, split=KFOLD)))
    assert {"is_flattered", "mend_flattered"} <= set(found) and "use_interval" not in found


def test_grades_are_judged_by_the_hazard_the_gates_and_the_coverage(run_study):
    grades = ["safe", "burst"]
    frame = measured(120, noise=0.3)
    high = frame.y + np.random.default_rng(0).normal(0, 0.4 * frame.y.std(), 120) > frame.y.median()
    frame = frame.assign(y=np.where(high, "burst", "safe"))
    run = run_study(frame, WITH_GUESS, {"classes": grades}, split=KFOLD)
    rows, sound = predictions(run, "m", "test"), verdict_of(run)
    bursts = rows[rows.actual == "burst"]
    missed = said(sound)["missed"]
    assert (sound.kind, missed["cases"]) == ("yes", len(bursts))
    assert missed["share"] == f"{np.mean(bursts.predicted != 'burst'):.0%}"

    def changed(change):
        results = RunResults(open_folder(run))
        results.metrics = deepcopy(results.metrics)
        results.models = results.metrics["models"]
        change(results.metrics, results.models["m"])
        return set(said(Verdict(results)))

    blind = changed(lambda _, model: model["test"]["per_class"]["burst"].update(recall=0.3))
    assert {"is_misses_hazard", "find_more"} <= blind
    assert {"is_too_narrow", "widen"} <= changed(lambda _, m: m["sets"].update(coverage=0.6))
    assert "use_chances" in said(sound) and "use_worst_grade" not in said(sound)
    assert "use_worst_grade" in changed(lambda _, model: model.update(probabilities=False))
    assert {"is_no_bounds", "rerun"} <= changed(lambda _, model: model.update(sets=None))
    assert "is_gate_missed" in changed(lambda run, _: run["gates"].append({"passed": False}))
    marginal = changed(lambda run, _: run["comparison"]["pairs"][0].update(within_noise=True))
    assert {"is_probably", "marginal"} <= marginal


def test_sites_that_differ_call_for_local_cases(run_study):
    frame, sites = measured(64, 0, noise=0.2), np.arange(64) % 8
    frame = frame.assign(site=sites, y=frame.y + 2 * np.sin(sites))
    found = said(verdict_of(run_study(frame, LINEAR, {"group": "site"}, split=KFOLD)))
    assert "results.new_site" in found and found["measure_locally"]["ratio"] < 0.5


@pytest.mark.parametrize("name", ["1_values", "1_grades", "2_values", "2_grades"])
def test_a_released_run_gets_its_answers(name):
    found = said(verdict_of(ROOT / f"tests/stored_runs/format_{name}"))
    assert "scored" in found and ("worst_error" in found) == name.endswith("values")
