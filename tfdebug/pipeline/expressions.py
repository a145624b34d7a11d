"""Small pieces of code about the features of one element, which generated code calls `features`."""

from collections.abc import Iterable, Mapping

from tfdebug.runtime.code import indent, literal
from tfdebug.schema.feature import Feature


def stored(feature: Feature | str) -> str:
    """
    >>> print(stored("image/raw"))
    features["image/raw"]
    """
    return f"features[{literal(feature if isinstance(feature, str) else feature.name)}]"


def as_image(feature: Feature, value: str | None = None) -> str:
    """The stored feature, or `value`, as the image ops take it: with an axis of channels, and not as bool."""
    value = value or stored(feature)
    if len(feature.reading.shape) == 2 or feature.stack_axes[-1:] == ("width",):
        value += "[..., None]"
    return f"tf.cast({value}, tf.uint8)" if feature.reading.dtype == "bool" else value


def method_for(feature: Feature) -> str:
    """The last argument of a resize. Blending the values of a mask would make up classes."""
    return ', "nearest"' if feature.is_mask or (feature.is_stack and feature.is_meant_as_mask) else ""


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(literal, names))


def returning(values: Mapping[str, str]) -> list[str]:
    """The statement that returns a dict of these expressions."""
    return ["return {", *indent(f"{literal(name)}: {value}," for name, value in values.items()), "}"]


def definition(signature: str, body: Iterable[str]) -> str:
    return "\n".join([f"def {signature}:", *indent(body)])
