"""The step of a reader that turns colours into classes, since TensorFlow expands a palette to RGB."""

import textwrap
from collections.abc import Iterator, Mapping

from tfdebug.dataset import Dataset
from tfdebug.pipeline.expressions import stored
from tfdebug.pipeline.steps import Step
from tfdebug.runtime.code import identifier, indent, literal


def class_steps(dataset: Dataset) -> Iterator[Step]:
    """One for each mask whose colours a palette or a file of classes gives."""
    for mask in dataset.schema.masks:
        shape = mask.reading.shape
        if (colours := dataset.mask_colours(mask.name)) and len(shape) > 2 and shape[2] not in (1, 2):
            body = [
                "# TensorFlow decodes these masks to RGB. Each colour becomes its class, and any other colour -1.",
                *table_lines(colours, are_colours=True),
                f"return {{**features, {literal(mask.name)}: renumber(colour_numbers({stored(mask)}), classes, -1)}}",
            ]
            yield Step.mapping(f"{identifier(mask.name)}_to_classes", body)


def table_lines(classes: Mapping[int, int], are_colours: bool) -> list[str]:
    """The statement that sets `classes`, the class of each value of a mask."""
    spelt = "0x{:06X}:{}," if are_colours else "{}:{},"
    pairs = " ".join(spelt.format(*pair) for pair in sorted(classes.items()))
    return ["classes = {", *indent(line.replace(":", ": ") for line in textwrap.wrap(pairs, 96)), "}"]
