"""Which image a label means. It may leave out the folder, the suffix or leading zeros, and names repeat in splits."""

import bisect
import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from tfdebug.errors import ReadError
from tfdebug.formats import names
from tfdebug.formats.grouping import grouped
from tfdebug.results import Array
from tfdebug.storage import credentials
from tfdebug.text import listed

SPELLINGS = ("exact", "stem", "loose")
TRIED = 200
"""So many names decide how all are matched."""


def image_key(name: str, depth: int = 1, spelling: str = "loose") -> str:
    """What an image's path shares with the name that its label gives it."""
    *folders, name = name.strip().replace("\\", "/").split("/")[-depth:]
    if spelling != "exact":
        name = re.sub(r"(?i)(\.(jpe?g|jpe|jfif|png|gif|bmp|webp|jxl|tiff?|heic|avif|dcm))+$", "", name)
    if spelling == "loose":
        name = unicodedata.normalize("NFC", name).lower().lstrip("0")
    return "/".join([*folders, name])


def name_from(root: str, path: str) -> str:
    """As a label file spells it: from the root, with forward slashes, and without a URL's escapes."""
    name = path[len(root) :].replace(os.sep, "/").lstrip("/")
    return unquote(name) if credentials.is_web(root) else name


def split_of(name: str) -> str:
    """From a file's name, else from its nearest folder that names one."""
    name = re.sub(r"(?i)train[-_ ]val(id)?(?![a-z])", "trainval", name).replace("eval_partition", "")
    parts = re.sub(r"(?i)(train|val|test)(?=annot|mask|label|image|img)", r"\1_", name).split("/")
    return next(filter(None, map(names.split_in, reversed(parts))), "")


class UnmatchedError(ReadError):
    """A file is sound, and does not label these images."""


class Rule(NamedTuple):
    """An image is meant if it lies in `folder` and has the same `image_key`."""

    folder: str
    depth: int = 1
    spelling: str = "loose"


class Match(NamedTuple):
    rule: Rule
    entries: Array
    """Ascending. One that names no image is not here, and one that names two is here twice."""
    images: Array


class ImageIndex:
    def __init__(self, root: str, paths: Sequence[str]) -> None:
        self.root = root
        self.names = [name_from(root, path) for path in paths]
        self._by_rule: dict[Rule, dict[str, list[int]]] = {}

    def named_like(self, reference: str) -> Sequence[int]:
        """The images of this name in any folder, however it is spelt."""
        return self._keys(Rule("")).get(image_key(reference), ()) if reference.strip() else ()

    def match(self, references: Sequence[str], label_path: str) -> Match:
        """Raises `UnmatchedError` where no image is named, or where the names suit two folders alike."""
        known = [reference for reference in references if self.named_like(reference)]
        if not known:
            example = f", such as {references[0]!r}" if len(references) else ""
            raise UnmatchedError(f"None of the images that it names is here{example}.")
        tried = min(TRIED, max(8, 20 * TRIED // len(self.named_like(known[0]))))  # a name may be in every folder
        rule = self._rule(known[:: len(known) // tried + 1], name_from(self.root, label_path))
        keys = self._keys(rule)
        found = [keys.get(image_key(reference, rule.depth, rule.spelling), ()) for reference in references]
        images = np.array([image for own in found for image in own], np.int64)
        entries = np.repeat(np.arange(len(found)), list(map(len, found)))
        # The narrowest folder, so that a reader opens only the label files of its split.
        folder = folder_of(os.path.commonprefix([self.names[image] for image in images.tolist()]))
        return Match(rule._replace(folder=folder), entries, images)

    def _rule(self, references: Sequence[str], label_name: str) -> Rule:
        hits = {reference: [self.names[image] for image in self.named_like(reference)] for reference in references}
        depth = 1
        while deeper := _agreeing_deeper(hits, depth):
            hits = deeper
            depth += 1
        folder = _likeliest_folder(hits, label_name) if _clash(hits) else ""
        if not self._has_twins:
            return Rule(folder, depth)
        hits = _within(hits, folder)
        return Rule(folder, depth, max(SPELLINGS, key=lambda spelling: len(_sharing(hits, depth, spelling))))

    @cached_property
    def _has_twins(self) -> bool:
        """Whether a folder has two images that only their exact names tell apart, such as 1.jpg and 01.png."""
        alike = (images for images in self._keys(Rule("")).values() if len(images) > 1)
        return any(len({folder_of(self.names[image]) for image in images}) < len(images) for images in alike)

    @cached_property
    def _sorted(self) -> list[int]:
        return sorted(range(len(self.names)), key=self.names.__getitem__)

    def _keys(self, rule: Rule) -> dict[str, list[int]]:
        if rule not in self._by_rule:

            def start(image: int) -> str:
                return self.names[image][: len(rule.folder)]

            first = bisect.bisect_left(self._sorted, rule.folder, key=start)
            inside = self._sorted[first : bisect.bisect_right(self._sorted, rule.folder, key=start)]
            keys = (image_key(self.names[image], rule.depth, rule.spelling) for image in inside)
            self._by_rule[rule] = grouped(zip(keys, inside, strict=True))
        return self._by_rule[rule]


Hits = dict[str, list[str]]
"""For some names in a label file, the images that each may mean."""


def folder_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def _sharing(hits: Hits, depth: int, spelling: str) -> Hits:
    keys = {reference: image_key(reference, depth, spelling) for reference in hits}
    pairs = ((reference, name) for reference, own in hits.items() for name in own)
    return grouped(pair for pair in pairs if image_key(pair[1], depth, spelling) == keys[pair[0]])


def _agreeing_deeper(hits: Hits, depth: int) -> Hits:
    """The hits that share one more folder, if the names have one and enough do. Fewer will do to settle a clash."""
    deeper = _sharing(hits, depth + 1, "loose")
    has_more_folders = any(image_key(reference, depth + 1) != image_key(reference, depth) for reference in deeper)
    enough = 0.5 if _clash(hits) else 0.9
    return deeper if has_more_folders and len(deeper) >= enough * len(hits) else {}


def _within(hits: Hits, folder: str) -> Hits:
    return grouped((reference, name) for reference, own in hits.items() for name in own if name.startswith(folder))


def _clash(hits: Hits) -> bool:
    """Whether a name suits images in several folders."""
    return any(len(set(map(folder_of, own))) > 1 for own in hits.values())


def _likeliest_folder(hits: Hits, label_name: str) -> str:
    """Of those in which the names mean one image each: the one of the label file's split, else the nearest to it."""
    inside: dict[str, Hits] = {}
    for reference, own in hits.items():
        for name in own:
            for slash in re.finditer("/", name):
                inside.setdefault(name[: slash.end()], {}).setdefault(reference, []).append(name)
    fitting = [folder for folder, own in inside.items() if 2 * len(own) >= len(hits) and not _clash(own)]
    fitting = [folder for folder in fitting if folder_of(folder[:-1]) not in fitting] or list(inside)
    split = split_of(label_name)[:3]
    words = set(re.findall(r"[a-z]+|\d+", label_name.lower()))

    def affinity(folder: str) -> tuple[bool, int, int, bool, int]:
        own = folder_of(os.path.commonprefix([found[0] for found in inside[folder].values()]))
        is_of_split = bool(split) and split_of(own)[:3] == split
        shared_folders = os.path.commonprefix([own, label_name + "/"]).count("/")
        shared_words = len(words & set(re.findall(r"[a-z]+|\d+", own.lower())))
        return is_of_split, shared_folders, len(inside[folder]), split_of(own).startswith("train"), shared_words

    affinities = {folder: affinity(folder) for folder in fitting}
    most = max(affinities.values())
    best = [folder for folder in fitting if affinities[folder] == most]
    if len(best) > 1 or _clash(inside[best[0]]):
        places = listed(sorted({folder_of(name) or "./" for name in max(hits.values(), key=len)}))
        raise UnmatchedError(f"Its names suit the images in {places} alike. Open one of those, and add --labels.")
    return best[0]
