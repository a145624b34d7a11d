"""Timing whole processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil

TFDEBUG = (sys.executable, "-m", "tfdebug")


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident memory of the process and its children together, sampled ten times a second."""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.gigabytes:.2f} GB"


def run(*command, cache=None):
    """With no `cache` folder, tfdebug starts from an empty one."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as log:
        environment = {**os.environ, "TFDEBUG_CACHE": str(cache or empty)}
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, stderr=log)
        for tick in range(10**9):
            if process.poll() is not None:
                break
            with contextlib.suppress(psutil.Error):
                if tick % 20 == 0:
                    peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
            time.sleep(0.005)
        seconds = time.perf_counter() - began
        log.seek(0)
        errors = log.read().decode(errors="replace")
        # tfdebug exits with 1 for a finding, and Python for a crash.
        if process.returncode not in (0, 1) or (process.returncode and "Traceback" in errors):
            raise RuntimeError(f"{command} failed:\n{errors[-2000:]}")
    return Run(seconds, peak / 1e9)


def best(*command, cache=None, repeats=3):
    return min(run(*command, cache=cache) for _ in range(repeats))


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began
