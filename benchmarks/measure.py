"""Wall time and peak memory of whole processes, and Markdown tables of them."""

import json
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

GEOML = Path(sys.executable).with_name("geoml")
HERE = Path(__file__).parent
ROOT = HERE.parent


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str

    @property
    def run_folder(self):
        return Path(json.loads(self.output.splitlines()[-1])["run"])


def _memory(process):
    """Proportional set size of a process and its workers, so shared pages count once."""
    total = 0
    with suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            info = member.memory_full_info()
            total += getattr(info, "pss", info.rss)
    return total / 1e6


def once(command, accept=(0,)):
    started, peak, ended = time.perf_counter(), [0.0], threading.Event()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def watch():
        while not ended.wait(0.2):
            peak.append(_memory(process))

    threading.Thread(target=watch, daemon=True).start()
    out, err = process.communicate()
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode not in accept:
        sys.exit(f"{command} failed:\n{err.decode()}")
    return Measured(seconds, max(peak), out.decode())


def median(command, times=3, **options):
    runs = [once(command, **options) for _ in range(times)]
    seconds = statistics.median(run.seconds for run in runs)
    return Measured(seconds, max(run.megabytes for run in runs), runs[-1].output)


def python(code, times=5):
    return median([sys.executable, "-c", code], times)


def geoml_run(config, out, *arguments, times=1):
    return median([GEOML, "run", config, "--out", out, "--json", *arguments], times)


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
