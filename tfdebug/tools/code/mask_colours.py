"""The step of a reader that turns colours into classes, since TensorFlow expands a palette to RGB."""

import textwrap
from collections.abc import Iterator

from tfdebug.dataset import Dataset
from tfdebug.labels.joining.labels import labels_of
from tfdebug.labels.masks.folder import MaskFolder
from tfdebug.pipeline.steps import Step
from tfdebug.runtime.code import identifier, indent, literal


def class_steps(dataset: Dataset) -> Iterator[Step]:
    """One for each mask whose colours a palette or a file of classes gives."""
    folders = (own.labels for own in labels_of(dataset.source).taken if isinstance(own.labels, MaskFolder))
    for name, folder in {own.feature: own for own in folders}.items():
        shape = dataset.features[name].reading.shape if name in dataset.features else ()
        colours = sorted((value, own.number) for value, own in folder.classes.items() if own.colour is not None)
        if not colours or len(shape) < 3 or shape[2] in (1, 2) or not dataset.feature(name).is_mask:
            continue
        pairs = " ".join(f"0x{colour:06X}:{number}," for colour, number in colours)
        body = [
            "# TensorFlow decodes these masks to RGB. Each colour becomes its class, and any other colour -1.",
            "classes = {",
            *indent(line.replace(":", ": ") for line in textwrap.wrap(pairs, 96)),
            "}",
            f"rgb = tf.cast(features[{literal(name)}][..., :3], tf.int32)",
            "colours = tf.reduce_sum(rgb * [0x10000, 0x100, 1], axis=-1, keepdims=True)",
            "places = tf.searchsorted(list(classes)[:-1] + [0xFFFFFF], tf.reshape(colours, [-1]))",
            "places = tf.ensure_shape(tf.reshape(places, tf.shape(colours)), colours.shape)",
            "is_listed = tf.gather(list(classes), places) == colours",
            "mask = tf.where(is_listed, tf.gather(list(classes.values()), places), -1)",
            f"return {{**features, {literal(name)}: mask}}",
        ]
        yield Step.mapping(f"{identifier(name)}_to_classes", body)
