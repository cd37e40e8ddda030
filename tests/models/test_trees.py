import numpy as np
import pytest
from sklearn import ensemble

from geoml_cli.models.types import forest
from tests.support import arrays, fit

PLAIN = {
    "random_forest": (ensemble.RandomForestRegressor, ensemble.RandomForestClassifier),
    "extra_trees": (ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier),
    "gradient_boosting": (ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier),
}
SEEDED = {"n_estimators": 12, "random_state": 3}


def scores_of(estimator, X):
    return getattr(estimator, "predict_proba", estimator.predict)(X)


@pytest.mark.parametrize("kind", PLAIN)
@pytest.mark.parametrize("classify", [True, False])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"max_depth": 3, "max_features": 2},
        {"min_samples_leaf": 4, "max_features": 0.7},
        {"min_samples_split": 0.1, "max_features": "log2"},
    ],
)
def test_every_prefix_equals_scikit_learn_at_that_size(kind, classify, params):
    X, y = arrays(classify)
    stages = fit(kind, X[:80], y[:80], **SEEDED, **params).stages(X[80:], [5, 12])
    for size, scores in zip([5, 12], stages, strict=True):
        plain = PLAIN[kind][classify](**SEEDED | {"n_estimators": size}, **params)
        np.testing.assert_allclose(scores, scores_of(plain.fit(X[:80], y[:80]), X[80:]))


@pytest.mark.parametrize(
    ("classify", "params"),
    [
        (True, {"class_weight": "balanced"}),
        (True, {"criterion": "entropy", "bootstrap": False}),
        (False, {"criterion": "absolute_error"}),
    ],
)
def test_forest_options_equal_scikit_learn(classify, params):
    X, y = arrays(classify)
    plain = PLAIN["random_forest"][classify](**SEEDED, **params).fit(X[:80], y[:80])
    ours = fit("random_forest", X[:80], y[:80], **SEEDED, **params)
    np.testing.assert_allclose(ours.scores(X[80:]), scores_of(plain, X[80:]))


@pytest.mark.parametrize("classify", [True, False])
def test_out_of_bag_error_and_importances_equal_scikit_learn(classify):
    X, y = arrays(classify)
    ours = fit("random_forest", X, y, n_estimators=60, random_state=0)
    plain = PLAIN["random_forest"][classify](60, random_state=0, oob_score=True).fit(X, y)
    expected = (1 - plain.oob_score_) * (1 if classify else y.var())
    assert ours.details()["oob_curve"]["error"][-1] == pytest.approx(expected)
    np.testing.assert_allclose(ours.importances(), plain.feature_importances_)


def test_trees_that_were_not_kept_grow_again_the_same(monkeypatch):
    X, y = arrays(False)
    expected = fit("random_forest", X, y, **SEEDED).scores(X)
    monkeypatch.setattr(forest, "KEPT_NODES", 500)
    ours = fit("random_forest", X, y, **SEEDED)
    for _ in range(2):
        np.testing.assert_array_equal(ours.scores(X), expected)
    assert 0 < len(ours.kept) < 12
