import numpy as np
import pandas as pd
import pytest

from geoml_cli.queries.applicability import UnusualCombinations
from tests.support import measured

LINEAR = {"m": {"type": "linear"}}
FOREST = {"m": {"type": "random_forest", "params": {"n_estimators": 40}}}
KFOLD = {"method": "kfold", "folds": 5, "repeats": 1}
BURST = {"classes": ["calm", "burst"]}


@pytest.fixture
def stress_run(run_study):
    random = np.random.default_rng(0)
    stress = random.uniform(20, 150, 150)
    frame = pd.DataFrame({"stress": stress, "depth": 10 * stress + random.normal(0, 30, 150)})
    frame["y"] = np.where(stress > 100, "burst", "calm")
    data = BURST | {"derive": {"energy": "stress^2"}, "features": ["energy", "depth"]}
    return run_study(frame, FOREST, data, split=KFOLD)


def test_nonsense_inputs_get_no_grade(stress_run, predict_rows, geoml):
    new = pd.DataFrame({"stress": [130, -130, 0.13, 130e3, 155, 30], "depth": 1300})
    found = predict_rows(stress_run, new)
    assert found.predicted.isna().tolist() == [False, True, True, True, False, False]
    assert found.prediction_set.isna().equals(found.predicted.isna())
    assert "stress = -130" in found.caution[1]
    assert (found.caution[0], found.outside_range[4]) == ("", "energy")
    assert "similar combination" in found.caution[5]
    assert "no prediction: 3 of 6" in predict_rows.told
    assert "outside the training range: 1 of 6" in predict_rows.told
    forced = predict_rows(stress_run, new, "--extrapolate")
    assert forced.predicted.notna().all()
    assert "far outside" in forced.caution[2]
    case = ["predict", stress_run, "--value", "stress=-130", "--value", "depth=1300"]
    assert (geoml(*case).code, geoml(*case).out, geoml(*case, "--extrapolate").code) == (2, "", 0)


def test_rows_like_the_cases_are_seldom_refused_or_flagged(run_study, predict_rows):
    found = predict_rows(run_study(measured(100), LINEAR, split=KFOLD), measured(2000, seed=1))
    assert found.predicted.notna().all()
    assert (found.caution != "").mean() < 0.02


def test_summary_rows_get_no_prediction(run_study, predict_rows):
    frame = measured().assign(case=[f"K{n}" for n in range(80)])[["case", "a", "b", "c", "y"]]
    run = run_study(frame, LINEAR, preprocess={"impute": "median"})
    new = frame[:5].drop(columns="y")
    new.loc[5] = ["Mean", *new[["a", "b", "c"]].mean()]
    found = predict_rows(run, new, "--extrapolate")
    assert found.predicted.isna().tolist() == [False] * 5 + [True]
    assert "summary row" in found.caution[5]


def test_the_rough_search_flags_the_rows_that_an_exact_one_does():
    random = np.random.default_rng(0)
    mixing = random.normal(size=(6, 6))
    check = UnusualCombinations(random.normal(size=(500, 6)) @ mixing)
    rows = random.normal(size=(2_000, 6)) @ mixing + random.normal(size=(2_000, 6))
    exact = check.distances(rows) > check.limit
    assert 0.05 < exact.mean() < 0.95 and (check.find(rows) == exact).all()
