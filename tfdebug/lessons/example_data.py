"""The datasets of the broken examples."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from tfdebug.formats.tfrecord.writer import write_shard
from tfdebug.lessons.demo import generated
from tfdebug.lessons.scenes import CLASSES, encode, scene
from tfdebug.results import Array

Record = dict[str, object]
SIZES = ((120, 160), (120, 160), (160, 100), (72, 160), (96, 96))


def landscape(seed: int, height: int = 120, width: int = 160) -> Array:
    return scene(seed, height, width, seed)


def grey(image: Array) -> Array:
    return np.asarray(Image.fromarray(image).convert("L"))


def darkened(image: Array) -> Array:
    return image // 16


def raw_bytes(seed: int) -> bytes:
    return grey(landscape(seed, 96, 128)).astype(np.float64).tobytes()


def _record(seed: int, image: bytes) -> Record:
    label = seed % len(CLASSES)
    return {"image": image, "label": label, "label_text": CLASSES[label]}


def _dtype() -> Iterator[Record]:
    return (_record(seed, raw_bytes(seed)) for seed in range(8))


def _sizes() -> Iterator[Record]:
    return (_record(seed, encode(landscape(seed, *SIZES[seed % len(SIZES)]))) for seed in range(32))


def _channels() -> Iterator[Record]:
    for seed in range(24):
        image = landscape(seed)
        yield _record(seed, encode(grey(image) if seed % 8 == 2 else image))


def _panoramas() -> Iterator[Record]:
    return (_record(seed, encode(landscape(seed, 150, 500))) for seed in range(3, 11))


def _unlabelled() -> Iterator[Record]:
    for seed in range(20):
        image = encode(landscape(seed))
        yield {"image": image} if seed % 5 == 3 else _record(seed, image)


def _dirty() -> Iterator[Record]:
    for seed in range(48):
        image = landscape(seed)
        if seed in (5, 22):
            image = darkened(image)
        elif seed == 14:
            image = np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(7)))
        file = encode(image)
        yield _record(seed, file[: len(file) * 2 // 3] if seed == 7 else file)


def _dirty_validation() -> Iterator[Record]:
    """The first four are in the training split too."""
    return (_record(seed, encode(landscape(seed))) for seed in (0, 1, 2, 3, *range(48, 56)))


DATASETS: dict[str, dict[str, Callable[[], Iterator[Record]]]] = {
    "dtype": {"train": _dtype},
    "sizes": {"train": _sizes},
    "channels": {"train": _channels},
    "panoramas": {"train": _panoramas},
    "unlabelled": {"train": _unlabelled},
    "dirty": {"train": _dirty, "val": _dirty_validation},
}
"""The records of each split."""


def example_folder(name: str) -> str | None:
    def write(folder: Path) -> None:
        for split, records in DATASETS[name].items():
            write_shard(folder / f"{split}.tfrecord", records())

    return generated(f"example-{name}", write) if name in DATASETS else None
