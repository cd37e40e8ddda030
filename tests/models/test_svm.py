import subprocess
import sys

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from geoml_cli.fitting.oversample import random_picks
from geoml_cli.models.fitted import labels_of
from geoml_cli.models.types import svm
from tests.support import arrays, fit

SETTINGS = [
    {},
    {"C": 30.0, "gamma": 8.0},
    {"kernel": "linear", "C": 5.0},
    {"kernel": "poly", "degree": 3, "coef0": 1.0},
    {"kernel": "poly", "degree": 4, "gamma": "auto"},
    {"kernel": "sigmoid", "gamma": 0.3},
]


@pytest.fixture(params=["matrices", "libsvm's own kernel"])
def either_path(request, monkeypatch):
    if request.param != "matrices":
        monkeypatch.setattr(svm, "MATRIX_ROWS", 0)


@pytest.mark.parametrize("params", [*SETTINGS, {"class_weight": "balanced"}])
def test_scores_and_labels_equal_svc_but_for_tied_votes(params, either_path):
    X, y = arrays(True, 300)
    scores = fit("svm", X[:150], y[:150], **params).scores(X[150:])
    plain = SVC(**params).fit(X[:150], y[:150])
    untied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    assert untied.mean() > 0.9
    np.testing.assert_allclose(scores[untied], plain.decision_function(X[150:])[untied], atol=1e-6)
    np.testing.assert_array_equal(labels_of(scores, ordered=False), plain.predict(X[150:]))


@pytest.mark.parametrize("params", [*SETTINGS, {"epsilon": 100.0}])
def test_values_equal_svr(params, either_path):
    X, y = arrays(False)
    expected = SVR(**params).fit(X[:80], y[:80]).predict(X[80:])
    np.testing.assert_allclose(fit("svm", X[:80], y[:80], **params).scores(X[80:]), expected)


def test_two_classes_score_the_second_as_svc_does():
    X, y = arrays(True, classes=["no", "yes"])
    expected = SVC().fit(X, y).decision_function(X)
    np.testing.assert_allclose(fit("svm", X, y).scores(X), np.c_[-expected, expected], atol=1e-9)


@pytest.mark.parametrize("C", [0.01, 0.07, 0.3, 3.0])
@pytest.mark.parametrize("gamma", [0.01, 0.4, "scale"])
def test_copies_as_weights_give_the_labels_of_real_copies(C, gamma):
    X, y = arrays(True, 300)
    picks = random_picks(y[:150], seed=1)
    scores = fit("svm", X[:150], y[:150], picks, C=C, gamma=gamma).scores(X[150:])
    plain = SVC(C=C, gamma=gamma).fit(X[picks], y[picks])
    np.testing.assert_array_equal(labels_of(scores, ordered=False), plain.predict(X[150:]))


def test_a_tied_vote_goes_to_the_more_severe_grade():
    # 0 beats 1 by far, 2 beats 0, and 1 beats 2: one vote each.
    scores = svm.class_scores(np.array([[5.0, -0.1, 0.1]]), 3)
    assert labels_of(scores, ordered=True) == [2]
    assert labels_of(scores, ordered=False) == [0]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the solver is imported as usual")
def test_the_solver_loads_alone_and_leaves_scikit_learn_whole():
    code = """
import sys
import numpy as np
from geoml_cli.models.bindings.libsvm import SvmSolution
X, y = np.array([[0.0], [1], [3], [4]]), np.array([0.0, 0, 1, 1])
def decisions():
    return -SvmSolution(X @ X.T, y, True, kernel="precomputed").decide(X @ X.T, False)[:, 0]
alone = decisions()
assert not {"sklearn", "pandas", "scipy.stats"} & set(sys.modules)
from sklearn.svm import SVC
assert np.allclose(SVC(kernel="linear").fit(X, y).decision_function(X), alone)
assert (decisions() == alone).all()
"""
    subprocess.run([sys.executable, "-W", "error", "-c", code], check=True)
