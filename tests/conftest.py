import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def cases():
    """The folder of real case histories, which may not be redistributed."""
    folder = os.environ.get("GEOML_CASES")
    if not folder:
        pytest.skip("set GEOML_CASES to the folder of real case histories")
    return Path(folder).resolve()
