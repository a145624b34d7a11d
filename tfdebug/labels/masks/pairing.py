"""Which images are masks, and how a mask's name becomes its image's."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tfdebug.formats import names
from tfdebug.formats.folder.layout import IMAGES, MASKS
from tfdebug.formats.grouping import grouped
from tfdebug.labels.joining.matching import folder_of, image_key

MARKED = re.compile(rf"{MASKS.pattern}|\dmask|mask\d", re.IGNORECASE)
NUMBERED = re.compile(r"(\D*)(\d.*?)(?<=\d)((?:\D|8bit|(?<=manual)\d)*)")
"""A stem as its start, its number and its end. Cityscapes and DRIVE have a digit in their ends."""
IMAGE_FOLDER = re.compile(r"(?P<parent>|.*/)((jpeg)?images?|imgs?|inputs?|x)/", re.IGNORECASE)
TRIED = 24
MOST_KINDS = 8
"""Of masks in one folder, as Cityscapes has colours, classes and instances."""


class Renaming(NamedTuple):
    """What a mask's stem has around the part that it shares with its image's, and what the image's has."""

    start: str = ""
    end: str = ""
    image_start: str = ""
    image_end: str = ""

    def image_of(self, name: str) -> str | None:
        """None for a name of another form."""
        folder, slash, stem = os.path.splitext(name)[0].rpartition("/")
        if not (stem.startswith(self.start) and stem.endswith(self.end)):
            return None
        return folder + slash + self.image_start + stem.removeprefix(self.start).removesuffix(self.end) + self.image_end


class Candidates(NamedTuple):
    folder: str
    """From the root, with a last slash unless it is the root."""
    names: list[str]
    has_own_folder: bool


def candidates(images: Sequence[str], chosen: Sequence[str]) -> list[Candidates]:
    """By name alone: what lies in a folder such as `masks`, and files such as `1_mask.png` among the images."""
    by_folder = grouped((folder_of(name), name) for name in images)
    tops = {folder: _mask_folder(folder, chosen) for folder in by_folder}
    # In `segmentation/images` beside `segmentation/masks`, the outer name is only that of the dataset.
    around = {top[: cut.end()] for top in set(tops.values()) for cut in re.finditer("/", top[:-1])}
    tops = {folder: "" if top in around else top for folder, top in tops.items()}
    if all(tops.values()):
        tops = {}
    apart = grouped((tops[folder], name) for folder in tops if tops[folder] for name in by_folder[folder])
    found = [Candidates(folder, own, True) for folder, own in apart.items()]
    marked: list[str] = []
    for folder, own in by_folder.items():
        if not tops.get(folder) and any(map(_is_marked, own[:4] + own[-4:] + own[:: len(own) // 7 + 1])):
            marked += filter(_is_marked, own)
    if among := marked or ([] if apart else _twins(images)):
        found.append(Candidates(folder_of(os.path.commonprefix(among)), among, False))
    return found or _beside_images(by_folder)


def _beside_images(by_folder: Mapping[str, list[str]]) -> list[Candidates]:
    """What lies beside `images` may be masks under any name, such as `alpha` or `y`."""
    parents = {found["parent"] for found in map(IMAGE_FOLDER.match, by_folder) if found}
    beside: dict[str, list[str]] = {}
    for folder, own in by_folder.items():
        around = (folder[: slash.end()] for slash in re.finditer("/", folder))
        top = next((outer for outer in around if folder_of(outer[:-1]) in parents), "")
        if top and not IMAGE_FOLDER.match(folder):
            beside.setdefault(top, []).extend(own)
    return [Candidates(folder, own, True) for folder, own in beside.items()]


def _twins(images: Sequence[str]) -> list[str]:
    """`1.png` beside `1.jpg`."""
    stems = {name.rpartition(".")[0] for name in images if not name.endswith(".png")}
    return [name for name in images if name.endswith(".png") and name.removesuffix(".png") in stems]


def _is_marked(name: str) -> bool:
    return bool(MARKED.search(names.words_of(names.name_of(name))))


def _mask_folder(folder: str, chosen: Sequence[str]) -> str:
    """The innermost folder around it that is named for masks, or ""."""
    if named := next((own for own in chosen if folder.startswith(own)), None):
        return named
    parts = folder.split("/")[:-1]
    for level in reversed(range(len(parts))):
        if MASKS.search(names.words_of(parts[level])):
            return "/".join(parts[: level + 1]) + "/"
    return ""


class Stems:
    """Those of the images that are no masks."""

    def __init__(self, images: Sequence[str]) -> None:
        self._images = images
        self.by_key = {image_key(name): name for name in images}

    @cached_property
    def _by_number(self) -> dict[str, list[tuple[str, str]]]:
        stems = {os.path.splitext(names.name_of(name))[0] for name in self._images}
        return grouped(
            (parts[2], (parts[1], parts[3])) for parts in filter(None, map(NUMBERED.fullmatch, sorted(stems)))
        )

    def image_of(self, mask: str, renaming: Renaming) -> str | None:
        reference = renaming.image_of(mask)
        return None if reference is None else self.by_key.get(image_key(reference))

    def kinds(self, masks: Sequence[str]) -> dict[Renaming, list[str]]:
        """The masks by how they are named. One whose image is missing goes with the first that it is named like."""
        found: dict[Renaming, list[str]] = {}
        left = list(masks)
        while left and len(found) < MOST_KINDS:
            tried = [os.path.splitext(names.name_of(name))[0] for name in left[:: len(left) // TRIED + 1 | 1]]
            votes = Counter(own for stem in tried for own in self._renamings(stem) if _may_follow(own, list(found)))
            if not votes:
                break
            renaming = votes.most_common(1)[0][0]
            found[renaming] = [name for name in left if self.image_of(name, renaming)]
            left = sorted(set(left) - set(found[renaming]))
        for name in left:
            if fitting := [renaming for renaming in found if renaming.image_of(name) is not None]:
                found[max(fitting, key=lambda own: len(own.start + own.end))].append(name)
        return {renaming: sorted(own) for renaming, own in found.items()}

    def _renamings(self, stem: str) -> Iterator[Renaming]:
        """Those that lead to an image, the plainest first."""
        if image_key(stem) in self.by_key:
            yield Renaming()
            return
        cuts = [cut.start() for cut in re.finditer(r"[-_. ]|(?<=\d)[A-Za-z]", stem)]
        plain = [Renaming(end=stem[cut:]) for cut in reversed(cuts)] + [Renaming(stem[: cut + 1]) for cut in cuts]
        if found := [renaming for renaming in plain if self.image_of(stem + ".png", renaming)]:
            yield found[0]
        elif parts := NUMBERED.fullmatch(stem):
            start, number, end = parts.groups()
            images = self._by_number.get(number, [])
            # A start that both have, such as a city, varies as the number does.
            alike = [Renaming("", end, "", image_end) for image_start, image_end in images if image_start == start]
            yield from alike or [Renaming(start, end, *around) for around in images[:MOST_KINDS]]
        elif MASKS.fullmatch(stem):  # `mask.png` beside `image.png`, in a folder for each
            yield from (Renaming(stem, "", own) for own in self.by_key if IMAGES.fullmatch(own))


def _may_follow(renaming: Renaming, found: Sequence[Renaming]) -> bool:
    """After the first, only another kind of mask: `cat_5` whose image is missing is no mask of `dog_5`."""
    if not found:
        return True
    has_word = bool(re.search("[A-Za-z]", renaming.start + renaming.end))
    is_for_same = renaming[2:] == found[0][2:] or bool(MARKED.search(renaming.start + renaming.end))
    return renaming not in found and (has_word or renaming == Renaming()) and is_for_same
