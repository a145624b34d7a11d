"""One image's patches: the grid, and beside it the sheet of what tf.data gives."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import Block, Diagram, Gallery, Section, Text, Tile, Verdict
from tfdebug.results import Array
from tfdebug.text import counted, shape_text
from tfdebug.tools.patches.one_image import OneImage
from tfdebug.tools.patches.views.drawings import PatchDrawings
from tfdebug.tools.patches.views.sheet import PatchSheet, one_patch

CHOSEN_SIDE = 300


@dataclass(frozen=True)
class Panel:
    title: str
    note: str
    alt: str
    pixels: Array
    caption: str = ""
    keys: Mapping[str, str] = field(default_factory=dict)
    """What each of the style sheet's swatches means."""
    legend: Mapping[str, tuple[int, int, int] | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Panels(Diagram):
    template = "panels.html"

    panels: list[Panel]
    are_stacked: bool


class ImageView:
    def __init__(self, image: OneImage, chosen: int = 0) -> None:
        self.image = image
        self.chosen = chosen
        self.drawings = PatchDrawings(image)
        self.sheet = None
        self.problem = ""
        try:
            self.sheet = PatchSheet(image, chosen, self.drawings.room) if len(image.windows) else None
        except TfdebugError as error:  # the grid needs no TensorFlow, and still says much
            self.problem = str(error)

    def panels(self) -> Panels:
        sheet = [self._sheet_panel(self.sheet)] if self.sheet else []
        return Panels([self._grid_panel(), *sheet], self.drawings.is_wide)

    def patch_at(self, panel: int, down: float, across: float) -> int | None:
        """For fractions of the height and width of a panel's image."""
        if self.sheet and panel == 1:
            return self.sheet.patch_at(down, across)
        return self.image.patch_at(*self.drawings.point(down, across)) if len(self.image.windows) else None

    def details(self) -> Iterator[Block]:
        image = self.image
        if self.problem:
            yield Verdict("warning", self.problem)
        size = image.plan.size
        if image.plan.mode in ("five-crop", "ten-crop") and size and isinstance(size[0], float) and size[0] == size[1]:
            yield _naive_five_crop(image, size[0])
        if self.sheet:
            yield Section("The chosen patch, the coverage, and the image put back together", self._closer)

    def _grid_panel(self) -> Panel:
        image = self.image
        drawings = self.drawings
        gives = counted(len(image.windows), "patch", "patches")
        if image.plan.mode in ("sliding", "tiles") and len(image.windows):
            gives += ", {} down and {} across".format(*(axis.count[0] for axis in image.grids[0]))
        keys = {"dropped": "in no patch"} if drawings.drops_some else {}
        keys |= {"padding": "padding"} if drawings.is_padded else {}
        on_sheet = self.sheet.patches if self.sheet and not self.sheet.is_whole else None
        pixels = drawings.grid(self.chosen if len(image.windows) else None, on_sheet)
        note = f"{shape_text(image.shape)} gives {gives}"
        return Panel(f"Record {image.number}", note, "The grid", pixels, "", keys, drawings.tile.legend)

    def _sheet_panel(self, sheet: PatchSheet) -> Panel:
        image = self.image
        patches = image.real.tensors[image.feature.name]
        caption = f"{self._place()}."
        if not sheet.is_whole:
            caption += f" These are the {len(sheet.patches):,} of {len(patches):,} within the grid's blue frame."
        maker = "tf.image.extract_patches" if image.plan.uses_extract_patches else "tf.data"
        note = f"{maker} gives {patches.dtype} {shape_text(patches.shape)}"
        return Panel("Its patches", note, "The sheet of patches", sheet.pixels(self.chosen), caption)

    def _place(self) -> str:
        top, left, bottom, right = self.image.windows[self.chosen].tolist()
        return f"Patch {self.chosen}: rows {top} to {bottom - 1}, columns {left} to {right - 1}"

    def _closer(self) -> list[Block]:
        def draw() -> list[Tile]:
            return [
                Tile(one_patch(self.image, self.chosen, CHOSEN_SIDE), self._place()),
                Tile(self.drawings.coverage(), "Coverage: red is dropped, and blue is in several patches"),
                Tile(self.drawings.reassembled(), "The image put back together from its patches"),
            ]

        static = f"The static shape of an image's patches is {shape_text(self.image.real.static_shape)}."
        return [Gallery(draw, CHOSEN_SIDE), Text(static, quiet=True)]


def _naive_five_crop(image: OneImage, fraction: float) -> Block:
    corner = " × ".join(str(axis.size[0]) for axis in image.grids[0])
    centre = " × ".join(str(naive_centre(length, fraction)) for length in image.shape[:2])
    naive = f"tf.image.central_crop(image, {fraction}) gives {centre} here"
    if centre == corner:
        return Text(f"{naive}, as the corners are. On other sizes it rounds the other way.", quiet=True)
    return Verdict(
        "info",
        f"The naive five-crop fails on this image: {naive}, since it rounds the margins down, but the corners are "
        f"{corner}, so tf.stack raises. These crops all take the one size.",
    )


def naive_centre(length: int, fraction: float) -> int:
    """What `tf.image.central_crop` gives, which takes equal whole margins off both ends."""
    return length - 2 * math.floor((length - length * fraction) / 2)
