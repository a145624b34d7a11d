"""One number for each class, the same in every split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.cells import Stored
from tfdebug.formats.code.file_code import list_lines
from tfdebug.pipeline.expressions import stored
from tfdebug.schema.feature import Feature

FEW_CLASSES = 1024
"""Up to here a number that no class has costs a model little, and a part of ImageNet keeps its numbers."""


@dataclass(frozen=True)
class Numbering:
    names: Sequence[str]
    """By number."""
    values: Sequence[int] = ()
    """What is stored for each, where that is another number."""

    @property
    def constants(self) -> list[str]:
        if self.names == list(map(str, range(len(self.names)))):
            return [f"NUM_CLASSES = {len(self.names)}", "CLASS_NAMES = [str(number) for number in range(NUM_CLASSES)]"]
        values = [f"STORED_LABELS = {list(self.values)}"] if self.values else []
        return [*list_lines("CLASS_NAMES = ", self.names), "NUM_CLASSES = len(CLASS_NAMES)", *values]

    def of(self, label: Feature) -> str:
        """The expression for the int64 numbers of the stored label."""
        if label.is_bytes:
            return f"place_among({stored(label)}, CLASS_NAMES)"
        is_int64 = label.kind == Stored.INT and label.reading.dtype == "int64"
        value = stored(label) if is_int64 else f"tf.cast({stored(label)}, tf.int64)"
        return f"place_among({value}, STORED_LABELS)" if self.values else value


def numbering_of(dataset: Dataset, label: Feature) -> Numbering:
    """The stored numbers stay, unless they are texts, negative or far apart. -1 beside 0 stands for no label."""
    if label.is_bytes:
        return Numbering(sorted(text for text in label.summary.vocabulary or () if text))
    numbers = dataset.numbers(label.name).values
    values = sorted({*np.unique(numbers[np.isfinite(numbers)]).astype(np.int64).tolist(), *label.classes})
    if values != [-1, 1]:
        values = [value for value in values if value != -1] or [0]
    if values[0] >= 0 and values[-1] < max(2 * len(values), FEW_CLASSES):
        return Numbering([label.classes.get(number, str(number)) for number in range(values[-1] + 1)])
    return Numbering([label.classes.get(value, str(value)) for value in values], values)
