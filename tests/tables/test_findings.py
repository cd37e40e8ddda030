import numpy as np
import pandas as pd
import pytest

from geoml_cli.tables.findings import findings


def random_table(rows=60, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.uniform(1, 9, (rows, 3)).round(2), columns=["a", "b", "c"])
    return frame.assign(y=random.choice(["N", "H"], rows))


@pytest.fixture
def found(read):
    def call(frame, **keys):
        loaded = read(frame.to_csv(index=False), **keys)
        return {(f.kind, *f.columns): f for f in findings(loaded, folds=5)}

    return call


@pytest.mark.parametrize("seed", range(10))
def test_a_sound_table_has_no_findings(found, seed):
    frame = random_table(seed=seed)
    assert found(frame) == found(frame.assign(y=frame.c).drop(columns="c")) == {}


def test_duplicates_and_conflicts(found):
    frame = random_table()
    frame.loc[10], frame.loc[20] = frame.loc[0], [*frame.iloc[1, :3], "other"]
    result = found(frame)
    assert result["duplicates",].rows == (11,)
    assert result["conflicting_labels", "y"].rows == (2, 21)
    assert result["small_class", "y"].rows == (21,)


def test_ids_constants_and_leaks_are_serious_only_as_features(found):
    frame = random_table().assign(row=range(60), same=3)
    frame["y"] = np.where(frame.c > 5, "H", "N")
    frame["words"] = frame.y.map({"H": "heavy", "N": "none"})
    kinds = [("id", "row"), ("constant", "same"), ("leak", "c"), ("leak", "words")]
    unused = found(frame)
    used = found(frame, features=["row", "same", "c", "words"], categorical=["words"])
    assert [(unused[k].serious, used[k].serious) for k in kinds] == [(False, True)] * 4


def test_ratios_that_define_the_target(found):
    frame = random_table()
    measured = found(frame.assign(y=3 * frame.a / frame.b / frame.c), features=["a", "b", "c"])
    assert measured["leak", "a", "b", "c"].message.startswith("a / (b × c)")
    assert found(frame.assign(y=frame.a / frame.b > 1))["leak", "a", "b"].serious


@pytest.mark.parametrize("shift", [0, 1 / 300], ids=["copies", "interpolated"])
def test_a_table_oversampled_already(found, shift):
    frame = random_table().assign(y=["N"] * 40 + ["H"] * 20)
    assert ("oversampled", "y") in found(pd.concat([frame, frame[40:].eval(f"a = a + {shift}")]))


def test_outliers_and_codes_for_missing_values(found):
    frame = random_table()
    frame.loc[3, "a"], frame.loc[4, "b"] = 5000, -999
    result = found(frame)
    assert (result["outliers", "a"].rows, result["outliers", "a"].serious) == ((4,), False)
    assert result["outliers", "b"].serious


def test_similar_groups(found):
    frame = random_table().assign(site=["Li 2001", "Li, 2001.", "1-12", "11-2"] * 15)
    message = found(frame, group="site")["similar_groups",].message
    assert "'Li 2001' and 'Li, 2001.'" in message and "1-12" not in message


@pytest.mark.parametrize("statistics", [["mean"], ["sum"], ["min", "max", "mean", "std"]])
def test_unlabelled_summary_rows_are_left_out(found, statistics):
    frame = random_table().assign(y=lambda f: f.c[::-1].to_numpy())
    frame = pd.concat([frame, frame.agg(statistics).round(3)])
    assert found(frame)["summary_rows",].rows == tuple(range(61, len(frame) + 1))
    assert ("summary_rows",) not in found(frame, keep_summary_rows=True)


def test_a_labelled_summary_row_is_left_out(read):
    loaded = read("case,a,b,y\n" + "c,1,2,N\nd,2,1,H\n" * 2 + "合计,6,,\n")
    assert [(row.row, row.reason) for row in loaded.dropped] == [
        (5, "summary row (labelled '合计')")
    ]
