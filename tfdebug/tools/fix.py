"""A fix as TensorFlow code, and running it on the data before it is offered."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tfdebug.codecs.images.image_file import channel_lines
from tfdebug.dataset import Dataset
from tfdebug.errors import LimitError
from tfdebug.findings import Fix
from tfdebug.pipeline.expressions import listed, stored
from tfdebug.pipeline.geometry import Geometry, geometry_of
from tfdebug.pipeline.graph import BuildError, GraphError
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.reading.decode_code import decode_lines
from tfdebug.pipeline.reading.reader import spread_rows
from tfdebug.pipeline.steps import Step
from tfdebug.results import Array
from tfdebug.runtime.code import identifier, literal
from tfdebug.runtime.pool import CrashError
from tfdebug.text import Shape, counted
from tfdebug.tools.reshape.shapes import channels_of

BATCH = 8
RECORDS_CHECKED = 1000
CULPRITS_CHECKED = 200
BYTES_CHECKED = 24 << 20


@dataclass(frozen=True)
class Proposal:
    """The dataset's reading of one feature, then `change` to that feature's variable, then batching."""

    dataset: Dataset
    feature: str
    change: Sequence[str] = ()
    skips_errors: bool = False
    keep: str = ""
    """A condition on the parsed `features`."""
    batch: int = 0
    batching: str = "batch"
    drop_remainder: bool = False
    change_batch: Sequence[str] = ()
    """Statements on the feature's variable, after batching."""
    others: Sequence[str] = ()
    """Further features that must come through."""
    shown: Sequence[str] = ()
    """The lines that matter, where the fix does not lie in the decoding."""
    along: Geometry = field(default_factory=Geometry)
    """The boxes, keypoints and masks that `change` disturbs."""

    def conformed(self, image: Shape, have: Shape | None = None) -> "Proposal":
        """Then bring the images to this height, width and channel count. None leaves a size as it is."""
        feature = self.dataset.feature(self.feature)
        name = identifier(self.feature)
        height, width, channels = image
        have = have or feature.reading.shape
        dataset = self.dataset
        change = list(self.change)
        along = self.along
        if len(have) == 2:
            change.append(f"{name} = {name}[..., None]")
        if channels in (1, 3) and channels != channels_of(have):
            if feature.is_encoded_image and not feature.reading.is_float_png:
                dataset = dataset.with_reading(self.feature, replace(feature.reading, shape=(*have[:2], channels)))
            else:
                change += channel_lines(name, channels)
        if height and width and (height, width) != have[:2]:
            along = geometry_of(self.dataset, self.feature).under_resize("stretch")
            change += along.resize_lines(name, (height, width))
            method = ', "nearest"' if feature.is_mask or feature.is_flat_mask else ""
            change.append(f"{name} = tf.image.resize({name}, [{height}, {width}]{method})")
        return replace(self, dataset=dataset, change=change, along=along)

    def moving_pixels(self) -> "Proposal":
        """`change` crops or turns the image and nothing else, so it is offered only where nothing lies on it."""
        lying = geometry_of(self.dataset, self.feature).names
        return replace(self, along=Geometry(stuck=tuple(map(self.dataset.feature, lying))))

    def run(self, culprits: Array) -> Fix:
        """Through decoding and batching, on some of the records at fault and on others from all over the dataset."""
        if self.along.stuck:
            stuck = listed([feature.name for feature in self.along.stuck])
            step = self.change[-1].partition(" = ")[2].partition("(")[0]
            words = f"No fix is offered: {step} would mend this, but {stuck} must then move with the image"
            return Fix(obstacle=f"{words}, and tfdebug cannot write that code for this data.")
        names = [self.feature, *self.along.moved, *self.others]
        program = Program.of(self.dataset, names, keep=self.keep, fill_gaps=bool(self.along.masks))
        program = program.then(*self._mapping("fix", self.change), *self._ending())
        program = program.then(*self._mapping("fix_batch", self.change_batch))
        rows = _rows_to_try(self.dataset, culprits)
        lines = "\n".join(self.shown or self._lines(program))
        count = functools.partial(_count, feature=self.feature, is_batched=bool(self.batch))
        try:
            counts = [program.ask(count, own) for own in program.by_split(rows)]
        except (LimitError, BuildError) as error:
            return _failed(_last_line(error))
        except GraphError as error:
            return Fix(obstacle=f"This is not enough. With it, the pipeline raises: {_last_line(error)}", lines=lines)
        except CrashError as crash:
            return Fix(obstacle=f"This could not be checked. {crash}", lines=lines)
        verified = sum(records for records, _ in counts)
        if not verified:
            return _failed("no record came through")
        extent = _extent(verified, len(rows), self.dataset)
        if lost := len(rows) - verified:
            extent += f" (it leaves out {lost:,} more that it was given)"
        caution = self._caution(is_even=counts[0][1])
        return Fix(verified=verified, result=caution, extent=extent, lines=lines, code=program.module)

    def _caution(self, is_even: bool) -> str:
        if is_even or self.batch or self.shown or not self.dataset.feature(self.feature).has_pixels:
            return ""
        return "The shapes still differ, so resize or pad before batch()."

    def _mapping(self, function: str, change: Sequence[str]) -> list[Step]:
        key = literal(self.feature)
        name = identifier(self.feature)
        body = [f"{name} = features[{key}]", *change, f"return {{**features, {key}: {name}}}"]
        return [Step.mapping(function, body)] if change else []

    @property
    def ending(self) -> list[str]:
        """The statements that skip errors and batch."""
        return [step.code for step in self._ending()]

    def _ending(self) -> list[Step]:
        steps = []
        if self.skips_errors:
            steps.append(Step.of("ignore_errors", "dataset = dataset.ignore_errors(log_warning=True)"))
        if self.batch:
            lists = [each.feature.static_shape for each in self.along.coordinates]
            lists += [mask.parsed for mask in self.along.masks]
            method = "ragged_batch" if any(None in shape for shape in lists) else self.batching
            option = ", drop_remainder=True" if self.drop_remainder else ""
            steps.append(Step.of(method, f"dataset = dataset.{method}({self.batch}{option})"))
        return steps

    def _lines(self, program: Program) -> list[str]:
        """The statements of the program that make the difference."""
        decoding = decode_lines(self.dataset.feature(self.feature), identifier(self.feature))
        for feature in map(self.dataset.feature, self.along.moved):
            variable = identifier(feature.name, [identifier(self.feature)])
            if lines := decode_lines(feature, variable):
                decoding += [*lines, f"{stored(feature)} = {variable}"]
        return [*program.reader.filter_lines, *decoding, *self.change, *self.ending]


def run_on_files(dataset: Dataset) -> Fix:
    """Opening the shards as a fix. Unlike the others, it has to read the files themselves."""
    program = Program.of(dataset, [])
    most = len(spread_rows(dataset, RECORDS_CHECKED, None, BYTES_CHECKED))
    count = functools.partial(_count_before_damage, most=most)
    verified = sum(program.ask(count, split=split) for split in program.splits.names or [""])
    if not verified:
        return _failed("no record came through")
    code = program.module
    lines = "\n".join(line.strip().removeprefix("return ") for line in code.splitlines() if "TFRecordDataset(" in line)
    if len({file.compression for file in dataset.source.files}) > 1:  # one line would not show which has which
        lines = code
    return Fix(verified=verified, extent=_extent(verified, verified, dataset), lines=lines, code=code)


def _count(elements: Any, feature: str, is_batched: bool) -> tuple[int, bool]:
    """The records that come through, and whether the feature has one shape.

    A fix with no batching of its own is batched too, singly where it leaves sizes that differ.
    """
    is_even = {name: spec.shape.is_fully_defined() for name, spec in elements.element_spec.items()}
    if not is_batched:
        elements = elements.batch(BATCH if all(is_even.values()) else 1)
    return sum(int(batch[feature].shape[0]) for batch in elements), is_even[feature]


def _count_before_damage(elements: Any, most: int) -> int:
    from tfdebug.runtime.tensorflow import tf

    count = 0
    with contextlib.suppress(tf.errors.DataLossError):
        for _ in elements.take(most):
            count += 1
    return count


def _last_line(error: Exception) -> str:
    return str(error).splitlines()[-1].strip()


def _rows_to_try(dataset: Dataset, culprits: Array) -> Array:
    # Reaching a record far into a compressed shard means decompressing all before it.
    near = np.arange(min(dataset.records, RECORDS_CHECKED)) if dataset.source.is_compressed else None
    others = spread_rows(dataset, RECORDS_CHECKED, near, BYTES_CHECKED)
    return np.union1d(others, spread_rows(dataset, CULPRITS_CHECKED, culprits, BYTES_CHECKED))


def _failed(problem: str) -> Fix:
    return Fix(obstacle=f"No fix is offered: the one that was tried failed ({problem}).")


def _extent(verified: int, tried: int, dataset: Dataset) -> str:
    sample = "a sample of " if tried < dataset.records else ""
    return f"{sample}{verified:,} of {counted(dataset.records, 'record')}"


def not_empty(feature: str) -> str:
    return f'features[{literal(feature)}] != ""'
