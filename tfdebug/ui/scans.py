"""The scans of this server. Visitors who open the same source share one."""

import functools
import threading
import time
from dataclasses import dataclass

from tfdebug.api.load import load
from tfdebug.scanning.dataset import Dataset
from tfdebug.scanning.scan import Scan
from tfdebug.sources import storage
from tfdebug.sources.discovery import discover
from tfdebug.ui.settings import Settings

KEPT = 32
RECHECK_SECONDS = 2


@dataclass
class _Open:
    scan: Scan
    trusted_until: float


_open: dict[tuple[str, ...], _Open] = {}
_lock = threading.Lock()


def open_scan(sources: tuple[str, ...], settings: Settings) -> Scan:
    """The running or finished scan, started anew where the files have changed."""
    with _source_lock(sources):
        known = _open.get(sources)
        if known is None or time.monotonic() > known.trusted_until:
            began = time.monotonic()
            source = discover(sources)
            # Listing is repeated so seldom that it takes a small share of the time, however many files there are.
            wait = (
                float("inf") if storage.is_remote(source.root) else RECHECK_SECONDS + 100 * (time.monotonic() - began)
            )
            if known is None or known.scan.source != source:
                forget(sources)
                is_own = sources == settings.sources
                known = _Open(
                    Scan(source, settings.sample if is_own else None, settings.scheduler if is_own else None), 0
                )
                known.scan.start()
            known.trusted_until = time.monotonic() + wait
        with _lock:
            _open.pop(sources, None)
            _open[sources] = known
            stale = [old for old in list(_open)[:-KEPT] if old != settings.sources]
    for old in stale:
        forget(old)
    return known.scan


def forget(sources: tuple[str, ...]) -> None:
    if known := _open.pop(sources, None):
        known.scan.cancel()


@functools.lru_cache(maxsize=KEPT)
def with_readings(dataset: Dataset, readings: tuple[tuple[str, str], ...]) -> Dataset:
    """Kept, so that what was worked out under these readings is not worked out again."""
    return load(dataset, read_as=dict(readings))


@functools.lru_cache(maxsize=1024)
def _source_lock(sources: tuple[str, ...]) -> threading.Lock:
    return threading.Lock()
