"""Fits AutoGluon on each training fold of a geoml run, on one core, in its own environment.

    python peer.py RUN_FOLDER TASK

Prints the pooled error (1 - accuracy, or RMSE) and the median seconds per fit.
"""

import json
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

# Its default models, but for the neural networks, which need PyTorch.
MODELS = ("GBM", "CAT", "XGB", "RF", "XT")
MOST_SECONDS = 15


def predict(train, X, classify):
    kind = "binary" if train.y.nunique() == 2 else "multiclass"
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            "y", kind if classify else "regression", path=folder, verbosity=0
        )
        predictor.fit(
            train,
            included_model_types=list(MODELS),
            num_bag_folds=5,
            num_cpus=1,
            time_limit=MOST_SECONDS,
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        return predictor.predict(X)


def main(run, task):
    table, splits = pd.read_csv(f"{run}/input/table.csv"), pd.read_csv(f"{run}/splits.csv")
    classify, predicted, seconds = task == "classification", np.zeros(len(table)), []
    for _, fold in splits.groupby("fold"):
        test, started = (fold.role == "test").to_numpy(), time.perf_counter()
        train = table[~test].reset_index(drop=True)
        predicted[test] = predict(train, table[test].drop(columns="y"), classify)
        seconds.append(time.perf_counter() - started)
    miss = predicted - table.y.to_numpy()
    error = np.mean(miss != 0) if classify else np.sqrt(np.mean(miss**2))
    # The median leaves out the first fold's imports.
    print(json.dumps({"error": error, "seconds": np.median(seconds)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
