import pytest

import geoml_cli as api


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Runs models on a synthetic DataFrame whose target is `y`, and gives the API's run."""

    def run(frame, models, data=None, **keys):
        features = [name for name in frame if name not in ("y", "case", "site")]
        config = {
            "data": {"target": "y", "features": features} | (data or {}),
            "split": {"method": "kfold", "folds": 4, "repeats": 1},
            "models": {n: {"type": m} if isinstance(m, str) else m for n, m in models.items()},
        }
        out = tmp_path_factory.mktemp("runs")
        return api.run(config | keys, table=frame, out=out, report=False, jobs=1)

    return run
