"""The same tasks on a Dask cluster. Each carries its own rows, so workers need no shared disk."""

import ipaddress
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.util import find_spec
from typing import Any, TypeVar
from urllib.parse import urlsplit

from geoml_cli.errors import GeomlError, InputError
from geoml_cli.versions import result_versions

R = TypeVar("R")
WAIT_SECONDS = 20


def check_address(address: str) -> None:
    """Dask runs whatever it is sent, and a table may be private, so plain TCP stays on loopback."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        valid = parts.scheme in ("tcp", "tls") and parts.hostname and parts.port
    except ValueError:
        valid = False
    if not valid:
        raise InputError(
            f"--scheduler {address}: expected an address such as tcp://127.0.0.1:8786."
        )
    if parts.scheme != "tls" and not _is_loopback(parts.hostname or ""):
        raise InputError(f"--scheduler {address}: beyond this machine, use a tls:// address.")
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. Install geoml with its extra: '.[cluster]'.")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def in_order(function: Callable[..., R], tasks: Sequence[tuple], address: str) -> Iterator[R]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, TypeError) as error:
        raise GeomlError(f"Cannot connect to the Dask scheduler at {address}: {error}") from None
    with client:
        _wait_for_worker(client, address)
        versions = result_versions()
        # Submitted whole rather than scattered, so that a dead worker takes no input with it.
        calls = (pickle.dumps(_Call(versions, function, *task)) for task in tasks)
        futures = [client.submit(pickle.loads, call, pure=False) for call in calls]
        try:
            for future in futures:
                yield _result(client, future, address)
        except ModuleNotFoundError as error:
            raise GeomlError(
                f"A Dask worker lacks {error.name}. Install geoml on every worker."
            ) from None
        except KilledWorker:
            raise GeomlError(
                "Several Dask workers died on the same split, most likely for lack of memory."
            ) from None
        except (CancelledError, OSError) as error:
            raise GeomlError(f"Lost the Dask scheduler at {address}: {error}") from None


class _Call:
    """Unpickling it does the work. The scheduler sees only bytes, so it needs no geoml."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple:
        return _checked, self.arguments


def _wait_for_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise GeomlError(
            f"The scheduler at {address} has had no worker for {WAIT_SECONDS} seconds. "
            "Start one, and run again."
        ) from None


def _result(client: Any, future: Any, address: str) -> Any:
    """Dask itself would wait forever for a worker to take the place of the last one."""
    while True:
        try:
            return future.result(timeout=WAIT_SECONDS)
        except TimeoutError:
            if future.status == "error":
                return future.result()
            _wait_for_worker(client, address)


def _checked(versions: dict[str, str], function: Callable[..., R], *task: Any) -> R:
    for name, version in result_versions().items():
        if versions[name] != version:
            raise GeomlError(
                f"A Dask worker has {name} {version} but this machine has {versions[name]}, "
                "so results could differ. Install the same versions on both."
            )
    return function(*task)
