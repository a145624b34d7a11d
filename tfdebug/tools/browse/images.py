"""One record's images as blocks: each whole, its slices, its bands or channels, and a part of one enlarged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Block, Columns, Gallery, Sheet, Text, Tile, cell_text
from tfdebug.render.images.pixels import to_pixels
from tfdebug.render.images.slices import Stack
from tfdebug.render.images.thumbnails import THUMBNAIL, composite_tile, feature_pixels, record_tile
from tfdebug.schema.content.bands import composite_of
from tfdebug.schema.feature import Feature
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.table.no_data import no_data_in
from tfdebug.tools.browse.record import RecordReport

LARGE = 480
"""The side on screen of the main image, which then fits the first screen."""
BESIDE = 420
"""Of one with small ones beside it."""
SMALL = 110
"""Of a slice or a channel."""
PLANES = 32
SLICES = 12
WINDOW = 448
"""The zoomed part's side on screen."""
CELLS = 4
"""The rows and columns whose values are listed."""


@dataclass(frozen=True)
class Viewing:
    """What a reader has chosen on the Records page. What is left out, the data decides."""

    stack: Stack | None = None
    slice: int | None = None
    bands: Sequence[str] = ()
    """Red, green and blue."""
    shows_mask: bool | None = None


def stacks_in(report: RecordReport) -> list[Feature]:
    """Volumes and videos first, then their masks."""
    stacks = [each for each in report.dataset.features.values() if each.is_stack and _is_there(report, each)]
    return sorted(stacks, key=lambda each: (each.is_meant_as_mask, each != report.dataset.main_feature))


def _is_there(report: RecordReport, feature: Feature) -> bool:
    return len(report.record.values.get(feature.key, ())) > 0


def images_view(report: RecordReport, viewing: Viewing) -> Iterator[Block]:
    dataset = report.dataset
    if bands := [band for band in dataset.schema.bands if _is_there(report, band)]:
        chosen = [dataset.feature(name) for name in viewing.bands] or composite_of(bands)
        composite = partial(composite_tile, dataset, report.record, chosen, BESIDE, bool(viewing.shows_mask))
        yield _with_small_ones(composite, [partial(_band, report, band) for band in bands[:PLANES]])
    for feature in dataset.schema.with_pixels:
        if _is_there(report, feature) and not feature.is_stack and not feature.is_band:
            side = LARGE if feature == dataset.main_feature else THUMBNAIL
            yield _gallery([partial(_whole, report, feature)], side)
            channels = (*feature.reading.shape, 1)[2] or 0
            if channels > 4:
                yield _gallery([partial(_channel, report, feature, n) for n in range(min(channels, PLANES))], SMALL)
    for feature in [viewing.stack.feature] if viewing.stack else stacks_in(report):
        yield from _stack_view(viewing.stack or Stack(dataset, report.record, feature), viewing)


def _stack_view(stack: Stack, viewing: Viewing) -> Iterator[Block]:
    feature = stack.feature
    shows_mask = viewing.shows_mask is not False
    try:
        spread = np.unique(np.linspace(0, len(stack) - 1, SLICES).round().astype(int)).tolist()
    except TfdebugError as error:
        yield Gallery(partial(list, [Tile(None, f"{feature.name}: {error}")]), SMALL)
        return

    def large() -> Tile:
        tile = stack.tile(stack.best if viewing.slice is None else viewing.slice, BESIDE, shows_mask)
        masked = f", with {stack.mask.feature.name}" if stack.mask and shows_mask else ""
        return replace(tile, caption=f"{feature.name}: {tile.caption} of {len(stack)}{masked}")

    def small(index: int) -> Tile:
        return replace(stack.tile(index, THUMBNAIL, shows_mask), legend={})

    yield _with_small_ones(large, [partial(small, index) for index in spread])


def _with_small_ones(large: Callable[[], Tile], small: Sequence[Callable[[], Tile]]) -> Columns:
    return Columns([[_gallery([large], BESIDE)], [_gallery(small, SMALL)]])


def _gallery(tiles: Sequence[Callable[[], Tile]], width: int) -> Gallery:
    def drawn(tile: Callable[[], Tile]) -> Tile:
        try:
            return tile()
        except TfdebugError as error:
            return Tile(None, str(error))

    return Gallery(lambda: list(map(drawn, tiles)), width)


def _whole(report: RecordReport, feature: Feature) -> Tile:
    return replace(record_tile(report.dataset, report.record, feature, LARGE), caption=feature.name)


def _channel(report: RecordReport, feature: Feature, channel: int) -> Tile:
    (array,) = decode_feature(report.record, feature, most=1)
    return Tile(to_pixels(array[..., channel]), f"channel {channel}")


def _band(report: RecordReport, band: Feature) -> Tile:
    (array,) = decode_feature(report.record, band, most=1)
    is_marked = no_data_in(array)
    gaps = "" if is_marked is None else f"\n{is_marked.mean():.1%} no data"
    return replace(composite_tile(report.dataset, report.record, [band]), caption=band.name + gaps)


def sides_of(report: RecordReport, name: str) -> tuple[int, int]:
    """The height and width of the image that `zoom_view` enlarges; 1 where they are not known."""
    dataset = report.dataset
    shapes = dataset.image_shapes(name)[dataset.image_rows(name).searchsorted(report.record.row) :]
    height, width, _ = shapes[0].clip(1).tolist() if len(shapes) else (1, 1, 1)
    return height, width


def zoom_view(report: RecordReport, name: str, zoom: int, top: int, left: int) -> Iterator[Block]:
    """Part of an image, pixel for pixel."""
    feature = report.dataset.feature(name)
    arrays = decode_feature(report.record, feature, most=1)
    if not arrays or not (array := arrays[0]).size:
        return
    top = min(top, array.shape[0] - 1)
    left = min(left, array.shape[1] - 1)
    side = WINDOW // zoom
    window = feature_pixels(feature, array)[top : top + side, left : left + side]
    caption = f"Rows {top} to {top + window.shape[0] - 1}, columns {left} to {left + window.shape[1] - 1}, at {zoom}×"
    corner = np.atleast_3d(array)[top : top + CELLS, left : left + CELLS]
    rows = [
        {"row": top + y} | {f"column {left + x}": " ".join(map(cell_text, pixel)) for x, pixel in enumerate(line)}
        for y, line in enumerate(corner)
    ]
    note = "Values at the top left."
    if feature.is_encoded_image:
        note += " Pillow decodes them: a JPEG can differ from TensorFlow's by a few levels, and 16-bit colour shows 8."
    image = Gallery(lambda: [Tile(window, caption)], window.shape[1] * zoom, square=False)
    yield Columns([[image], [Sheet(rows), Text(note, quiet=True)]])
