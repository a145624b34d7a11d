"""Which records a conversion writes, what it leaves behind, and the faults that its output hides or carries along."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.pipeline.reading.read_code import without_logs
from tfdebug.results import Array
from tfdebug.schema.categories import Categories
from tfdebug.text import counted
from tfdebug.tools.curate import dropping
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.curate.decisions.place import unapplied
from tfdebug.tools.curate.losses import LOST_CODES, findings_with
from tfdebug.tools.curate.relabelling import final_labels
from tfdebug.tools.curate.report import Dropped
from tfdebug.tools.review.config import read_config

HIDDEN_CODES = (*LOST_CODES, "listed_twice", "bad_label_file")
"""A scan of the output cannot find these any more."""


@dataclass(frozen=True)
class RecordsToWrite:
    dataset: Dataset
    decided: Decided

    @cached_property
    def keep(self) -> Array:
        """For each record, whether it is written."""
        return np.asarray(self.decided.stays & ~self._in_logs)

    @cached_property
    def labels(self) -> Categories | None:
        """Once relabelled."""
        return final_labels(self.dataset, self.decided.new_labels)

    @cached_property
    def undecodable(self) -> Array:
        """The rows that are written with an image that TensorFlow refuses."""
        findings = findings_with(self.dataset, ["undecodable_image"])
        rows = np.concatenate([np.zeros(0, np.int64), *(own.rows for own in findings)])
        return np.unique(rows[self.keep[rows]])

    @property
    def is_incomplete(self) -> Array:
        """For each record, whether a scan of the source warns that it lacks something."""
        marks = np.zeros(self.dataset.records, bool)
        for finding in findings_with(self.dataset, ["unannotated", "missing_feature"]):
            marks[finding.rows] |= finding.severity != "info"
        return marks & self.keep

    def not_written(self) -> tuple[list[Dropped], dict[str, int]]:
        """Each place, and the count for each code."""
        places = [(lost.code, lost.locations, lost.count) for lost in findings_with(self.dataset, LOST_CODES)]
        for code, marks in ((dropping.DECIDED, ~self.decided.stays), ("not_example", self.decided.stays & ~self.keep)):
            places += [(code, self.dataset.locations(marks), int(marks.sum()))] if marks.any() else []
        counts: Counter[str] = Counter()
        for code, _, count in places:
            counts[code] += count
        return [Dropped(code, **vars(each)) for code, locations, _ in places for each in locations], dict(counts)

    def notices(self) -> Iterator[str]:
        if len(bad := self.undecodable):
            yield (
                f"{counted(len(bad), 'record was', 'records were')} written with an image that TensorFlow cannot "
                f"decode, which ends an epoch. The first is {self.dataset.table.location(int(bad[0]))}. To leave them "
                'out, run tfdebug decide --drop --where "finding = undecodable_image", and convert with --decisions.'
            )
        for finding in findings_with(self.dataset, HIDDEN_CODES):
            yield f"{finding.message} The output has no trace of this."
        if emptied := dropping.emptied(self.dataset, (), self.decided.stays, self.labels):
            yield f"The decisions leave no record in {emptied}."
        yield from self.decided.notices if self.decided.path else unapplied(self.dataset, read_config())

    @property
    def not_checked(self) -> dict[str, str]:
        dataset = self.dataset
        if dataset.pixels_measured or not any(image.is_encoded_image for image in dataset.schema.with_pixels):
            return dataset.not_checked
        return dataset.not_checked | {"whether each image decodes": "Only the headers were read. A scan decodes them."}

    @property
    def _in_logs(self) -> Array:
        """For each record, whether it is of a TensorBoard log beside the shards."""
        source, table = self.dataset.source, self.dataset.table
        if not source.format.stores_examples:
            return np.zeros(table.rows, bool)
        shards = {file.path for file in without_logs(table, source.files)}
        return np.array([file.path not in shards for file in source.files])[table.file]
