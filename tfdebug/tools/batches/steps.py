"""A whole batching pipeline as code: the feature with its label, boxes and mask, then one strategy."""

from dataclasses import dataclass

from tfdebug.dataset import Dataset
from tfdebug.pipeline.expressions import as_image, listed, method_for, returning, stored
from tfdebug.pipeline.geometry import BOXES, Geometry, companions_of, geometry_of
from tfdebug.pipeline.program import Program
from tfdebug.pipeline.steps import Step
from tfdebug.pipeline.steps.flow import Buckets, batch_lines, bucket_lines
from tfdebug.schema.feature import Feature
from tfdebug.text import shape_text

METHODS = {"padded": "padded_batch", "ragged": "ragged_batch"}
UNFUSED = [
    "# Fused with a map, batch() checks only the number of values, and scrambles images of swapped sides.",
    "options = tf.data.Options()",
    "options.experimental_optimization.map_and_batch_fusion = False",
    "dataset = dataset.with_options(options)",
]


@dataclass(frozen=True)
class Batching:
    strategy: str
    size: int
    drop_remainder: bool = False
    buckets: Buckets | None = None
    resize_to: tuple[int, int] | None = None
    fit: str | None = None

    @property
    def static_size(self) -> int | None:
        """`bucket_by_sequence_length` looks each bucket's batch size up as it runs."""
        is_looked_up = self.buckets is not None and len(self.buckets.axes) == 1
        return self.size if self.drop_remainder and not is_looked_up else None


def has_mixed_channels(feature: Feature) -> bool:
    """Resizing then converts to RGB too, since it could not give one shape otherwise."""
    return feature.is_encoded_image and feature.reading.shape[2] is None


def as_dense(feature: Feature) -> str:
    """The expression for a feature as one tensor, where its steps or frames may be ragged."""
    if feature.key.sequence or (feature.parsed and None in feature.static_shape[1:]):
        return f"tf.ensure_shape(dense({stored(feature)}), {shape_text(feature.static_shape)})"
    return stored(feature)


def as_resizable(feature: Feature) -> str:
    """The same, with one number of channels."""
    value = as_image(feature, as_dense(feature))
    return f"to_rgb({value})" if has_mixed_channels(feature) else value


def batch_program(dataset: Dataset, feature: Feature, plan: Batching) -> Program:
    if plan.buckets:
        batch = bucket_lines(plan.buckets, stored(feature), plan.size, plan.drop_remainder)
    else:
        batch = batch_lines(METHODS.get(plan.strategy, "batch"), plan.size, plan.drop_remainder)
    if plan.strategy == "plain" and None in feature.static_shape:
        batch += UNFUSED
    points = _points(dataset, feature, plan)
    names = [feature.name, *companions_of(dataset, feature).names, *points.moved]
    prepare = Step.mapping("prepare", _prepare(dataset, feature, plan, points))
    return Program.of(dataset, names).then(prepare, Step.of("batch", *batch))


def _points(dataset: Dataset, feature: Feature, plan: Batching) -> Geometry:
    """The keypoints and further boxes that a resize disturbs. Those that some record would fail on cannot move."""
    if not plan.resize_to or feature.height_axis != 0:
        return Geometry()
    geometry = geometry_of(dataset, feature.name)
    taken = companions_of(dataset, feature).names
    geometry = Geometry(geometry.coordinates).among(set(geometry.names) - set(taken))
    unsound = [
        each.feature
        for each in geometry.coordinates
        if each.feature.is_box or None in each.feature.static_shape[1:] or (dataset.shapes(each.feature.name) < 0).any()
    ]
    return geometry.unable_to_move(unsound).under_resize(plan.fit or "stretch")


def _prepare(dataset: Dataset, feature: Feature, plan: Batching, points: Geometry) -> list[str]:
    companions = companions_of(dataset, feature)
    variable = "image" if feature.is_image else "values"
    value = as_resizable(feature) if plan.resize_to else as_dense(feature)
    lines = [f"{variable} = {value}", *companions.lines()]
    entries = {feature.name: variable}
    if plan.resize_to:
        if points.stuck:
            stuck = listed(each.name for each in points.stuck)
            lines.append(f"# Left out, since it is not known how to move them: {stuck}.")
        lines += points.resize_lines(variable, plan.resize_to, plan.fit or "stretch")
        sized = f'{plan.resize_to}, "{plan.fit}"'
        if companions.boxes:
            lines.append(f"boxes = resize_boxes(boxes, image, {sized})")
        if companions.mask:
            lines.append(f'mask = resize(mask, {sized}, "nearest")')
        lines.append(f"{variable} = resize({variable}, {sized}{method_for(feature)})")
    if label := companions.label:
        most = int(dataset.column(label.name)["count"].max())
        entries[label.name] = f"pad_list({stored(label)}, {most})" if None in label.static_shape else stored(label)
    if companions.boxes:
        entries[BOXES] = f"pad_list(boxes, {companions.boxes.most})"
    if companions.mask:
        entries[companions.mask.name] = "mask"
    for moved in map(dataset.feature, points.moved):
        most = int(dataset.shapes(moved.name)[:, :1].max(initial=0))
        entries[moved.name] = f"pad_list({stored(moved)}, {most})" if None in moved.static_shape else stored(moved)
    return [*lines, *returning(entries)]
