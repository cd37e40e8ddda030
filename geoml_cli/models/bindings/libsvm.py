"""scikit-learn's compiled SVM solver."""

import sys
import threading
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np

_SOLVER = "sklearn.svm._libsvm"
_C_SVC, _EPSILON_SVR = 0, 3
_NO_VECTORS = np.empty((0, 0))


def _import_solver() -> Any:
    """Loads the solver without the rest of scikit-learn, whose import outlasts a small grid search.

    Its parent packages stand in unexecuted and are then withdrawn, so a later import is whole.
    Another thread could see the stand-ins, and other platforms need the package's start-up code.
    """
    if "sklearn" in sys.modules or threading.active_count() > 1 or sys.platform != "linux":
        return import_module(_SOLVER)
    try:
        for package in ("sklearn", "sklearn.utils", "sklearn.svm"):
            spec = find_spec(package)
            assert spec is not None
            sys.modules[package] = module_from_spec(spec)
        return import_module(_SOLVER)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "sklearn"]:
            del sys.modules[name]


_libsvm = _import_solver()
_libsvm.set_verbosity_wrap(0)


class SvmSolution:
    """libsvm's fit. With `kernel="precomputed"`, X is the kernel matrix."""

    def __init__(self, X: np.ndarray, y: np.ndarray, classify: bool, **settings: Any) -> None:
        self._type = _C_SVC if classify else _EPSILON_SVR
        solved = _libsvm.fit(X, y, svm_type=self._type, cache_size=200.0, **settings)
        self.support: np.ndarray = solved[0]
        self._counts, self._coefficients, self._intercepts = solved[2:5]
        self.converged = solved[7] == 0

    def decide(self, kernel: np.ndarray, support_only: bool) -> np.ndarray:
        """Decision values, a column per pair of classes, from new rows by training rows."""
        if not len(self.support):
            return np.tile(self._intercepts, (len(kernel), 1))
        columns = np.arange(len(self.support), dtype=np.int32) if support_only else self.support
        return _libsvm.decision_function(
            kernel,
            columns,
            _NO_VECTORS,
            self._counts,
            self._coefficients,
            self._intercepts,
            svm_type=self._type,
            kernel="precomputed",
        )
