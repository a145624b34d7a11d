"""The pictures that Python code read: image files, and the rows of the arrays that it loaded."""

import functools
import os
import re
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tfdebug.formats.names import IMAGE_SUFFIXES
from tfdebug.results import Array
from tfdebug.tracing.audit.evidence import once
from tfdebug.tracing.audit.provenance.formats import arrays_in, picture_in, text_in
from tfdebug.tracing.audit.provenance.lineup import Lineup
from tfdebug.tracing.audit.records import is_file
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.parts import MOST_CHANNELS
from tfdebug.tracing.epochs.planes import SIDE, are_pictures, planes_of
from tfdebug.tracing.epochs.tags import BETWEEN_FIELDS
from tfdebug.tracing.script.opening import TABLE_SUFFIXES, Opened

READING_SHARE = 1 / 4
"""Of the time that the probes left."""
MOST_ROWS = 2000
"""Of one array."""
THREADS = 4
AT_ONCE = 64
COMMON = 0.2
"""A word in this share of all names says what kind of file it is, and not which."""
MOST_NAMESAKES = 40


class Shelf:
    """Reads each source once, for all the datasets of a training."""

    def __init__(self) -> None:
        self.arrays: dict[bytes, Array] = {}
        self.planes: dict[bytes, Array | None] = {}
        self.seconds = 0.0
        self._texts: dict[bytes, bytes] = {}
        self._names: dict[bytes, list[bytes]] = {}

    def names_in(self, path: bytes) -> list[bytes]:
        if path not in self._names:
            arrays = {key: array for key, array in arrays_in(path).items() if array.ndim}
            is_one = b"" in arrays and _is_one_picture(arrays[b""].shape)
            self._names[path] = [path] * (is_one or os.fsdecode(path).lower().endswith((*IMAGE_SUFFIXES, ".json")))
            for key, array in () if is_one else arrays.items():
                self.arrays[title := b"<%s>" % b" ".join([path, key]).strip()] = array
                rows = range(0, len(array), len(array) // MOST_ROWS or 1) if are_pictures(array.shape) else ()
                self._names[path] += [row_name(title, row) for row in rows]
        return self._names[path]

    def texts(self, opened: Opened) -> dict[bytes, bytes]:
        """Of the label files, tables and other text files."""
        for path in list(opened.places):
            if path not in self._texts and os.fsdecode(path).lower().endswith(TABLE_SUFFIXES):
                self._texts[path] = text_in(path)
        return {path: text for path, text in self._texts.items() if text}

    def picture(self, name: bytes, least_side: int | None = None) -> Array | None:
        title, _, row = name.partition(BETWEEN_FIELDS)
        picture = self.arrays[title][int(row)] if row else picture_in(name, least_side)
        is_picture = picture is not None and picture.dtype.kind in "biuf" and are_pictures((1, *picture.shape))
        return picture if is_picture else None

    def plane(self, name: bytes) -> Array | None:
        if name not in self.planes:
            picture = self.picture(name, 2 * SIDE)
            self.planes[name] = None if picture is None else planes_of(picture[None])[0]
        return self.planes[name]


def row_name(title: bytes, row: int) -> bytes:
    """As a record is named in an origin."""
    return b"%s%s%d" % (title, BETWEEN_FIELDS, row)


def _is_one_picture(shape: tuple[int, ...]) -> bool:
    return (len(shape) == 2 and min(shape) >= SIDE) or (len(shape) == 3 and shape[2] <= MOST_CHANNELS)


@once
def shelf_of(opened: Opened) -> Shelf:
    return Shelf()


class Sources:
    """Those that had been read when it was made."""

    def __init__(self, opened: Opened, seconds: float) -> None:
        self.shelf = shelf = shelf_of(opened)
        self.every = [name for path in list(opened.places) for name in shelf.names_in(path)]
        unread = [name for name in self.every if name not in shelf.planes]
        with ThreadPoolExecutor(THREADS) as pool:
            while unread and shelf.seconds < seconds:
                began = time.perf_counter()
                list(pool.map(shelf.plane, unread[:AT_ONCE]))
                del unread[:AT_ONCE]
                shelf.seconds += time.perf_counter() - began
        self.is_all = not unread and all(len(each) <= MOST_ROWS for each in shelf.arrays.values() if each.ndim > 2)
        copies = defaultdict(list)
        for name in self.every:
            if (plane := shelf.planes.get(name)) is not None:
                copies[plane.tobytes()].append(name)
        self.copies = {names[0]: names for names in copies.values()}
        """Equal pictures count as one, under the first of their names."""
        self.names = np.array(list(self.copies), object)
        planes = np.frombuffer(b"".join(copies), np.uint8).reshape(-1, SIDE, SIDE)
        self.lineup = Lineup(planes, has_all=self.is_all)

    def namesakes(self, name: bytes) -> list[bytes]:
        """The other sources that are named for the same example, such as its mask."""
        return [other for other in self._by_key[self._key(name)] if other != name][:MOST_NAMESAKES]

    def kind(self, name: bytes) -> tuple[object, ...]:
        """Equal for the images of one folder or array, and another for the masks among them."""
        home = (os.path.dirname(name), os.path.splitext(name)[1]) if is_file(name) else (_title(name),)
        return *home, frozenset(_words(name) & self._common)

    def _key(self, name: bytes) -> object:
        title, _, row = name.partition(BETWEEN_FIELDS)
        if row:
            return row, len(self.shelf.arrays[title])
        return frozenset(_words(name) - self._common) or os.path.dirname(name)

    @functools.cached_property
    def _common(self) -> set[bytes]:
        counts = Counter(word for name in self.every for word in _words(name))
        return {word for word, count in counts.items() if count > max(COMMON * len(self.every), 4)}

    @functools.cached_property
    def _by_key(self) -> dict[object, list[bytes]]:
        found = defaultdict(list)
        for name in self.every:
            found[self._key(name)].append(name)
        return found


def _title(name: bytes) -> bytes:
    return name.partition(BETWEEN_FIELDS)[0]


def stem(name: bytes) -> bytes:
    """That of a row is its whole name."""
    return name if name[:1] == b"<" else os.path.splitext(os.path.basename(name))[0]


def _words(name: bytes) -> set[bytes]:
    """A number is told apart by the numbers before it, and has no zeros in front."""
    text = b"" if name[:1] == b"<" else stem(name).lower()
    numbers = [number.lstrip(b"0") for number in re.findall(rb"\d+", text)]
    return {*re.findall(rb"[^\d\W_]+", text), *(b"%d:%s" % each for each in enumerate(numbers))}


def sources_in(tried: Attempt) -> Sources:
    """Made anew only where Python code has read more since."""
    opened = tried.training.opened
    kept = vars(shelf_of(opened))
    if kept.get("count") != len(opened.places):
        kept.update(count=len(opened.places), sources=Sources(opened, READING_SHARE * tried.seconds_left))
    sources: Sources = kept["sources"]
    return sources
