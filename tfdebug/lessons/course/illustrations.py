"""The illustration that explains each lesson, drawn by the product's own views."""

from collections.abc import Iterator, Sequence

import numpy as np

import tfdebug
from tfdebug.dataset import Dataset
from tfdebug.lessons.marking.examples import Example, Run, identities
from tfdebug.lessons.marking.judges import brightness_changes
from tfdebug.render.blocks import Block, Chart, Columns, Gallery, Text, Tile, blocks_of
from tfdebug.render.images.overlays import with_mask
from tfdebug.render.images.pixels import bars
from tfdebug.results import Array
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.tools.batches.shuffling import Shuffle, mixing
from tfdebug.tools.batches.views.one_batch import Remedies
from tfdebug.tools.patches.views.drawings import PatchDrawings
from tfdebug.tools.reshape import view
from tfdebug.tools.reshape.diagnosis import diagnose, make_request

SHOWN = 6
EPOCHS_SHOWN = 2
IN_A_ROW = 8
SMALL = 112


def readings(dataset: Dataset) -> Iterator[Block]:
    diagnosis = diagnose(make_request(dataset, "image", "float32", "64,64"))
    yield from view.strip(diagnosis)
    yield Columns([view.as_asked(diagnosis), view.candidate(diagnosis, diagnosis.candidates[0]), []])


def strategies(dataset: Dataset) -> Iterator[Block]:
    report = tfdebug.batch(dataset, size=4, strategy="padded", run=0)
    yield Remedies(report, 0, {"source": "lesson:batching", "size": "4"})


def reshaped_and_sliced(dataset: Dataset) -> Iterator[Block]:
    image = _first(dataset, "image")
    sliced = tfdebug.patches(dataset, mode="tiles").image().real.tensors["image"]
    yield Gallery(lambda: [Tile(image, "The panorama")], 440)
    for word, squares in (("Reshaped", image.reshape(sliced.shape)), ("Sliced", sliced)):
        yield _row([Tile(square, f"{word} {number}") for number, square in enumerate(squares)])


def five_crops(dataset: Dataset) -> Iterator[Block]:
    image = tfdebug.patches(dataset, size=(64, 64), mode="five-crop").image()
    yield Gallery(lambda: [Tile(PatchDrawings(image).grid(None), "Where the five crops lie")], 400)
    names = ("top left", "top right", "bottom left", "bottom right", "centre")
    yield _row(list(map(Tile, image.real.tensors["image"], names)))


def signals(dataset: Dataset) -> Iterator[Block]:
    array = _first(dataset, "signals")
    yield _row([Tile(bars(array[number, :, 0]), f"Signal {number} of 1,920\n[60, 2]") for number in range(SHOWN)])


def small_buffer(dataset: Dataset) -> Iterator[Block]:
    if found := mixing(dataset, 16, Shuffle(10)):
        yield from blocks_of(found)


def splits(run: Run, truth: Sequence[Example]) -> Iterator[Block]:
    training, validation = run
    trained = {found for epoch in training for found in identities(epoch, truth)}
    for number, epoch in enumerate(validation[:EPOCHS_SHOWN], 1):
        notes = [f"#{found}" + (": trained on" if found in trained else "") for found in identities(epoch, truth)]
        yield Text(f"Validation in epoch {number}", quiet=True)
        yield _row([Tile(each.image, note) for each, note in zip(epoch, notes, strict=True)], SMALL)


def masks(run: Run, truth: Sequence[Example]) -> Iterator[Block]:
    [epochs] = run
    for number, epoch in enumerate(epochs[:EPOCHS_SHOWN], 1):
        yield Text(f"Epoch {number}, with each mask drawn on its image", quiet=True)
        yield _row([Tile(with_mask(each.image, each.mask)) for each in epoch[:IN_A_ROW]], SMALL)


def brightness(run: Run, truth: Sequence[Example]) -> Iterator[Block]:
    [epochs] = run
    for number, (epoch, changes) in enumerate(
        zip(epochs[:EPOCHS_SHOWN], brightness_changes(run, truth), strict=False), 1
    ):
        images = [each.image.clip(0, 255).astype(np.uint8) for each in epoch[:IN_A_ROW]]
        yield Text(f"Epoch {number}, with each change in levels", quiet=True)
        yield _row([Tile(image, f"{change:+.0f}") for image, change in zip(images, changes, strict=False)], SMALL)


def lost_records(dataset: Dataset) -> Iterator[Block]:
    before = dataset.table.damaged[0][0].record or 0
    counts = {"read": before, "damaged": dataset.table.lost, "intact, but never read": dataset.records - before}
    yield Chart("bars", lambda: {"x": list(counts), "y": list(counts.values())}, "", "records")


def _first(dataset: Dataset, name: str) -> Array:
    return decode_feature(dataset.read([0])[0], dataset.feature(name))[0]


def _row(tiles: list[Tile], width: int = 140) -> Gallery:
    return Gallery(lambda: tiles, width)
