"""What the values of masks stand for. A colour is the number 0xRRGGBB, which is how TensorFlow gives a palette too."""

import io
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfdebug import storage
from tfdebug.formats import names
from tfdebug.storage import Entry

CLASS_FILE = re.compile(
    r"(.*(label.?map|class(es|.?names?|.?dict|.?map|.?list)|colou?r(s|.?map)|label.?names|palette)\.(txt|csv|tsv)"
    r"|(labels|codes)\.txt)",
    re.IGNORECASE,
)
INSTANCES = re.compile(r"inst|object|panoptic|depth", re.IGNORECASE)
"""The values of a mask of such a name are not the same classes from one image to the next."""
PALETTE = "the palette"
"""Where the classes are from, if no file lists them."""
MOST_CLASSES = 4096
COMMONEST = 16
GREY = 0x010101
RGB = np.array([0x010000, 0x000100, 0x000001])
"""Red, green and blue times this are a colour's number."""


class Look(NamedTuple):
    """Of one image."""

    flatness: float = 0
    """The share of its pixels that have one of its few commonest values."""
    is_coloured: bool = False
    """TensorFlow gives it three channels or four, and not all its pixels are grey."""
    palette: tuple[int, ...] = ()


class Class(NamedTuple):
    number: int
    name: str
    colour: int | None


def look_at(entry: Entry) -> Look:
    from PIL import Image

    data = storage.read(entry.path, 0, entry.size)
    try:
        with Image.open(io.BytesIO(data)) as image:
            palette = np.array(image.getpalette() or () if image.mode == "P" else (), np.int64).reshape(-1, 3)
            pixels = np.asarray(image)[:: image.height // 256 + 1, :: image.width // 256 + 1]
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):  # the scan reports it
        return Look()
    is_coloured = pixels.ndim == 3 and pixels.shape[2] > 2
    values = pixels[..., :3] @ RGB if is_coloured else pixels
    counts = np.sort(np.unique(values, return_counts=True)[1])
    return Look(counts[-COMMONEST:].sum() / values.size, is_coloured, tuple((palette @ RGB).tolist()))


def parse_classes(text: str) -> list[Class]:
    """A line a class: its name, with any number or colour before or after. Empty for a file of another kind.

    >>> parse_classes("name,r,g,b\\nsky,0,0,255\\nroad 2,1,0,0")
    [Class(number=0, name='sky', colour=255), Class(number=1, name='road 2', colour=65536)]
    >>> parse_classes("Pixel Value, Class\\n0, background\\n255, cell")[1]
    Class(number=255, name='cell', colour=None)
    """
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("# ")]
    if len(lines) > MOST_CLASSES or any(suffix in text.lower() for suffix in names.IMAGE_SUFFIXES):
        return []
    parsed = list(map(_name_and_numbers, lines))
    if len(parsed) > 1 and all(numbers for _, numbers in parsed[1:]):  # the first line may be a header
        parsed = [(name, numbers) for name, numbers in parsed if numbers]
    else:
        parsed = [(line, []) for line in lines if line != "__ignore__"]
    return [_class(place, name, numbers) for place, (name, numbers) in enumerate(parsed)]


def _name_and_numbers(line: str) -> tuple[str, list[int]]:
    """A colour such as #ff8000 is three numbers."""
    line = re.sub(r"#([0-9a-fA-F]{6})\b", lambda found: ",".join(map(str, bytes.fromhex(found[1]))), line)
    has_delimiter = re.search("[,;:]", line)
    cells = [cell.strip(" \"'()[]") for cell in (re.split("[,;:]", line) if has_delimiter else line.split())]
    words = [cell for cell in cells if cell and not cell.isdecimal()]
    return " ".join(words[:1] if has_delimiter else words), [int(cell) for cell in cells if cell.isdecimal()]


def _class(place: int, name: str, numbers: Sequence[int]) -> Class:
    number = numbers[0] if len(numbers) in (1, 4) else place
    colour = int(RGB @ numbers[-3:]) if len(numbers) >= 3 else None
    return Class(number, name or str(number), colour)


def classes_for(listed: Sequence[Class], looks: Sequence[Look]) -> dict[int, Class]:
    """By the value in the mask as TensorFlow decodes it."""
    palette = max((look.palette for look in looks), key=len)
    palettes = [look.palette for look in looks if look.palette]  # an odd mask may have none
    is_shared = 2 * len(palettes) > len(looks) and all(own == palette[: len(own)] for own in palettes)
    has_colours = bool(listed) and all(own.colour is not None for own in listed)
    if has_colours and (palette or any(look.is_coloured for look in looks)):
        by_colour = {own.colour or 0: own for own in reversed(listed)}
        if not palette or by_colour.keys() & set(palette[1:]):
            return dict(reversed(by_colour.items()))
    if is_shared:
        called = {own.number: own.name for own in listed}
        found: dict[int, Class] = {}
        for number, colour in enumerate(palette):
            found.setdefault(colour, Class(number, called.get(number, str(number)), colour))
        return found
    if any(look.is_coloured for look in looks):  # numbers, repeated in three channels
        return {own.number * GREY: own._replace(colour=own.number * GREY) for own in listed}
    return {own.number: own._replace(colour=None) for own in listed}
