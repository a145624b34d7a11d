"""What tfdebug asks of a way to keep labels beside images, such as COCO or a CSV file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from tfdebug.errors import TfdebugError
from tfdebug.formats.base import Target
from tfdebug.formats.source import File
from tfdebug.labels.joining.matching import ImageIndex
from tfdebug.results import Array
from tfdebug.storage import Entry

LABEL = "label"
MASK = "mask"
BOXES = "objects/bbox"
BOX_LABEL = "objects/label"


class Column(NamedTuple):
    """One feature of the images that a label file lists."""

    values: Array
    """Integers, floats, or an object array of texts. Further axes, such as the four of a box, are flattened."""
    entries: Array | None = None
    """For a list, such as boxes: each value's index into `Annotations.images`. Else there is one value an entry."""
    role: str = "none"
    """As after `role=` in `--read-as`: `label`, or `box layout=xywh units=pixels`. Empty to have it inferred."""
    classes: Mapping[int, str] | None = None
    """The name of each valid label. Labels that are texts need none: they are numbered in sorted order."""
    is_single: bool = False
    """No list, though it has `entries`: they say which images have a value."""
    are_files: bool = False
    """The values are the `Entry` of a file each, whose bytes are the feature."""


class Problem(NamedTuple):
    """Something in a label file that could not be taken in, while the rest could."""

    path: str
    message: str


@dataclass(frozen=True)
class Annotations:
    """An entry is one mention of an image. Where several name the same image, the first counts."""

    images: Sequence[str]
    """Each entry's image as the labels spell it, with or without folders, suffix and leading zeros."""
    columns: Mapping[str, Column]
    splits: Sequence[str] | None = None
    """Each entry's split, or "", where the labels say it. Otherwise the names of folders and files do."""
    problems: Sequence[Problem] = ()
    unread: Sequence[tuple[str, str]] = ()
    """What the files hold and tfdebug does not check: a few words, and the reason."""
    only_listed: Sequence[int] = ()
    """Entries that give nothing but a split."""
    is_label_guessed: bool = False
    """Nothing names it as the label: it is only the one thing that could be."""


class Relabels(NamedTuple):
    """What a repair changes in one label set. Classes are given by name."""

    features: Sequence[str]
    """The label, and those that say it again."""
    classes: Sequence[str]
    """Each entry's present class, or ""."""
    new_classes: Mapping[int, str]
    """By entry."""
    moves: Mapping[int, tuple[str, str]]
    """By entry, the old and the new name of an image that goes to another class folder."""
    is_read: bool
    """Whether `features` come from this set."""


class Code(NamedTuple):
    """The labels in the generated reader, which has no tfdebug.

    It may call `read_bytes(name)` and `find_files(pattern)`, whose names start from the root, with forward slashes.
    """

    imports: tuple[str, ...]
    function: str
    """Defines a generator of `(image, {feature: value})`, one for each entry, as `LabelSet.read` gives them.

    A list is flat, and the key "split" has any of `Annotations.splits`. Label sets with the same text share it.
    """
    call: str
    """The expression that calls it."""


@dataclass(frozen=True)
class Beside:
    """Where to look for labels."""

    root: str
    image_files: Sequence[File]
    """Sorted. Masks are among them until a layout has claimed them."""
    others: Sequence[Entry]
    """Every other file that is not hidden, sorted."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The user's choice of a table's columns, by what they hold."""
    chosen: Sequence[str] = ()
    """The label files and folders that the user named."""
    above: Sequence[Entry] = ()
    """The files of the dataset around the root, where that is only a part of one, such as `train`."""

    @cached_property
    def images(self) -> list[str]:
        return [file.path for file in self.image_files]

    @cached_property
    def index(self) -> ImageIndex:
        return ImageIndex(self.root, self.images)

    def ending(self, *suffixes: str) -> list[Entry]:
        return [entry for entry in self.others if entry.path.lower().endswith(suffixes)]


@dataclass(frozen=True)
class LabelSet(ABC):
    """One label file, or one folder with a file for each image. A subclass is a layout, and is listed in `LAYOUTS`."""

    holds_images: ClassVar[bool] = False
    """Its files are images, and no records."""
    lists_every_image: ClassVar[bool] = True
    """False where an image with nothing in it may go without an entry, so that `unannotated` is only a note."""

    path: str
    """The file or the folder. Its name and its place tell which images are meant, where their names repeat."""
    files: tuple[str, ...]
    """All that `read` takes in or `write` writes, lists of classes and of splits too."""

    @classmethod
    @abstractmethod
    def find(cls, beside: Beside) -> Iterable[Self]:
        """Those of this layout, by their names and first bytes. Every image folder is asked, so it must be quick."""

    @property
    def preference(self) -> int:
        """Of sets that label the same images differently, the highest is read. Between equals, the user is asked."""
        return 0

    @property
    def folder_split(self) -> str:
        """The split of every image in the folder that it labels, where the folder's name does not say."""
        return ""

    @property
    def classes_from(self) -> str:
        """The file that names the classes."""
        return self.path

    @property
    def table_columns(self) -> Sequence[str]:
        """Those that the user may choose among."""
        return ()

    @abstractmethod
    def read(self) -> Annotations:
        """Raises `ReadError` where nothing can be made of the files."""

    @abstractmethod
    def write(self, keep: Array, target: Target) -> None:
        """Copy `files` to `target(path)` in their own format, with the entries that `keep` marks.

        A file that sets share, such as a list of classes, may have been written already.
        """

    def gives(self, feature: str) -> bool:
        """Whether it holds this feature once for each image, in a way that `relabelled` can change."""
        return False

    def relabelled(self, relabels: Relabels) -> Self:
        """The same set, to be written with these changes."""
        if relabels.moves and not self.holds_images:
            raise TfdebugError(f"A relabel would move an image that {self.path} names. Change its class by hand.")
        return self

    @abstractmethod
    def code(self, root: str) -> Code:
        """`root` is the folder that names start from."""
