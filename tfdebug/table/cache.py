"""Finished work, kept in the user's cache folder under a hash of everything it depends on."""

import contextlib
import functools
import os
import re
import uuid
from collections.abc import Sequence
from pathlib import Path

import platformdirs
from xxhash import xxh3_128_hexdigest

from tfdebug.errors import TfdebugError
from tfdebug.runtime import startup
from tfdebug.table.leases import lease_of

VERSION = 8
"""Raise this whenever a pass would write something else for the same input."""
DEFAULT_GIGABYTES = 5.0
OURS = re.compile(r"[0-9a-f]{32}\.(\d+\.part|index|[0-9a-f]{32}\.partial)")


def folder() -> Path:
    return Path(os.environ.get("TFDEBUG_CACHE") or platformdirs.user_cache_dir("tfdebug")).expanduser() / "parts"


def key_of(work: object) -> str:
    return xxh3_128_hexdigest(ascii((VERSION, work)).encode())


def has(key: str) -> bool:
    """Whether `load` is likely to find something."""
    return os.path.exists(folder() / f"{key}.index")


def load(key: str) -> list[bytes] | None:
    """The parts saved under a key, if they are all there and unharmed."""
    index = folder() / f"{key}.index"
    try:
        digests = index.read_text("ascii").split()
        parts = [(folder() / f"{key}.{number}.part").read_bytes() for number in range(len(digests))]
    except (OSError, ValueError):
        return None
    with contextlib.suppress(OSError):
        index.touch()
    return parts if parts and [xxh3_128_hexdigest(part) for part in parts] == digests else None


def save(key: str, parts: Sequence[bytes], sources: Sequence[str]) -> None:
    """Each file appears whole or not at all, and the index last, so that scans may race or be killed.

    `sources` are the paths that the work came from. Work on an upload goes when the upload does.
    """
    if not startup.current.may_write_cache:
        return
    folder().mkdir(0o700, parents=True, exist_ok=True)
    index = " ".join(xxh3_128_hexdigest(part) for part in parts).encode()
    for suffix, data in [*((f"{number}.part", part) for number, part in enumerate(parts)), ("index", index)]:
        partial = folder() / f"{key}.{uuid.uuid4().hex}.partial"
        try:
            partial.write_bytes(data)
            partial.replace(folder() / f"{key}.{suffix}")
        finally:
            partial.unlink(missing_ok=True)
    if lease := lease_of(sources):
        lease.at_end(functools.partial(_remove, key))


def _remove(key: str) -> None:
    for path in folder().glob(f"{key}.*"):
        with contextlib.suppress(OSError):
            path.unlink()


def trim(cap: float) -> tuple[int, int]:
    """Remove the work used longest ago until `cap` bytes are left. Returns the bytes left and the bytes removed."""
    works: dict[str, list[tuple[float, int, Path]]] = {}
    for path in folder().glob("*"):
        with contextlib.suppress(OSError):
            if OURS.fullmatch(path.name):
                status = path.stat()
                works.setdefault(path.name[:32], []).append((status.st_mtime, status.st_size, path))
    left = total = sum(size for files in works.values() for _, size, _ in files)
    for files in sorted(works.values(), key=max):
        if left <= cap:
            break
        for _, size, path in files:
            with contextlib.suppress(OSError):
                path.unlink()
                left -= size
    return left, total - left


def size_cap() -> float:
    text = os.environ.get("TFDEBUG_CACHE_GB", DEFAULT_GIGABYTES)
    try:
        return float(text) * 1e9
    except ValueError:
        raise TfdebugError(f"TFDEBUG_CACHE_GB is {text!r}, which is not a number of gigabytes.") from None
