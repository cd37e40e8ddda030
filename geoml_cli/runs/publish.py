"""A run folder appears whole or not at all, and two runs never share one."""

import errno
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from geoml_cli.errors import GeomlError, InputError
from geoml_cli.runs.files import UNFINISHED


def check_writable(out: Path, option: str = "--out") -> None:
    """Before training, so that no work is lost to a bad option."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {out} ({error.strerror}). Choose another folder with {option}."
        ) from None


def check_encodable(names: Iterable[str]) -> None:
    """Before training, as these become file names, which a locale such as Latin-1 restricts."""
    encoding = sys.getfilesystemencoding()
    for name in names:
        try:
            folder_name(name).encode(encoding)
        except UnicodeEncodeError:
            raise InputError(
                f"'{name}' cannot be part of a file name in this locale's encoding, {encoding}. "
                "Set PYTHONUTF8=1, or use a UTF-8 locale."
            ) from None


def publish(out: Path, name: str, write: Callable[[Path], None]) -> Path:
    """Calls `write` on a hidden folder, then renames that to `<UTC timestamp>_<name>`."""
    staging = out / f"{UNFINISHED}{uuid.uuid4().hex}"
    try:
        staging.mkdir()
        write(staging)
        return _rename(staging, folder_name(name))
    except OSError as error:
        raise GeomlError(f"Could not write the run to {out}: {error.strerror}.") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def folder_name(name: str) -> str:
    """Letters and digits of any script; nothing that a path or a shell gives a meaning to."""
    return re.sub(r"[^\w.=+-]+", "_", name)[:56].strip("._") or "run"


def _rename(staging: Path, name: str) -> Path:
    while True:
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        try:
            # Renaming onto a folder with files in it fails, so the first run keeps the name.
            return staging.rename(staging.with_name(f"{stamp}Z_{name}"))
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                raise
