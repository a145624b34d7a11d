"""The `x` of a training example: an image, a signal, or the columns of a table."""

from collections.abc import Sequence
from dataclasses import replace

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.pipeline.expressions import as_image, listed, stored
from tfdebug.runtime.code import identifier, indent, literal
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.tools.batches.steps import Batching, as_dense, as_resizable
from tfdebug.tools.code.training.side import BatchSide, as_pixels, pixels_text, resized, varies_after

BULK = 0.9
"""A tensor with this share of the inputs' bytes is the input, and the rest only describes it."""


def choose_inputs(dataset: Dataset, targets: Sequence[Feature]) -> list[Feature]:
    """The main one first."""
    usable = {name: each for name, each in dataset.features.items() if each not in targets and _may_be_input(each)}
    main = replace(dataset.schema, features=usable).main_feature
    if main is None:
        raise TfdebugError(
            f"{dataset.source.names[0]} has nothing that TensorFlow can decode to learn {targets[0].name} from. "
            "If a feature is read wrongly, correct it with --read-as."
        )
    others = [feature for feature in usable.values() if feature != main]
    if main.is_band:
        return [main, *(band for band in others if band.is_band and band.static_shape == main.static_shape)]
    is_bulk = main.static_shape and main.stored_bytes >= BULK * sum(each.stored_bytes for each in usable.values())
    return [main] if main.is_spatial or main.reading.codec.is_audio or is_bulk else [main, *others]


def inputs_side(dataset: Dataset, inputs: Sequence[Feature], plan: Batching) -> BatchSide:
    main = inputs[0]
    varies = any(varies_after(feature, plan) for feature in inputs)
    if main.is_spatial:
        ordered = [feature for feature in dataset.features.values() if feature in inputs]
        planes = [f"tf.cast({as_image(band)}, tf.float32)," for band in ordered]
        setup = [f"image = {as_resizable(main)}"]
        if len(inputs) > 1:
            setup = ["image = tf.concat([", *indent(planes), "], axis=-1)"]
        lines = [f"x = {as_pixels(resized('image', main, plan), main)}"]
        description = f"{listed(each.name for each in ordered)}, as {pixels_text(main)}"
        return BatchSide(inputs, lines, description, varies=varies, setup=setup)
    if len(inputs) == 1:
        return BatchSide(inputs, [f"x = {_column(dataset, main)}"], literal(main.name), varies=varies)
    keys: dict[str, Feature] = {}
    for feature in sorted(inputs, key=lambda feature: feature.name):
        keys[identifier(feature.name, keys)] = feature  # Keras takes no slash in the name of an input
    entries = (f"{literal(key)}: {_column(dataset, feature)}," for key, feature in keys.items())
    return BatchSide(inputs, ["x = {", *indent(entries), "}"], "a dict of the other features, unscaled", varies=varies)


def _may_be_input(feature: Feature) -> bool:
    """Not what names the record, nor what says its class or its annotations again."""
    if feature.is_image or feature.is_band:
        return True
    is_undecoded = feature.reading.dtype == "string" and not feature.reading.codec.is_text
    if not feature.summary.filled or is_undecoded or feature.has_pixels or feature.is_box or feature.is_label:
        return False
    is_single = not feature.static_shape
    is_name = is_single and (names.is_id(feature.name) or (feature.is_bytes and names.is_file_or_key(feature.name)))
    is_answer = names.is_label(feature.name) or "label" in feature.name.lower() or feature.describes_objects
    return not is_name and not is_answer and not (feature.is_stack and feature.is_meant_as_mask)


def _column(dataset: Dataset, feature: Feature) -> str:
    """One NaN would make every weight NaN, so a number that is missing is the mean of the others."""
    value = as_dense(feature)
    summary = feature.summary
    if (
        feature.kind == Stored.FLOAT
        and not feature.static_shape
        and summary.filled - summary.non_finite < dataset.records
    ):
        value = f"tf.where(tf.math.is_finite({stored(feature)}), {value}, {summary.mean or 0.0:#.6g})"
    is_other_float = "float" in feature.reading.dtype and feature.reading.dtype != "float32"
    return f"tf.cast({value}, tf.float32)" if is_other_float else value
