"""What a dataset is made of, before any record is read."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from tfdebug.storage import credentials

if TYPE_CHECKING:
    from tfdebug.formats.base import Format


class File(NamedTuple):
    """A shard, an image, or a group of arrays that share their first axis."""

    path: str
    size: int
    stamp: str
    compression: str = ""
    """Empty, GZIP or ZLIB, as TFRecordDataset names them."""
    split: str = ""
    label: int = -1
    """An index into `Source.classes`, where the path gives the class."""
    more_paths: tuple[str, ...] = ()
    """Further files that hold parts of the same records."""
    details: Any = ()
    """For the file's own format alone."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets the secrets of the URLs that it is sent, and no others."""
        return credentials.pickled(self, self.path, *self.more_paths)


@dataclass(frozen=True)
class Source:
    format: "Format"
    names: tuple[str, ...]
    """What the user asked for."""
    root: str
    files: tuple[File, ...]
    classes: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    """Files that hold no records."""
    strays: tuple[File, ...] = ()
    """Skipped files that a reader would take in: Keras, or a `*` pattern among shards."""
    descriptions: tuple[str, ...] = ()
    """Files that describe the records, such as label maps. The most likely to apply comes first."""
    missing: tuple[str, ...] = ()
    """Shards that the names of the others promise."""
    notices: tuple[str, ...] = ()
    left_out: tuple[tuple[str, str], ...] = ()
    """What lies beside the records and matters, such as label files or other data: a few words, and the reason."""
    in_hidden_folders: tuple[str, ...] = ()
    """Remote files that a pattern would match. A local pattern passes over hidden folders."""
    details: Any = field(default=None, compare=False)
    """For the source's own format alone."""
    labels: Any = None
    """What `tfdebug.labels` found beside the images: see `labels_of`."""

    @cached_property
    def is_compressed(self) -> bool:
        """Whether reaching some record means decompressing all before it."""
        return any(file.compression for file in self.files)

    @cached_property
    def folders(self) -> frozenset[str]:
        """The local folders that directly hold its files."""
        return frozenset({file.path.rpartition(os.sep)[0] for file in self.files})

    @property
    def paths(self) -> set[str]:
        """Every path that holds records."""
        return {path for file in self.files for path in (file.path, *file.more_paths)}

    def relative(self, path: str) -> str:
        return path.removeprefix(self.root).lstrip("/" + os.sep) or os.path.basename(path)
