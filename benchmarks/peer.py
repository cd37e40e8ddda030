"""Fits one peer tool on each training fold of a geoml run, on one core, in its own environment.

    python peer.py TOOL RUN_FOLDER TASK

Prints the error (1 - accuracy, or RMSE), pooled per repeat and averaged, and the seconds per fold.
"""

import json
import sys
import time

import numpy as np
import pandas as pd

FLAML_SECONDS = 5


def forest(train, X, classify):
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    model = (RandomForestClassifier if classify else RandomForestRegressor)(500, random_state=0)
    return model.fit(train[X.columns], train.y).predict(X)


def pycaret(train, X, classify):
    from pycaret.classification import ClassificationExperiment
    from pycaret.regression import RegressionExperiment

    study = ClassificationExperiment() if classify else RegressionExperiment()
    study.setup(
        train, target="y", session_id=0, n_jobs=1, html=False, verbose=False, system_log=False
    )
    best = study.compare_models(sort="Accuracy" if classify else "RMSE", verbose=False)
    return study.finalize_model(best).predict(X)


def flaml(train, X, classify):
    from flaml import AutoML

    task, metric = ("classification", "accuracy") if classify else ("regression", "rmse")
    model = AutoML(task=task, metric=metric, time_budget=FLAML_SECONDS, n_jobs=1, seed=0, verbose=0)
    model.fit(train[X.columns], train.y)
    return model.predict(X)


def main(tool, run, task):
    predict = {"forest": forest, "pycaret": pycaret, "flaml": flaml}[tool]
    table, splits = pd.read_csv(f"{run}/input/table.csv"), pd.read_csv(f"{run}/splits.csv")
    classify, errors, seconds = task == "classification", [], []
    for _, repeat in splits.groupby("repeat"):
        predicted = np.zeros(len(table))
        for _, fold in repeat.groupby("fold"):
            test, started = (fold.role == "test").to_numpy(), time.perf_counter()
            train = table[~test].reset_index(drop=True)
            predicted[test] = predict(train, table[test].drop(columns="y"), classify)
            seconds.append(time.perf_counter() - started)
        miss = predicted - table.y.to_numpy()
        errors.append(np.mean(miss != 0) if classify else np.sqrt(np.mean(miss**2)))
    # The median leaves out the first fold's imports.
    print(json.dumps({"error": np.mean(errors), "seconds": np.median(seconds)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
