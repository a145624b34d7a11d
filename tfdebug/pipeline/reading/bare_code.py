"""The function `parse(record)` for records with no Example around them. It gives the strings that `decode` takes."""

from collections.abc import Sequence

from tfdebug.formats.tfrecord.bare import LISTED, TENSOR, is_in_strings
from tfdebug.pipeline.expressions import definition
from tfdebug.runtime.code import indent, literal
from tfdebug.schema.feature import Feature
from tfdebug.text import shape_text


def bare_parse_code(features: Sequence[Feature], records: int) -> str:
    has_strings = any(is_in_strings(feature.name) for feature in features)
    lines = ["strings = tf.reshape(tf.io.parse_tensor(record, tf.string), [-1])"] if has_strings else []
    entries = [f"{literal(feature.name)}: {_value(feature, records)}," for feature in features]
    return definition("parse(record)", [*lines, "return {", *indent(entries), "}"])


def _value(feature: Feature, records: int) -> str:
    if not is_in_strings(feature.name):
        return "record"
    if feature.parsed:
        return f"tf.ensure_shape(strings, {shape_text(feature.parsed)})"
    place = 0 if feature.name == LISTED else int(feature.name.removeprefix(f"{TENSOR}_"))
    if feature.summary.filled < records:
        return f"tf.strings.reduce_join(strings[{place}:{place + 1}])"  # empty where a record has none
    return f"strings[{place}]"
