"""A run folder appears whole or not at all, and two runs never share one."""

import errno
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from geoml_cli.errors import GeomlError, InputError, reason_of
from geoml_cli.runs.files import UNFINISHED


def check_writable(out: Path, option: str = "--out") -> None:
    """Before training, so that no work is lost to a bad option."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(
            "runs.unwritable", out=out, reason=reason_of(error), option=option
        ) from None


def check_encodable(names: Iterable[str]) -> None:
    """Before training, as these become file names, which a locale such as Latin-1 restricts."""
    encoding = sys.getfilesystemencoding()
    for name in names:
        try:
            folder_name(name).encode(encoding)
        except UnicodeEncodeError:
            raise InputError("runs.unencodable", name=name, encoding=encoding) from None


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder to write in. Whatever is not moved out of it in the block is deleted."""
    staging = parent / f"{UNFINISHED}{uuid.uuid4().hex}"
    try:
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        raise GeomlError("runs.write_failed", folder=parent, reason=reason_of(error)) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def publish(out: Path, name: str, write: Callable[[Path], None]) -> Path:
    """Calls `write` on a hidden folder, then renames that to `<UTC timestamp>_<name>`."""
    with staging_folder(out) as staging:
        write(staging)
        return _rename(staging, folder_name(name))


def folder_name(name: str) -> str:
    """Letters and digits of any script; nothing that a path or a shell gives a meaning to."""
    return re.sub(r"[^\w.=+-]+", "_", name)[:56].strip("._") or "run"


def _rename(staging: Path, name: str) -> Path:
    while True:
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")[:-3]
        try:
            # Renaming onto a folder with files in it fails, so the first run keeps the name.
            return staging.rename(staging.with_name(f"{stamp}Z_{name}"))
        except PermissionError:
            # On Windows, a virus scanner that holds one file open stops a rename but not a copy.
            copy = staging.with_name(f"{stamp}Z_{name}")
            with suppress(FileExistsError):
                return Path(shutil.copytree(staging, copy))
        except OSError as error:
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                raise
