"""Which record each line means. A line means one record at most, and a record has one line at most."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.code.file_code import name_of
from tfdebug.results import Array
from tfdebug.table.ids import ids_from, record_ids
from tfdebug.text import printable
from tfdebug.tools.curate.decisions.lines import Decision


class Whereabouts(NamedTuple):
    """What a line says of a record, besides the decision."""

    id: str
    file: str
    record: int
    split: str
    label: str


class IdIndex:
    """A dataset's records by their ids."""

    def __init__(self, ids: Array) -> None:
        self.ids = ids
        self.order = np.argsort(self.ids)
        self._sorted = self.ids[self.order]

    @classmethod
    def of(cls, dataset: Dataset) -> "IdIndex":
        return dataset.remember("id index", lambda: cls(record_ids(dataset.table)))

    @classmethod
    def of_images(cls, dataset: Dataset) -> "IdIndex":
        """By the id that each record's image has as a file of its own."""
        keys = [image.key] if (image := dataset.schema.main_image) else []
        return dataset.remember("image index", lambda: cls(ids_from(dataset.table, keys)))

    def find(self, ids: Array) -> tuple[Array, Array]:
        """For each id, where its rows start in `order`, and how many they are. Ascending ids are found faster."""
        starts = np.searchsorted(self._sorted, ids)
        return starts, np.searchsorted(self._sorted, ids, "right") - starts

    def rows_with(self, ids: Array) -> Array:
        """The ascending rows that have one of these ids."""
        starts, counts = self.find(np.unique(ids))
        return np.sort(self.order[np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())])


def annotation_digests(dataset: Dataset, rows: Array) -> list[str]:
    """For each row, a digest of what label files and masks say of it. Empty where they say nothing."""
    if not len(rows):
        return []
    keys = sorted(feature.key for feature in dataset.features.values() if dataset.is_joined(feature))
    digests = dataset.remember("annotation digests", lambda: ids_from(dataset.table, keys))
    return [f"{digest:016x}" if digest else "" for digest in digests[rows].tolist()]


def whereabouts(dataset: Dataset, index: IdIndex, rows: Array) -> list[Whereabouts]:
    source = dataset.source
    files = dataset.table.file[rows].tolist()
    names = {file: printable(name_of(source, source.files[file].path)) for file in set(files)}
    splits = {file: printable(source.files[file].split) for file in names}
    records = np.full(len(rows), -1) if source.format.is_file_a_record else dataset.table.record_numbers(rows)
    labels = [""] * len(rows)
    if classes := dataset.labels:
        firsts = dataset.remember("first labels", lambda: classes.first(dataset.records))
        labels = [classes.names[code] if code >= 0 else "" for code in firsts[rows].tolist()]
    columns = zip(index.ids[rows].tolist(), files, records.tolist(), labels, strict=True)
    return [Whereabouts(f"{id:016x}", names[file], record, splits[file], label) for id, file, record, label in columns]


def match(dataset: Dataset, index: IdIndex, decisions: Sequence[Decision]) -> Array:
    """For each line, its row, or -1."""
    ids = np.frombuffer(bytes.fromhex("".join([decision.id for decision in decisions])), ">u8").astype(np.uint64)
    distinct, of_line, lines = np.unique(ids, return_inverse=True, return_counts=True)
    starts, records = (found[of_line] for found in index.find(distinct))
    had_copies = np.array([decision.other_copies > 0 for decision in decisions], bool)
    is_plain = (records == 1) & (lines[of_line] == 1) & ~had_copies
    rows = np.full(len(decisions), -1)
    rows[is_plain] = index.order[starts[is_plain]]
    if len(others := np.flatnonzero(~is_plain & (records > 0))):
        copies = index.rows_with(ids[others])
        places = dict(zip(copies.tolist(), whereabouts(dataset, index, copies), strict=True))
        rows[others] = _among_copies(dataset, [decisions[line] for line in others.tolist()], places)
    return rows


def _among_copies(dataset: Dataset, decisions: Sequence[Decision], places: dict[int, Whereabouts]) -> list[int]:
    """A line takes the copy in its place, else one of its split and label, else any if it never had another."""
    # Where the id covers the label, only the label's name can differ, as it does once a label map is added.
    is_label_apart = dataset.source.format.content_keys(list(dataset.table.summaries)) is not None

    def kind(own: Decision | Whereabouts) -> Hashable:
        return own.id, own.split, is_label_apart and own.label

    def place(own: Decision | Whereabouts) -> Hashable:
        return kind(own), own.file, own.record

    def any_copy(own: Decision | Whereabouts) -> Hashable:
        return None if isinstance(own, Decision) and own.other_copies else own.id

    free = dict(places)
    left = Counter(own.id for own in free.values())
    found = [-1] * len(decisions)
    # Drops come last, so that where two lines claim a record it stays.
    waiting = sorted(range(len(found)), key=lambda n: (decisions[n].action == "drop", -decisions[n].other_copies))
    key: Callable[[Decision | Whereabouts], Hashable]
    for key in (place, kind, any_copy):
        candidates: dict[Hashable, deque[int]] = {}
        for row, own in free.items():
            candidates.setdefault(key(own), deque()).append(row)
        for line in waiting:
            decision = decisions[line]
            is_drop = decision.action == "drop"
            is_needed = is_drop and left[decision.id] <= decision.other_copies
            if not is_needed and (alike := candidates.get(key(decision))):
                found[line] = alike.popleft()
                del free[found[line]]
                left[decision.id] -= is_drop
        if not (waiting := [line for line in waiting if found[line] < 0]):
            break
    return found
