"""What a kind of step is: its parameters, its code, and how large it can make an element."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tfdebug.errors import TfdebugError
from tfdebug.pipeline.geometry import Geometry
from tfdebug.runtime.code import indent, literal
from tfdebug.text import parse_shape

LONGEST_SIDE = 4096
HIGHEST_RANK = 6
Value = str | int | bool
Values = dict[str, Any]
"""A step's parameters by name, checked."""
Extent = tuple[int, ...]
"""The largest shape that a feature can have at some step."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Literal["feature", "choice", "number", "switch", "size", "shape"]
    default: Value = ""
    """An empty feature stands for the dataset's main one."""
    options: Sequence[str] = ()
    least: int = 1
    most: int = 0

    def read(self, value: object) -> Any:
        """What the step's code is written from. No text passes but a choice, or a feature's name."""
        if self.type in ("size", "shape") and isinstance(value, str):
            return self._shape(value)
        is_valid = {
            "feature": isinstance(value, str),
            "choice": value in self.options,
            "number": type(value) is int and self.least <= value <= self.most,
            "switch": isinstance(value, bool),
        }
        if is_valid.get(self.type):
            return value
        wanted = {"choice": f"one of {', '.join(self.options)}", "number": f"from {self.least:,} to {self.most:,}"}
        raise TfdebugError(f"{self.name} must be {wanted.get(self.type, f'a {self.type}')}, not {value!r}.")

    def _shape(self, text: str) -> tuple[int | None, ...]:
        shape = parse_shape(text)
        if self.type == "shape" and len(shape) > HIGHEST_RANK:
            raise TfdebugError(f"{self.name} can have at most {HIGHEST_RANK} dimensions.")
        if self.type == "size" and not (len(shape) in (1, 2) and all(0 < (n or 0) <= LONGEST_SIDE for n in shape)):
            raise TfdebugError(f"{self.name} must be a height and a width from 1 to {LONGEST_SIDE:,}, not {text!r}.")
        return (shape * 2)[:2] if self.type == "size" else shape


FEATURE = Parameter("feature", "feature")


@dataclass(frozen=True)
class StepKind:
    name: str
    """As it appears in links, so it must not change."""
    parameters: Sequence[Parameter]
    code: Callable[..., list[str]]
    """Statements on `dataset`, given the reader and the parameters by name."""
    extent: Callable[[Extent, Values], Extent] = lambda same, _: same
    """It applies to the step's feature; to every feature where the step names none."""
    splits: bool = False
    """The first axis of that extent is made whole, and then becomes separate elements."""
    disturbs: Callable[[Geometry, Values], Geometry] | None = None
    """For a step that moves pixels: what it does with that which lies on the image. `code` gets it as `along`."""


def on_feature(name: str, feature: str, *lines: str) -> list[str]:
    """A `map` whose lines change `x`."""
    key = literal(feature)
    body = [f"x = features[{key}]", *lines, f"return {{**features, {key}: x}}"]
    return [f"def {name}(features):", *indent(body), "", f"dataset = dataset.map({name})"]
