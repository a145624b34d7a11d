"""Reading a source as it is stored. What cannot be read gives nothing, since the script may never have needed it."""

import codecs
import contextlib
import io
import json
import math
import os
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from PIL import ExifTags, Image, ImageDraw

from tfdebug.results import Array
from tfdebug.tracing.script.opening import ARRAY_SUFFIXES

LARGEST = 400_000_000
"""Bytes of an archive or a table."""
LARGEST_TEXT = 30_000_000
FEWEST_PIXELS = 256
MOST_TABLE_ROWS = 2001
"""One more than is compared, which tells that there are others."""
UNREADABLE = (OSError, ValueError, EOFError, SyntaxError, zipfile.BadZipFile, Image.DecompressionBombError)


def unnoted(path: bytes) -> io.BufferedReader:
    """An open file that does not count as read by the script."""
    return io.BufferedReader(io.FileIO(path))


def text_in(path: bytes) -> bytes:
    with contextlib.suppress(OSError), unnoted(path) as file:
        return file.read().removeprefix(codecs.BOM_UTF8).strip() if os.path.getsize(path) < LARGEST_TEXT else b""
    return b""


def picture_in(path: bytes, least_side: int | None) -> Array | None:
    """A palette gives its numbers. With `least_side` it gives its colours, and a JPEG may come smaller."""
    if path.endswith(b".npy"):
        return arrays_in(path).get(b"")
    with contextlib.suppress(*UNREADABLE, KeyError, TypeError), unnoted(path) as file:
        if path.endswith(b".json"):
            return _drawn(json.load(file))
        image = Image.open(file)
        if image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation, 1) > 1:
            return None  # some readers turn it, and others do not
        if least_side:
            image.draft(image.mode, (least_side, least_side))
        return np.asarray(image.convert("RGB") if least_side and image.mode in ("P", "CMYK") else image)
    return None


def _drawn(labelme: dict[str, Any]) -> Array:
    """The mask of LabelMe's polygons."""
    mask = Image.new("L", (labelme["imageWidth"], labelme["imageHeight"]))
    names = sorted({shape["label"] for shape in labelme["shapes"]})
    for shape in (shape for shape in labelme["shapes"] if len(shape["points"]) > 2):
        ImageDraw.Draw(mask).polygon(list(map(tuple, shape["points"])), 1 + names.index(shape["label"]))
    return np.asarray(mask)


def arrays_in(path: bytes) -> dict[bytes, Array]:
    """By their keys, of which a `.npy` file has none."""
    name = os.fsdecode(path)
    with contextlib.suppress(*UNREADABLE):
        if name.endswith(".csv") and os.path.getsize(path) < LARGEST:
            return _pixels_in_table(path)
        if name.endswith(ARRAY_SUFFIXES):
            loaded = np.load(name, mmap_mode="r")
            if isinstance(loaded, np.ndarray):
                return {b"": loaded}
            with loaded:
                if sum(entry.file_size for entry in loaded.zip.infolist()) < LARGEST:
                    return {key.encode(): loaded[key] for key in loaded}
    return {}


def _pixels_in_table(path: bytes) -> dict[bytes, Array]:
    """Square grey images, in one column of text or in the last columns, and the other columns. Its first rows only."""
    with unnoted(path) as file:
        if max(len(file.readline()) for _ in range(2)) < 2 * FEWEST_PIXELS:
            return {}
        file.seek(0)
        table = pd.read_csv(file, nrows=MOST_TABLE_ROWS)
    texts = [name for name, value in table.iloc[0].items() if str(value).count(" ") >= FEWEST_PIXELS - 1]
    names = texts[:1] or table.columns[-(math.isqrt(len(table.columns)) ** 2) :]
    pixels = np.array([text.split() for text in table[names[0]]] if texts else table[names], np.float32)
    side = math.isqrt(pixels.shape[1])
    others = {str(name).encode(): column.to_numpy() for name, column in table.drop(columns=names).items()}
    return {b"pixels": pixels.reshape(len(table), side, side), **others} if side**2 >= FEWEST_PIXELS else {}
