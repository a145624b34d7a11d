"""The demo, a sound dataset: images of several sizes, and a raw feature to reshape."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfdebug.formats.tfrecord.writer import write_shard
from tfdebug.lessons.scenes import CLASSES, encode, scene
from tfdebug.table import cache

VERSION = 1
SIZES = ((120, 160), (120, 160), (160, 120), (96, 192), (144, 216))
SHARDS = {"train-00000-of-00002": range(24), "train-00001-of-00002": range(24, 48), "val-00000-of-00001": range(48, 60)}


def generated_root() -> Path:
    return cache.folder().parent / f"generated-{VERSION}"


def generated(name: str, write: Callable[[Path], object]) -> str:
    """A folder in the cache, written once. It appears whole or not at all."""
    folder = generated_root() / name
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            write(partial)
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():  # else another process was quicker
                raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return str(folder)


def demo_folder() -> str:
    def write(folder: Path) -> None:
        for name, seeds in SHARDS.items():
            write_shard(folder / f"{name}.tfrecord", map(_record, seeds))

    return generated("demo", write)


def earlier_demo_folder() -> str:
    """A version before the demo: other class numbers, a few wrong labels, and dim images that were shot again."""

    def record(seed: int) -> dict[str, object]:
        own = _record(seed, exposure=0.3 if seed % 5 < 3 else 0.95 if seed in (4, 19, 34) else 1)
        label = (_label(seed) + (seed in (3, 14, 28, 39))) % len(CLASSES)
        return own | {"label": len(CLASSES) - 1 - label, "label_text": CLASSES[label]}

    def write(folder: Path) -> None:
        write_shard(folder / "train.tfrecord", map(record, [*range(44), 53, 54, *range(100, 103)]))
        write_shard(folder / "val.tfrecord", map(record, [*range(48, 53), *range(55, 58)]))

    return generated("demo-earlier", write)


def _label(seed: int) -> int:
    return seed * 7 // 3 % len(CLASSES)


def _record(seed: int, exposure: float = 1) -> dict[str, object]:
    label = _label(seed)
    height, width = SIZES[seed % len(SIZES)]
    return {
        "image": encode((scene(seed, height, width, label) * exposure).astype(np.uint8)),
        "label": label,
        "label_text": CLASSES[label],
        "grey_raw": scene(seed, 48, 64, label).mean(axis=2).astype(np.float64).tobytes(),
    }
