"""COCO: one JSON file that lists images, and objects with boxes, polygons, run lengths and keypoints."""

import contextlib
import gc
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

import msgspec

from tfdebug import storage
from tfdebug.errors import ReadError
from tfdebug.formats import names
from tfdebug.formats.base import Target
from tfdebug.labels.joining.matching import name_from
from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL, Annotations, Beside, Code, LabelSet, Problem
from tfdebug.labels.objects import entries
from tfdebug.labels.objects.coco_entries import FUNCTIONS, coco_entries
from tfdebug.labels.objects.features import KEYPOINTS, POLYGON_XY
from tfdebug.results import Array
from tfdebug.runtime.code import literal
from tfdebug.storage import Entry
from tfdebug.text import counted

ROLES = {
    BOXES: "box layout=xywh units=pixels",
    BOX_LABEL: "label",
    LABEL: "label",
    KEYPOINTS: "keypoints layout=xyv units=pixels",
    POLYGON_XY: "keypoints layout=xy units=pixels",
}
TASKS = ("image_info", "captions", "labels", "stuff", "panoptic", "keypoints")
"""The words in the names of COCO's other files, the least telling first. Its instances go before them all."""
UNREAD = {"caption": "the captions", "segments_info": "the ids of the panoptic segments"}
"""By a key of an annotation."""
END_BYTES = 1 << 16


class Annotation(TypedDict, total=False):
    """The keys that are read. Outlines are most of a file, so each stays text until its image's turn."""

    id: Any
    image_id: Any
    category_id: Any
    bbox: Any
    iscrowd: Any
    keypoints: Any
    caption: Any
    segments_info: Any
    segmentation: msgspec.Raw


class Document(TypedDict, total=False):
    images: Any
    categories: Any
    annotations: list[Annotation]


@dataclass(frozen=True)
class Coco(LabelSet):
    @classmethod
    def find(cls, beside: Beside) -> Iterable[Self]:
        folders = names.by_folder(beside.ending(".json")).values()
        files = [file for own in folders if len(own) <= names.MANY_FILES for file in own]  # not a file an image
        return [cls(file.path, (file.path,)) for file in itertools.compress(files, storage.map_files(_is_coco, files))]

    @property
    def preference(self) -> int:
        name = names.name_of(self.path).lower()
        return next((rank - len(TASKS) for rank, task in enumerate(TASKS) if task in name), 0)

    def read(self) -> Annotations:
        with self._parsing():
            return self._annotations(_document(self.path, Document))

    def write(self, keep: Array, target: Target) -> None:
        with self._parsing():
            data = entries.read_file(self.path) if keep.all() else _with_only(_document(self.path, dict), keep)
        storage.write_new(target(self.path), [data])

    def code(self, root: str) -> Code:
        name = literal(name_from(root, self.path))
        call = f"coco_entries(json.loads(as_text(read_bytes({name}))), {name}, warn)"
        helpers = (entries.as_text, entries.declared_size, entries.box_around, *FUNCTIONS)
        return entries.as_code(call, *helpers)

    def _annotations(self, coco: dict[str, Any]) -> Annotations:
        problems = [Problem(self.path, message) for message in _repeated_ids(coco)]
        classes = {int(each["id"]): str(each.get("name", each["id"])) for each in coco.get("categories") or ()}
        found = coco_entries(coco, self.path, entries.noting(problems), _parsed)
        first = next(iter(coco.get("annotations") or ()), ())
        name = names.name_of(self.path)
        unread = [(f"{what} in {name}", "They are not read.") for key, what in UNREAD.items() if key in first]
        return replace(entries.gathered(found, ROLES, classes or None, problems), unread=unread)

    @contextlib.contextmanager
    def _parsing(self) -> Iterator[None]:
        """The garbage collector waits meanwhile: it would search millions of new objects, again and again."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except json.JSONDecodeError as error:
            raise ReadError(f"It is not valid JSON: {error}.") from None
        except KeyError as error:
            raise ReadError(f"It is not valid COCO: the key {error} is missing.") from None
        except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
            raise ReadError(f"It is not valid COCO: {error}.") from None
        finally:
            if was_collecting:
                gc.enable()


def _document(path: str, shape: type) -> Any:
    data = entries.read_file(path)
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError):
        # json is slower, but takes NaN and a byte order mark, and names the line of a fault.
        return json.loads(entries.as_text(data))


def _parsed(value: Any) -> Any:
    return msgspec.json.decode(value) if isinstance(value, msgspec.Raw) else value


def _with_only(coco: dict[str, Any], keep: Array) -> bytes:
    kept = list(itertools.compress(coco["images"], keep))
    dropped = {image["id"] for image in coco["images"]} - {image["id"] for image in kept}
    coco["images"] = kept
    if coco.get("annotations"):
        coco["annotations"] = [each for each in coco["annotations"] if each.get("image_id") not in dropped]
    return json.dumps(coco).encode()


def _is_coco(file: Entry) -> bool:
    """By the keys near its two ends, since its three lists come in any order."""
    start = storage.read(file.path, 0, min(file.size, END_BYTES))
    rest = max(file.size - END_BYTES, END_BYTES)
    ends = (start + storage.read(file.path, rest, file.size - rest)).replace(b"\0", b"")  # UTF-16 too
    lists = set(re.findall(rb'"(images|annotations|categories)"\s*:\s*\[', ends))
    has_keys = bool(re.search(rb'"(file_name|coco_url|image_id)"\s*:', ends))
    may_list_images = b"images" in lists or (bool(lists) and file.size > 2 * END_BYTES)
    is_object = bool(re.match(rb"[^\[]*?\{", ends))  # a model's results are a list
    return is_object and (len(lists) == 3 or (may_list_images and has_keys))


def _repeated_ids(coco: dict[str, Any]) -> Iterator[str]:
    for part in ("images", "annotations", "categories"):
        ids = [each["id"] for each in coco.get(part) or () if "id" in each]
        if repeats := len(ids) - len(set(ids)):
            ((first, _),) = Counter(ids).most_common(1)
            yield (
                f"Its {part} have {counted(repeats, 'repeated id')}, such as {first!r}. "
                "pycocotools keeps only the last of each."
            )
