"""Support vector machines, for grades (one against one) and for values."""

from functools import cache
from itertools import combinations

import numpy as np

from geoml_cli.models.declaration import CLASS_WEIGHT, REGRESSION, Model, Param, Params
from geoml_cli.models.fitted import OK, Fitted, in_pieces
from geoml_cli.models.kernels import Kernel
from geoml_cli.models.rows import Rows

# Past this many rows the distance and kernel matrices (250 MB each) give way to libsvm's cache.
MATRIX_ROWS = 5_600


class Svm(Fitted):
    def __init__(self, rows: Rows, params: Params) -> None:
        from geoml_cli.models.bindings.libsvm import SvmSolution

        self.rows = rows
        self.kernel = Kernel(
            params["kernel"], _gamma(rows, params["gamma"]), params["degree"], params["coef0"]
        )
        self.shares_matrices = len(rows.X) <= MATRIX_ROWS
        self.solution = SvmSolution(
            self.kernel.shared(rows, rows.X) if self.shares_matrices else rows.X,
            rows.y.astype(float),
            classify=bool(rows.n_classes),
            kernel="precomputed" if self.shares_matrices else self.kernel.name,
            gamma=self.kernel.gamma,
            degree=self.kernel.degree,
            coef0=self.kernel.coef0,
            C=_penalty(rows, params["C"]),
            epsilon=params.get("epsilon", 0.0),
            tol=params["tol"],
            max_iter=params["max_iter"],
            sample_weight=rows.counted_weights(params.get("class_weight")),
        )
        self.status = OK if self.solution.converged else "capped at max_iter"

    def scores(self, X: np.ndarray) -> np.ndarray:
        if self.shares_matrices and (X is self.rows.X or X is self.rows.held_out):
            decisions = self.solution.decide(self.kernel.shared(self.rows, X), support_only=False)
        else:
            vectors = self.rows.X[self.solution.support]
            decisions = in_pieces(
                lambda piece: self.solution.decide(self.kernel.between(piece, vectors), True),
                X,
                len(vectors),
            )
        if not self.rows.n_classes:
            return decisions[:, 0]
        return class_scores(decisions, self.rows.n_classes)


def _gamma(rows: Rows, gamma: float | str) -> float:
    if not isinstance(gamma, str):
        return gamma
    variance = rows.cached("variance", lambda: rows.X[rows.picks].var()) if gamma == "scale" else 1
    return 1 / (rows.X.shape[1] * variance) if variance else 1.0


def _penalty(rows: Rows, C: float) -> float:
    """C, cut to single precision when copies act as weights, so that C times a count is exact.

    With a small C every coefficient sits on its bound and libsvm centres the intercept in the
    range left open. A rounding residue makes one look free and moves the intercept to the edge.
    """
    return float(np.float32(C)) if len(rows.picks) > len(rows.X) else C


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """Pairwise votes plus a confidence within ±1/3. Classes tied for most votes share a score."""
    if n_classes == 2:
        return np.hstack([decisions, -decisions])
    signs = _pair_signs(n_classes)
    votes = (decisions > 0) @ signs + np.arange(n_classes)
    confidence = decisions @ signs
    scores = votes + confidence / (3 * (np.abs(confidence) + 1))
    leaders = votes == votes.max(axis=1, keepdims=True)
    return np.where(leaders, scores.max(axis=1, keepdims=True), scores)


@cache
def _pair_signs(n_classes: int) -> np.ndarray:
    unit = np.eye(n_classes)
    return np.array([unit[i] - unit[j] for i, j in combinations(range(n_classes), 2)])


MODELS = [
    Model(
        "svm",
        "a support vector machine",
        "Support vector machine (SVC or SVR).",
        Svm,
        {
            "kernel": Param("Kernel.", "rbf", words=("rbf", "linear", "poly", "sigmoid")),
            "C": Param("Penalty on training errors.", 1.0, float, low=1e-12, high=1e12),
            "gamma": Param(
                "Kernel width; larger is more local.",
                "scale",
                float,
                ("scale", "auto"),
                above=0,
                high=1e12,
                when=("kernel", ("rbf", "poly", "sigmoid")),
            ),
            "degree": Param("Degree.", 3, int, low=1, high=10, when=("kernel", ("poly",))),
            "coef0": Param("Constant term.", 0.0, float, when=("kernel", ("poly", "sigmoid"))),
            "epsilon": Param(
                "Errors below this cost nothing. It is on the scale of `preprocess.target`.",
                0.1,
                float,
                low=0,
                smooths=True,
                task=REGRESSION,
            ),
            "class_weight": CLASS_WEIGHT,
            "tol": Param("Stopping tolerance.", 1e-3, float, above=0),
            "max_iter": Param(
                "Cap on solver steps; a capped candidate cannot win.",
                1_000_000,
                int,
                low=1,
                high=2**31 - 1,
            ),
        },
        space={
            "C": {"low": 0.01, "high": 100, "log": True},
            "gamma": {"low": 0.01, "high": 100, "log": True},
        },
        probabilities=False,
        weighted=True,
        most_rows=50_000,
        imports=("geoml_cli.models.bindings.libsvm", "scipy.spatial.distance"),
    )
]
