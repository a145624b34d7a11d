"""Files that tfdebug does not read and that are named for an image, such as LabelMe's. A repair keeps them with it."""

import os
import re

from xxhash import xxh3_64_intdigest

from tfdebug import storage
from tfdebug.errors import ReadError, RemoteError
from tfdebug.formats import beside, names
from tfdebug.formats.source import Source

SUFFIXES = (".txt", ".xml", ".json", ".npy", ".mat", *names.IMAGE_SUFFIXES)
ENDING = re.compile(r"([_.-](mask|seg|segmentation|labels?|gt)|\.(jpe?g|png))$", re.IGNORECASE)
CLASS_LIST = re.compile(r"(classes|class_?names|label_?map)\.(txt|csv|json|pbtxt)|[^.].*\.names", re.IGNORECASE)
KIND_FOLDER = re.compile(r"(jpeg)?im(age|g)s?|labels?|masks?|ann(otation)?s?|segmentation\w*|gt", re.IGNORECASE)


def paired_files(source: Source) -> dict[int, list[str]]:
    """By index into `source.files`. Where several images have one name, their folders must agree with the file's."""
    others = [path for path in source.skipped if source.format.is_file_a_record and path.lower().endswith(SUFFIXES)]
    images: dict[str, dict[tuple[str, ...], list[int]]] = {}
    for index, file in enumerate(source.files if others else ()):
        images.setdefault(_stem(file.path), {}).setdefault(_folders(file.path, source), []).append(index)
    paired: dict[int, list[str]] = {}
    for path in others:
        folders = _folders(path, source)
        if any(map(names.is_hidden, folders)):
            continue
        by_folders = images.get(_stem(path)) or images.get(ENDING.sub("", _stem(path)), {})
        for index in next(iter(by_folders.values())) if len(by_folders) == 1 else by_folders.get(folders, []):
            paired.setdefault(index, []).append(path)
    return paired


def class_lists(source: Source) -> list[str]:
    return [path for path in source.skipped if CLASS_LIST.fullmatch(os.path.basename(path))]


def unpaired_labels(source: Source) -> list[str]:
    """Label files that are named for no one image, and that nothing reads."""
    known = {*class_lists(source), *(path for paths in paired_files(source).values() for path in paths)}
    labels = [path for path in source.skipped if path.lower().endswith(beside.LABEL_SUFFIXES) and path not in known]
    return [path for path in labels if beside.matters(source.format, path)]


def digest_of(image: str, paths: list[str]) -> int:
    """Equal where the annotations are, but for the image's name within them."""
    name = os.fsencode(os.path.basename(image))
    try:
        contents = [storage.read_whole(path).replace(name, b"") for path in paths]
    except RemoteError:
        raise
    except ReadError:  # what cannot be compared counts as different
        contents = [os.fsencode(image)]
    return xxh3_64_intdigest(b"\0".join(contents)) >> 1


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _folders(path: str, source: Source) -> tuple[str, ...]:
    """The same for `images/train` and `train/labels`."""
    return tuple(name for name in names.folders_of(path, source.root) if not KIND_FOLDER.fullmatch(name))
