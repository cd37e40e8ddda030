"""Keeps slow fits in the user's own cache folder, so that the next question need not repeat them.

A run folder may come from anyone, so it holds no pickles. These are written and read by the user's
own geoml alone, under a digest of all that went into the fit.
"""

import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import joblib

from geoml_cli.fitting.recipe import Recipe
from geoml_cli.models import built_in
from geoml_cli.parallel import pickled
from geoml_cli.tables.catalogue import cache_folder
from geoml_cli.versions import result_versions

MOST_BYTES = 1_000_000_000
# A quicker fit is not worth its space.
FEWEST_SECONDS = 0.1
Fitted = TypeVar("Fitted")


def cached_fit(fit: Callable[[], Fitted], recipe: Recipe, *inputs: object) -> Fitted:
    """Return what `fit` returns, from the cache if it was called with this recipe and `inputs`."""
    parts = _recipes_in(recipe)
    models = [*(part.model for part in parts), *(part.base[0] for part in parts if part.base)]
    if any(built_in().get(model.type) is not model for model in models):
        # Others' code may have been edited since, and nothing would tell.
        return fit()
    versions = result_versions(frozenset(name for model in models for name in model.packages))
    folder = cache_folder() / "models"
    path = folder / joblib.hash([recipe.to_json(), inputs, versions, sys.version, _own_code()])
    # The cache only saves time, so a missing, damaged or unwritable one changes nothing.
    with suppress(Exception):
        if _is_private(folder):
            os.utime(path)
            return pickle.loads(path.read_bytes())
    started = time.process_time()
    fitted = fit()
    if time.process_time() - started >= FEWEST_SECONDS:
        with suppress(OSError):
            _keep(path, pickled(fitted))
    return fitted


def _recipes_in(recipe: Recipe) -> list[Recipe]:
    return [recipe, *(part for member in recipe.members.values() for part in _recipes_in(member))]


@cache
def _own_code() -> str:
    """Return a digest of geoml's source, which can change between two versions."""
    return joblib.hash(
        [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    )


def _is_private(folder: Path) -> bool:
    """Say whether only this user can write there. A cache of downloads may be shared."""
    status = folder.stat()
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _keep(path: Path, content: bytes) -> None:
    """Write a file in one step, and delete the least recently used beyond the limit."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}")
    partial.write_bytes(content)
    partial.replace(path)
    total = 0
    for file in sorted(path.parent.glob("[0-9a-f]" * 32 + "*"), key=os.path.getmtime, reverse=True):
        total += file.stat().st_size
        if total > MOST_BYTES:
            file.unlink()
