import pytest

from tests.support import ROOT, metrics, read

BOOSTED = ("adaboost_svm", "adaboost_bas_svm")
FEW_SVRS = [
    "preprocess.select.trees=10",
    *(f"models.svr_{kernel}.tune.space.C=[1, 4]" for kernel in ("rbf", "poly", "linear")),
]
SMALL_FOREST = "models.forest.params.n_estimators=20"
CUT_DOWN = {
    "rockburst_adaboost_bas_svm": [
        "models.bas_svm.tune.iterations=5",
        "models.adaboost_bas_svm.curves={n_estimators: [8], learning_rate: [0.8]}",
        *(f"models.{name}.tune.folds=3" for name in BOOSTED),
        *(f"models.{name}.tune.space.n_estimators.high=8" for name in BOOSTED),
    ],
    "stope_rf_knn_ternary": ["models.forest.tune.space.n_estimators.high=12"],
    "stope_rf_knn_binary": ["models.forest.tune.space.n_estimators.high=12"],
    "blasting_grid_svr": [*FEW_SVRS, SMALL_FOREST],
    "blasting_grid_svr_site": [*FEW_SVRS, SMALL_FOREST],
    "blast_fragmentation": ["split={method: kfold, folds: 2, repeats: 1}", SMALL_FOREST],
    "clay_new_site": ["split={method: kfold, folds: 2, repeats: 1}"],
    "blast_pso_xgboost": [
        "split.folds=2",
        "models.pso_xgboost.features=[S_over_B, Pf_kg_m3, XB_m, E_GPa]",
        "models.pso_xgboost.tune={method: pso, population: 4, iterations: 2, folds: 2}",
        "models.pso_xgboost.tune.space={n_estimators: {low: 5, high: 20}}",
        "models.random_xgboost.tune={method: random, iterations: 2, folds: 2}",
    ],
}
# The test rows of each study, and the files behind its outputs.
EXPECTED = {
    "rockburst_adaboost_bas_svm": (59, ["adaboost_bas_svm/curves", "bas_svm/tuning", "svm/roc"]),
    "stope_rf_knn_ternary": (100, ["forest/tuning", "knn/confusion_matrix_train"]),
    "stope_rf_knn_binary": (100, ["forest/oob_curve", "knn/roc"]),
    "tunnel_kcv_svm": (10, ["kcv_svm/tuning", "clustering/confusion_matrix"]),
    "subsidence_rf": (3, ["forest/oob_curve", "forest/errors"]),
    "blasting_grid_svr": (
        23,
        ["svr_rbf/selection_curve", "svr_linear/errors", "forest/importances"],
    ),
    "blasting_grid_svr_site": (23, ["svr_poly/tuning"]),
    "clay_new_site": (160, ["equation/errors"]),
    "blast_fragmentation": (97, ["auto/errors"]),
    "blast_pso_xgboost": (97, ["pso_xgboost/tuning", "pso_xgboost/importances"]),
}


def options(*overrides):
    return [part for override in overrides for part in ("--set", override)]


# The sweep takes too long to run here, so `init`'s tests only check it.
NAMES = sorted({path.stem for path in (ROOT / "configs").glob("*.yaml")} - {"blast_swarm_sweep"})


def shipped(name):
    return [ROOT / f"configs/{name}.yaml", *options(*CUT_DOWN.get(name, []))]


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_config_runs_and_says_when_it_is_synthetic(name, shipped_run, geoml):
    run = shipped_run(name)
    test_rows, files = EXPECTED[name]
    assert metrics(run)["split"]["test_rows"] == test_rows
    assert all((run / f"models/{file}.csv").stat().st_size > 30 for file in files)
    synthetic = name not in ("blast_fragmentation", "blast_pso_xgboost")
    assert metrics(run)["synthetic"] == synthetic
    assert ("Synthetic" in geoml("show", run).out) == synthetic


REAL = {
    "rockburst_adaboost_bas_svm": (
        "rockburst_zhou2016.csv",
        "target: Burst_Ranking, features: [SCF, B1, Wet], classes: [N, L, M, H]",
        [],
    ),
    "stope_rf_knn_binary": (
        "stope_mathews.csv",
        "target: Stability, features: [HR, N], classes: [0, 1]",
        ["models.forest.tune.class=1", "models.knn.tune.class=1", "charts=null"],
    ),
    "tunnel_kcv_svm": (
        "tunnel_squeezing.csv",
        "target: Class, features: [D (m), H(m), Q, K(MPa)], classes: [1, 2, 3]",
        ["split.test_size=0.3"],
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_the_methods_run_on_real_tables(name, cases, run_config):
    file, keys, more = REAL[name]
    run = run_config(*shipped(name), *options(f"data={{path: '{cases / file}', {keys}}}", *more))
    assert not metrics(run)["synthetic"]
    assert max(model["test"]["auc_macro"] for model in metrics(run)["models"].values()) > 0.7


def test_the_stack_beats_the_criteria_on_the_real_rockbursts(cases, run_config):
    table = ["data.dataset=null", f"data.path={cases}/rockburst_zhou2016.csv", "split.repeats=1"]
    config = ROOT / "configs/catalogue/rockburst_stack.yaml"
    models = metrics(run_config(config, *options(*table, "models.svm.tune=null")))["models"]
    assert models["wang_energy"]["test"]["accuracy"] == pytest.approx(126 / 246)
    assert models["stack"]["test"]["accuracy"] > 0.57


def test_the_blasting_methods_predict_the_published_hold_out(cases, run_config):
    features = "[S_over_B, H_over_B, B_over_D, T_over_B, Pf_kg_m3, XB_m, E_GPa]"
    data = f"data={{path: '{cases}/blast_fragmentation.csv', target: x50_m, features: {features}}}"
    file = cases / "blast_fragmentation_holdout.csv"
    split = f"split={{method: file, path: '{file}', columns: {{x50_m: x50_measured_m}}}}"
    keys = options(data, split, *FEW_SVRS, "preprocess.select=null")
    found = metrics(run_config(ROOT / "configs/blasting_grid_svr.yaml", *keys))
    assert found["models"]["forest"]["test"]["r2"] == pytest.approx(0.89, abs=0.05)
    assert "overlap" in found["notes"][0]


def test_the_flagship_chooses_rounds_and_rate_on_inner_folds(run_config):
    few = [
        "bas_svm.tune.iterations=2",
        "adaboost_svm.tune=null",
        "adaboost_bas_svm.tune.folds=2",
        "adaboost_bas_svm.tune.space.n_estimators.high=15",
        "adaboost_bas_svm.curves.n_estimators=[15]",
    ]
    options = [part for key in few for part in ("--set", f"models.{key}")]
    run = run_config(ROOT / "configs/rockburst_adaboost_bas_svm.yaml", *options)
    chosen = metrics(run)["models"]["adaboost_bas_svm"]["tuning"]["chosen"]
    curves = read(run, "models/adaboost_bas_svm/curves.csv").set_index(list(chosen)).error
    assert set(chosen) == {"n_estimators", "learning_rate"}
    assert curves[tuple(chosen.values())] == pytest.approx(curves.min())
