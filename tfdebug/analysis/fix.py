"""A fix as TensorFlow code, and running it on the data before it is offered."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tfdebug.errors import LimitError
from tfdebug.pipeline.code import identifier, indent, literal, run
from tfdebug.pipeline.decode_code import decode_lines
from tfdebug.pipeline.errors import message_of
from tfdebug.pipeline.reader import Reader, spread_rows
from tfdebug.results import Array
from tfdebug.scanning.dataset import Dataset
from tfdebug.text import Shape, counted

RECORDS_CHECKED, CULPRITS_CHECKED, BYTES_CHECKED = 1000, 200, 24 << 20
SKIP_ERRORS = "dataset = dataset.ignore_errors(log_warning=True)"


class Checked(NamedTuple):
    """The code is empty where it did not work."""

    code: str
    snippet: str
    verified: int
    """Records that came through."""
    words: str


@dataclass(frozen=True)
class Fix:
    """The dataset's reading of one feature, then `change` to that feature's variable, then `steps`."""

    dataset: Dataset
    feature: str
    change: Sequence[str] = ()
    steps: Sequence[str] = ()
    keep: str = ""
    """A condition on the parsed `features`."""
    batch: int = 0
    batching: str = "batch"
    drop_remainder: bool = False
    summary: str = ""
    """Shown in place of the decoding, where the fix lies elsewhere."""

    def conformed(self, picture: Shape, have: Shape | None = None) -> "Fix":
        """Then bring the pictures to this height, width and channel count. None leaves a size as it is."""
        feature, name = self.dataset.feature(self.feature), identifier(self.feature)
        (height, width, channels), have = picture, have or feature.reading.shape
        dataset, change = self.dataset, [*self.change, *[f"{name} = {name}[..., None]"] * (len(have) == 2)]
        if channels in (1, 3) and channels != (*have, 1)[2]:
            # The decoders of these two formats cannot convert.
            if feature.is_encoded_image and not {"WEBP", "GIF"} & set(feature.summary.formats):
                dataset = dataset.with_reading(self.feature, replace(feature.reading, shape=(*have[:2], channels)))
            else:
                change.append("# Grey is repeated, and alpha is dropped.")
                change.append(f"{name} = tf.gather({name}, tf.where(tf.shape({name})[-1] < 3, 0, [0, 1, 2]), axis=-1)")
                change += [f"{name} = tf.image.rgb_to_grayscale({name})"] * (channels == 1)
        if height and width and (height, width) != have[:2]:
            method = ', "nearest"' if feature.role == "mask" else ""
            change.append(f"{name} = tf.image.resize({name}, [{height}, {width}]{method})")
        return replace(self, dataset=dataset, change=change)

    def run(self, culprits: Array) -> Checked:
        """On some of the records at fault, and on others from all over the dataset."""
        reader = Reader(self.dataset, [self.feature], keep=self.keep)
        rows, problem = self._rows(culprits), "no record came through"
        try:
            verified = self._count(reader, rows)
        except (LimitError, ValueError, TypeError) as error:  # the last two are how TensorFlow refuses a graph
            verified, problem = 0, message_of(error).splitlines()[-1].strip()
        if not verified:
            return Checked("", "", 0, f"No fix is offered: the one that was tried failed ({problem}).")
        words = _checked_on(verified, len(rows), self.dataset)
        if lost := len(rows) - verified:
            is_meant = self.keep or self.drop_remainder or SKIP_ERRORS in self.steps
            words += f" ({'it leaves out' if is_meant else 'it still fails on'} {lost:,} more that it was given)"
        return Checked(reader.module(self._steps(), self._definitions()), self._snippet(), verified, words)

    def _count(self, reader: Reader, rows: Array) -> int:
        elements = reader.decoded(rows, self._steps(), self._definitions())
        elements = elements.unbatch() if self.batch else elements
        return int(elements.ignore_errors().reduce(0, lambda count, _: count + 1))

    def _rows(self, culprits: Array) -> Array:
        dataset = self.dataset
        # Reaching a record far into a compressed shard means decompressing all before it.
        is_packed = any(file.compression for file in dataset.source.files)
        others = np.arange(min(dataset.records, RECORDS_CHECKED)) if is_packed else None
        samples = [(RECORDS_CHECKED, others), (CULPRITS_CHECKED, culprits)]
        return np.union1d(*(spread_rows(dataset, most, among, BYTES_CHECKED) for most, among in samples))

    def _definitions(self) -> list[str]:
        key, name = literal(self.feature), identifier(self.feature)
        body = [f"{name} = features[{key}]", *self.change, f"return {{**features, {key}: {name}}}"]
        return ["\n".join(["def fix(features):", *indent(body)])] if self.change else []

    def _steps(self) -> list[str]:
        call = f"dataset = dataset.{self.batching}({self.batch}{', drop_remainder=True' * self.drop_remainder})"
        batching = [call] if self.batch else []
        return [*(["dataset = dataset.map(fix)"] if self.change else []), *self.steps, *batching]

    def _snippet(self) -> str:
        filtering = [f"dataset = dataset.filter(lambda features: {self.keep})"] if self.keep else []
        decoding = decode_lines(self.dataset.feature(self.feature), identifier(self.feature))
        steps = self._steps()[bool(self.change) :]
        return self.summary or "\n".join([*filtering, *decoding, *self.change, *steps])


def run_on_files(dataset: Dataset) -> Checked:
    """Opening the shards as a fix. Unlike the others, it has to read the files themselves."""
    from tfdebug.pipeline.runtime import tf

    code, verified = Reader(dataset, []).module(), 0
    with contextlib.suppress(tf.errors.DataLossError):
        for _ in run(code)["make_dataset"]().take(len(spread_rows(dataset, RECORDS_CHECKED, None, BYTES_CHECKED))):
            verified += 1
    snippet = "\n".join(
        line.strip().removeprefix("return ") for line in code.splitlines() if "TFRecordDataset(" in line
    )
    return Checked(code, snippet, verified, _checked_on(verified, verified, dataset))


def _checked_on(verified: int, tried: int, dataset: Dataset) -> str:
    sample = "a sample of " if tried < dataset.records else ""
    return f"Fix, checked on {sample}{verified:,} of {counted(dataset.records, 'record')}"


def not_empty(feature: str) -> str:
    return f'features[{literal(feature)}] != ""'
