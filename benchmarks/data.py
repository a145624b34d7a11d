"""Datasets for the benchmarks, generated once into `benchmarks/.work`.

`PHOTOS` names a folder of real JPEGs to cut them from. Without it they are collages, which flatter a scan.
"""

import functools
import gzip
import io
import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from tfdebug.formats.tfrecord.frames import frame
from tfdebug.formats.tfrecord.writer import example, write_shard

WORK = Path(__file__).parent / ".work"
PHOTOS = Path(os.environ["PHOTOS"]).resolve() if os.environ.get("PHOTOS") else None
SAMPLES = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "hubble_deep_field")
CLASSES = 10


def generated(write):
    """Turns `write(folder, *arguments)` into a function of the arguments that returns the finished folder."""

    @functools.wraps(write)
    def folder_of(*arguments):
        folder = WORK / (PHOTOS.name if PHOTOS else "collages") / "-".join([write.__name__, *map(str, arguments)])
        if not folder.is_dir():
            partial = folder.with_name(folder.name + ".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            write(partial, *arguments)
            partial.rename(folder)
        return folder

    return folder_of


def write_shards(folder, records, count, shards):
    for shard in range(shards):
        write_shard(folder / f"train-{shard:05}-of-{shards:05}.tfrecord", itertools.islice(records, count // shards))


@functools.cache
def samples():
    return [Image.fromarray(getattr(skimage.data, name)()) for name in SAMPLES]


@functools.cache
def real_photos():
    return sorted(path for path in PHOTOS.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))


def photo(seed, width=500, height=375):
    return (crop if PHOTOS else collage)(seed, width, height)


def crop(seed, width, height):
    """A random part of one real photo, resized."""
    random = np.random.default_rng(seed)
    with Image.open(real_photos()[seed % len(real_photos())]) as source:
        size = np.array([width, height]) * min(source.width / width, source.height / height) * random.uniform(0.6, 1)
        corner = (source.size - size) * random.random(2)
        return source.convert("RGB").resize((width, height), Image.Resampling.BILINEAR, (*corner, *(corner + size)))


def collage(seed, width, height):
    """Parts of four of scikit-image's sample photos side by side, so that no two are alike."""
    random, canvas = np.random.default_rng(seed), Image.new("RGB", (width, height))
    x, y = int(width * random.uniform(0.3, 0.7)), int(height * random.uniform(0.3, 0.7))
    for left, top, right, bottom in ((0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)):
        source = samples()[random.integers(len(SAMPLES))]
        size = np.array(source.size) * random.uniform(0.5, 0.9)
        corner = (source.size - size) * random.random(2)
        canvas.paste(
            source.resize((right - left, bottom - top), Image.Resampling.NEAREST, (*corner, *(corner + size))),
            (left, top),
        )
    return canvas


def jpeg(image, quality=92):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()


@generated
def photo_folder(folder, count, width=500, height=375):
    """JPEGs in a folder a class. One in four is a portrait."""
    for seed in range(count):
        path = folder / f"class{seed % CLASSES}" / f"{seed:06}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(jpeg(photo(seed, *((width, height) if seed % 4 else (height, width)))))


@generated
def photo_records(folder, count, width=500, height=375):
    """The same JPEGs in four shards."""
    paths = sorted(photo_folder(count, width, height).glob("*/*.jpg"), key=lambda path: path.name)
    records = ({"image": path.read_bytes(), "label": n % CLASSES, "name": path.name} for n, path in enumerate(paths))
    write_shards(folder, records, count, 4)


@generated
def tiny_records(folder, count):
    """JPEGs of 32 × 32 in shards of 100,000, cut from photos side by side, so that few are alike."""

    def records():
        for seed in itertools.count():
            pixels = np.asarray(photo(seed, 128, 96))
            for top, left in itertools.product(range(0, 96, 32), range(0, 128, 32)):
                yield {
                    "image": jpeg(Image.fromarray(pixels[top : top + 32, left : left + 32])),
                    "label": seed % CLASSES,
                }

    write_shards(folder, records(), count, max(count // 100_000, 1))


@generated
def tiny_files(folder, count):
    pixels = np.asarray(collage(0, 1500, 1500))
    for index in range(count):
        path, (top, left) = folder / f"class{index % CLASSES}" / f"{index:06}.jpg", divmod(index * 17 % 1468**2, 1468)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(jpeg(Image.fromarray(pixels[top : top + 32, left : left + 32])))


def _small_payloads(count):
    """Only the pixels and the label differ, so each record is a template with those put in."""
    pixels, random = np.asarray(collage(0, 2400, 2400).convert("L")), np.random.default_rng(0)
    marker = b"\xab" * 784
    templates = [
        example({"image_raw": marker, "height": 28, "width": 28, "depth": 1, "label": label}).split(marker)
        for label in range(CLASSES)
    ]
    for place, label in zip(
        random.choice(2372**2, count, replace=False).tolist(),
        random.integers(CLASSES, size=count).tolist(),
        strict=True,
    ):
        top, left = divmod(place, 2372)
        yield pixels[top : top + 28, left : left + 28].tobytes().join(templates[label])


@generated
def small_records(folder, count, shards):
    """784 raw bytes and four integers a record."""
    payloads = _small_payloads(count)
    for shard in range(shards):
        with (folder / f"train-{shard:05}-of-{shards:05}.tfrecord").open("wb") as file:
            file.writelines(map(frame, itertools.islice(payloads, count // shards)))


@generated
def gzip_records(folder, count, shards):
    for path in small_records(count, shards).iterdir():
        (folder / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 1))


@generated
def wide_records(folder, count):
    """500 scalar features: integers, floats and words."""
    random = np.random.default_rng(0)

    def record():
        numbers = random.integers(1000, size=500).tolist()
        return {f"column_{n}": (number, number / 7, f"word{number % 20}")[n % 3] for n, number in enumerate(numbers)}

    distinct = [frame(example(record())) for _ in range(1000)]
    for shard in range(4):
        picks = random.integers(1000, size=count // 4)
        (folder / f"train-{shard:05}-of-00004.tfrecord").write_bytes(b"".join(distinct[pick] for pick in picks))


@generated
def float_lists(folder, count):
    """10,000 floats a record."""
    random = np.random.default_rng(0)
    write_shards(
        folder, ({"signal": random.standard_normal(10_000), "label": n % CLASSES} for n in range(count)), count, 4
    )
