"""Parallel work: splits across processes or a cluster, inner folds across a pool of workers."""

import os
import signal
import sys
import threading
import time

from geoml_cli.errors import GeomlError

# A forked worker starts in milliseconds; a fresh one spends over a second on imports.
CAN_FORK = sys.platform == "linux"


class WorkerLost(GeomlError):
    """A worker process died, most likely for lack of memory. `Workers` tries again, once."""


def become_worker(parent: int) -> None:
    """Leaves Ctrl-C to the parent, and exits if the parent is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
