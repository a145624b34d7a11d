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


def _record(seed: int) -> dict[str, object]:
    label = seed * 7 // 3 % len(CLASSES)
    height, width = SIZES[seed % len(SIZES)]
    return {
        "image": encode(scene(seed, height, width, label)),
        "label": label,
        "label_text": CLASSES[label],
        "grey_raw": scene(seed, 48, 64, label).mean(axis=2).astype(np.float64).tobytes(),
    }
