"""The broken examples: a card for each, which shows the fault and leads to the page with the answer."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfdebug.lessons.example_data import SIZES, darkened, grey, landscape, raw_bytes
from tfdebug.lessons.scenes import scene_mask
from tfdebug.pipeline.steps import Step, to_text
from tfdebug.render.blocks import Diagram, Link
from tfdebug.render.images.padding import hatched
from tfdebug.render.images.pixels import to_pixels
from tfdebug.results import Array

PATCH = 112
PROMISE = [
    Step("parse"),
    Step("decode", {"way": "decode_image"}),
    Step("ensure_shape", {"shape": "120, 160, 3", "check": False}),
]
ERRORS = {
    "dtype": "Input to reshape is a tensor with 24576 values, but the requested shape has 12288",
    "sizes": "Cannot batch tensors with different shapes in component 0. "
    "First element had shape [120,160,3] and element 2 had shape [160,100,3].",
    "unlabelled": "Feature: label (data type: int64) is required but could not be found.",
}
"""What TensorFlow raises on these examples."""


@dataclass(frozen=True)
class View:
    pixels: Array
    caption: str
    is_faulty: bool = False


@dataclass(frozen=True)
class Card:
    link: Link
    views: Sequence[View]
    tag: str = ""
    error: str = ""


@dataclass(frozen=True)
class Cards(Diagram):
    template = "cards.html"
    cards: Sequence[Card]


@functools.cache
def example_cards() -> Cards:
    def card(title: str, page: str, views: Sequence[View], **query: str | int) -> Card:
        return Card(Link(title, page, query), views, page)

    return Cards(
        [
            card("Bytes read as the wrong dtype", "Reshape", _misread(), source="example:dtype", dtype="float32"),
            card("Images that will not batch", "Batches", _padded(), source="example:sizes", size=4),
            card(
                "A shape that the data breaks", "Shapes", _one_grey(), source="example:channels", steps=to_text(PROMISE)
            ),
            card("Patches that drop the edges", "Patches", _cut(), source="example:panoramas", size=PATCH),
            card("Leaks, dark and broken images", "Review", _dirty(), source="example:dirty"),
            card("Silent faults in a training script", "Training", _flipped(), example="true"),
        ]
    )


@functools.cache
def error_cards() -> Cards:
    def card(title: str, name: str, views: Sequence[View]) -> Card:
        link = Link(title, "Explain", {"source": f"example:{name}", "error": ERRORS[name]})
        return Card(link, views, error=ERRORS[name])

    unlabelled = [View(landscape(1), "forest"), View(landscape(2), "glacier"), View(landscape(3), "no label", True)]
    return Cards(
        [
            card("A reshape fails", "dtype", _misread()),
            card("A batch fails", "sizes", _padded()),
            card("Parsing fails", "unlabelled", unlabelled),
        ]
    )


def _misread() -> list[View]:
    def read_as(dtype: str) -> Array:
        return to_pixels(np.frombuffer(raw_bytes(3), dtype)[: 96 * 128].reshape(96, 128, 1))

    return [View(read_as("float32"), "float32", True), View(read_as("float64"), "float64")]


def _padded() -> list[View]:
    views = []
    for seed, (height, width) in list(enumerate(SIZES))[1:4]:
        margins = ((0, 160 - height), (0, 160 - width))
        is_padding = np.pad(np.zeros((height, width), bool), margins, constant_values=True)
        pixels = hatched(np.pad(landscape(seed, height, width), (*margins, (0, 0))), is_padding)
        views.append(View(pixels, f"{height}×{width}", (height, width) != SIZES[0]))
    return views


def _one_grey() -> list[View]:
    odd = View(np.dstack([grey(landscape(2))] * 3), "[…, 1]", True)
    return [View(landscape(0), "[…, 3]"), View(landscape(1), "[…, 3]"), odd]


def _cut() -> list[View]:
    image = landscape(3, 150, 500)
    rows, columns = np.ogrid[:150, :500]
    image[(rows % PATCH < 2) | (columns % PATCH < 2)] = 255
    is_dropped = (rows >= PATCH) | (columns >= 4 * PATCH)
    return [View(hatched(image, is_dropped), f"{is_dropped.mean():.0%} dropped", True)]


def _dirty() -> list[View]:
    truncated = landscape(7)
    truncated[64:] = 128
    return [
        View(landscape(0), "train"),
        View(landscape(0), "val", True),
        View(darkened(landscape(22)), "dark", True),
        View(truncated, "cut off", True),
    ]


def _flipped() -> list[View]:
    image = landscape(2)
    is_marked = scene_mask(2, 120, 160, 2)[..., None] > 0

    def with_mask(pixels: Array) -> Array:
        return np.where(is_marked, pixels // 2 + np.array([127, 30, 90], np.uint8), pixels)

    return [View(with_mask(image), "image and mask"), View(with_mask(image[:, ::-1]), "mask not flipped", True)]
