from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from geoml_cli.evaluation.metrics import METRICS, curve
from geoml_cli.evaluation.outcomes import Outcomes
from tests.support import GRADES, graded, measured, metrics, predictions, read

KFOLD = {"method": "kfold", "folds": 3, "repeats": 2}


def auc_within_folds(rows, name):
    folds = [(fold.actual == name, fold[f"score_{name}"]) for _, fold in rows.groupby("fold")]
    pairs = [positive.sum() * (~positive).sum() for positive, _ in folds]
    return np.average([sk.roc_auc_score(*fold) for fold in folds], weights=pairs)


def class_metrics(rows, classes):
    actual, predicted = (rows[side].map(classes.index) for side in ("actual", "predicted"))
    scores = rows[[f"score_{name}" for name in classes]].to_numpy()
    macro = sk.precision_recall_fscore_support(actual, predicted, average="macro", zero_division=0)
    return {
        "accuracy": sk.accuracy_score(actual, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(actual, predicted),
        **dict(zip(("precision_macro", "recall_macro", "f1_macro"), macro, strict=False)),
        "auc_macro": np.mean([auc_within_folds(rows, name) for name in classes]),
        "under_predicted": np.mean(predicted < actual),
        **({"within_one_grade": np.mean(abs(predicted - actual) <= 1)} if len(classes) > 2 else {}),
        "mcc": sk.matthews_corrcoef(actual, predicted),
        "kappa": sk.cohen_kappa_score(actual, predicted),
        "weighted_kappa": sk.cohen_kappa_score(actual, predicted, weights="quadratic"),
        "log_loss": sk.log_loss(actual, scores),
        "brier": sk.brier_score_loss(actual, scores),
    }


def value_metrics(rows, _):
    pair = rows.actual, rows.predicted
    return {
        "mae": sk.mean_absolute_error(*pair),
        "mse": sk.mean_squared_error(*pair),
        "rmse": sk.root_mean_squared_error(*pair),
        "r2": sk.r2_score(*pair),
        "explained_variance": sk.explained_variance_score(*pair),
        "vaf": 100 * (1 - np.var(rows.actual - rows.predicted) / np.var(rows.actual)),
        "mape": sk.mean_absolute_percentage_error(*pair),
        "a20": (rows.actual / rows.predicted).between(0.8, 1.2).mean(),
        "max_abs_error": sk.max_error(*pair),
        "max_rel_error": (abs(rows.predicted / rows.actual - 1)).max(),
    }


@pytest.mark.parametrize("classes", [GRADES, ["no", "yes"], None])
@pytest.mark.parametrize("split", [{"method": "shuffle"}, KFOLD])
def test_metrics_equal_scikit_learn_on_the_saved_predictions(classes, split, run_study):
    frame, plain = (
        (graded(classes=classes), class_metrics) if classes else (measured(), value_metrics)
    )
    run = run_study(frame, {"m": {"type": "knn"}}, {"classes": classes}, split=split)
    for key, role in (("test", "test"), ("train", "final")):
        repeats = predictions(run, "m", role).groupby("repeat")
        expected = pd.DataFrame([plain(rows, classes) for _, rows in repeats]).mean().to_dict()
        reported = metrics(run)["models"]["m"][key]
        reported.pop("per_class", None)
        reported.pop("coverage", None)
        assert reported == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1, 0.1, -3e-7])
def test_a20_counts_rows_on_its_limits_in_any_unit(unit):
    actual, predicted = np.array([[8, 12, 7.9, 12.1, 1], [10, 10, 10, 10, 0]]) * unit
    assert METRICS["a20"].compute(Outcomes.single(actual, predicted, None)) == [0.4]


def test_mcc_is_zero_for_a_model_that_gives_one_answer():
    outcomes = Outcomes.single(np.array([0, 1, 1]), np.ones(3, int), np.zeros((3, 2)))
    assert METRICS["mcc"].compute(outcomes) == [0]


def test_two_classes_cannot_be_tuned_on_within_one_grade(write_config, geoml):
    model = {"type": "knn", "tune": {"method": "grid", "metric": "within_one_grade"}}
    config = write_config(graded(classes=["no", "yes"]), {"m": model}, {"classes": ["no", "yes"]})
    assert "fewer than 3 classes" in geoml("check", config).err


def test_per_class_metrics_confusion_and_roc_equal_scikit_learn(run_study):
    run = run_study(graded(), {"m": {"type": "svm"}}, {"classes": GRADES})
    rows, reported = predictions(run, "m", "test"), metrics(run)["models"]["m"]
    expected = sk.precision_recall_fscore_support(rows.actual, rows.predicted, labels=GRADES)
    curves = read(run, "models/m/roc.csv").query("role == 'test'")
    for at, grade in enumerate(GRADES):
        area = sk.roc_auc_score(rows.actual == grade, rows[f"score_{grade}"])
        values = dict(
            zip(("precision", "recall", "f1", "support"), (v[at] for v in expected), strict=True)
        )
        del reported["test"]["per_class"][grade]["coverage"]
        assert reported["test"]["per_class"][grade] == pytest.approx(values | {"auc": area})
        curve = curves[curves["class"] == grade]
        assert sk.auc(curve.fpr, curve.tpr) == pytest.approx(area)
    matrix = read(run, "models/m/confusion_matrix.csv")[GRADES]
    np.testing.assert_array_equal(
        matrix, sk.confusion_matrix(rows.actual, rows.predicted, labels=GRADES)
    )
    assert reported["test"]["log_loss"] is None
    assert "not probabilities" in reported["undefined"]["test.log_loss"]


def test_roc_points_the_right_way_on_a_tiny_separable_table(run_study):
    frame = pd.DataFrame(
        {"x": [1, 2, 3, 4, 5, 11, 12, 13, 14, 15], "y": ["safe"] * 5 + ["burst"] * 5}
    )
    run = run_study(frame, {"m": {"type": "svm"}}, {"classes": ["safe", "burst"]})
    assert metrics(run)["models"]["m"]["test"]["auc_macro"] == 1
    _, fpr, tpr = curve(np.array([False, False, True, True]), np.arange(4.0))
    assert (fpr.tolist(), tpr.tolist()) == ([0, 0, 1], [0, 1, 1])


def test_what_is_undefined_is_null_with_a_reason(run_study):
    frame = graded(40, classes=["no", "yes"]).sort_values("y")
    split = {"method": "last", "test_size": 3}
    model = metrics(run_study(frame, {"m": {"type": "baseline"}}, split=split))["models"]["m"]
    assert model["test"]["auc_macro"] is None
    assert model["test"]["per_class"]["no"]["recall"] is None
    assert model["undefined"]["test.auc_macro"] == "no fold holds more than one class"
    assert model["undefined"]["test.per_class.no.recall"] == "the class has no rows here"


def test_errors_are_saved_per_row_and_a_zero_target_has_no_relative_one(run_study):
    frame = measured()
    frame.loc[79, "y"] = 0
    run = run_study(frame, {"m": {"type": "linear"}}, split={"method": "last", "test_size": 5})
    errors = read(run, "models/m/errors.csv")
    np.testing.assert_allclose(errors.abs_error, abs(errors.predicted - errors.actual))
    np.testing.assert_allclose(errors.rel_error[:4], (errors.abs_error / errors.actual)[:4])
    assert np.isnan(errors.rel_error[4])
    assert metrics(run)["models"]["m"]["test"]["max_rel_error"] is None


@pytest.mark.parametrize(
    "metric", [m for m in METRICS.values() if m.interval], ids=lambda m: m.name
)
def test_a_weight_of_zero_leaves_the_row_out(metric):
    random = np.random.default_rng(0)
    actual, predicted, scores = *random.integers(0, 3, (2, 50)), random.random((50, 3)).round(1)
    kept = random.random(50) < 0.7
    every_row = Outcomes.single(actual, predicted, scores)
    weighted = metric.compute(replace(every_row, weights=kept[None] * 1.0))
    assert weighted == pytest.approx(
        metric.compute(Outcomes.single(actual[kept], predicted[kept], scores[kept]))
    )
