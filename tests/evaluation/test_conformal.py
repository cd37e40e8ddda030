import numpy as np
import pytest

from geoml_cli.evaluation.conformal import upper_bound
from tests.support import GRADES, graded, rare_hazard

LINEAR = {"m": {"type": "linear"}}
KFOLD = {"method": "kfold", "folds": 5, "repeats": 1}
BURST = {"classes": ["calm", "burst"]}


def test_sets_hold_a_rare_hazard_and_still_rule_something_out(run_study, predict_rows):
    found = predict_rows(
        run_study(rare_hazard(1500, 0), LINEAR, BURST, split=KFOLD), rare_hazard(4000, 1)
    )
    found = found.dropna(subset="predicted")
    covered = {y: rows.prediction_set.str.contains(y).mean() for y, rows in found.groupby("y")}
    assert covered["burst"] == pytest.approx(0.9, abs=0.06)
    assert covered["calm"] > 0.87
    assert (found.prediction_set == "calm").mean() > 0.3


def test_a_grade_with_too_few_rows_is_never_ruled_out(run_study, predict_rows):
    frame = rare_hazard(60, 0)
    assert 0 < (frame.y == "burst").sum() < 9
    found = predict_rows(run_study(frame, LINEAR, BURST, split=KFOLD), frame)
    assert found.prediction_set.str.contains("burst").all()
    assert "which takes 9, are never ruled out: burst." in predict_rows.told


def test_a_large_site_cannot_outvote_the_others():
    errors = np.concatenate([np.full(1000, 0.1), np.arange(1.0, 19)])
    sites = np.concatenate([np.zeros(1000), np.arange(1, 19)])
    assert upper_bound(errors, 0.9, None) == 0.1
    # 19 sites and the new one make 20, of which 18 must be covered.
    assert upper_bound(errors, 0.9, sites) == 17


def test_few_sites_say_what_confidence_their_sets_support(run_study, predict_rows):
    frame = graded(150).assign(site=np.arange(150) % 3)
    predict_rows(
        run_study(frame, LINEAR, {"classes": GRADES, "group": "site"}, split=KFOLD), frame[:3]
    )
    assert "is only 0.75 for a grade that was seen at only 3 sites" in predict_rows.told
