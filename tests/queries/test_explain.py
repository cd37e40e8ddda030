import io

import numpy as np
import pandas as pd
import pytest

from geoml_cli.report.figures import explanations
from tests.support import FEATURES, GRADES, graded, measured


@pytest.fixture(scope="module")
def run(study):
    frame = graded(60).assign(case=[f"T{n}" for n in range(60)], site=list("pqrstu") * 10)
    forest = {"type": "random_forest", "params": {"n_estimators": 10}}
    return study(frame, {"forest": forest}, {"classes": GRADES, "id": "case", "group": "site"})


def test_values_equal_those_of_shaps_exact_explainer(run):
    import shap

    def chance(rows):
        return run.predict(pd.DataFrame(rows, columns=FEATURES)).chance_M.to_numpy()

    # This small forest's chances are corrected, and those are what is explained.
    X = graded(60)[FEATURES]
    # shap takes nearly equal values for equal, and the second row has one of those.
    rows = X.iloc[[0, 2, 3]]
    found = run.explain(rows, grade="M")
    background = X.iloc[np.array(found.attrs["background"]) - 1].to_numpy()
    expected = shap.ExactExplainer(chance, background)(rows.to_numpy())
    np.testing.assert_allclose(found.filter(like="shap_"), expected.values, atol=1e-12)
    np.testing.assert_allclose(found.base, expected.base_values, atol=1e-12)
    np.testing.assert_allclose(found.output, chance(rows))


def test_sampled_values_add_up_and_are_as_close_as_their_stated_error(study):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(1, 2, (60, 11))).add_prefix("x")
    expression = "x0 * x1 * x2 + " + " + ".join(X.columns[3:10])
    models = {"ten": expression, "three": "x0 * x1 * x2"}
    models = {n: {"type": "formula", "params": {"expression": e}} for n, e in models.items()}
    run = study(X.assign(y=random.normal(size=60)), models)
    sampled, exact = run.explain(X[:20], "ten"), run.explain(X[:20], "three")
    assert "error_x0" not in exact and (sampled.shap_x10 == 0).all()
    np.testing.assert_allclose(
        sampled.base + sampled.filter(like="shap_").sum(axis=1), sampled.output
    )
    np.testing.assert_allclose(sampled.shap_x5, (X.x5 - X.x5.mean())[:20])
    misses = [
        (sampled[f"shap_x{n}"] - exact[f"shap_x{n}"]) / sampled[f"error_x{n}"] for n in range(3)
    ]
    assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.6


def test_one_case_gets_a_sentence_a_figure_and_its_nearest_cases(geoml, run, tmp_path):
    case = graded(60).iloc[7]
    values = [word for name in FEATURES for word in ("--value", f"{name}={case[name]}")]
    result = geoml("explain", run.folder, *values, "--nearest", 1, "--figure", tmp_path / "why.svg")
    found = pd.read_csv(io.StringIO(result.out)).iloc[0]
    assert list(found.index[:8]) == [*FEATURES, "output", "base", "shap_a", "shap_b", "shap_c"]
    strongest = found.filter(like="shap_").abs().idxmax()[-1]
    assert f"the chance of {GRADES[-1]} is {found.output:.3g}" in result.err
    assert f"s the chance of {GRADES[-1]} by " in found.reason
    assert f"case: {strongest} = {case[strongest]:g} " in found.reason
    assert found.nearest_cases.startswith(f"T7 ({case.y}): a = {case.a:.4g}, b = ")
    assert "site q" in found.nearest_cases
    assert f"a = {case.a:g}" in (tmp_path / "why.svg").read_text("utf-8")
    assert geoml("explain", run.folder, *values, "--grade", "X").code == 2
    assert geoml("explain", run.folder, "--value", "a=500+-1", *values[2:]).code == 2


def test_the_hazard_is_explained_whichever_grade_is_predicted(run):
    X = graded(60)[FEATURES][:8]
    found = run.explain(X)
    assert set(found.grade) == {GRADES[-1]} != set(found.predicted)
    np.testing.assert_allclose(found.output, run.predict(X)[f"score_{GRADES[-1]}"])


def test_a_row_far_from_the_cases_is_not_explained(run, tmp_path):
    found = run.explain(graded(25).assign(a=[5.0] + [500.0] * 24), figure=tmp_path / "all.png")
    assert found.output.isna().tolist() == [True] + [False] * 24
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")


def test_categories_and_gaps_are_explained_and_have_no_colour(study, monkeypatch, tmp_path):
    frame = measured(40).assign(rock=["shale", "granite"] * 20)
    frame.loc[:3, "a"] = np.nan
    run = study(frame, {"line": "linear"}, {"categorical": ["rock"]}, preprocess={"impute": "mean"})
    drawn = []
    monkeypatch.setattr(explanations, "_draw_swarms", lambda _, values, __: drawn.append(values))
    found = run.explain(frame, figure=tmp_path / "all.svg")
    np.testing.assert_allclose(found.base + found.filter(like="shap_").sum(axis=1), found.output)
    assert drawn[0].isna().sum().to_dict() == {"rock": 40, "a": 4, "b": 0, "c": 0}


def test_nearest_cases_are_alike_in_order_of_magnitude(study):
    # Each Q comes with its own depth, and the depth asked is that of the case with Q = 1.
    quality = np.geomspace(0.001, 100, 21)
    frame = pd.DataFrame({"Q": quality, "depth": np.arange(21) * 8 % 21, "y": np.log(quality)})
    run = study(frame, {"m": "linear"})
    asked = {"Q": 0.01, "depth": frame.depth[12]}
    nearest = run.predict(asked, nearest=1, extrapolate=True).nearest_cases[0]
    assert nearest.startswith("row 5 ")
