"""One side of a training example as code, and the pieces that both sides use."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfdebug.pipeline.expressions import method_for
from tfdebug.schema.feature import Feature
from tfdebug.tools.batches.steps import Batching

WHITE = {"uint8": 255, "uint16": 65535}


@dataclass(frozen=True)
class BatchSide:
    """The inputs or the target."""

    features: Sequence[Feature]
    lines: Sequence[str]
    """Statements on `features` that set `x`, or `y`."""
    description: str
    constants: Sequence[str] = ()
    varies: bool = False
    """Its shape differs between examples, so that a batch must be padded."""
    setup: Sequence[str] = ()
    """Statements that come before the `lines` of both. Those of an input image set `image`, at its stored size."""


def resized(value: str, feature: Feature, plan: Batching) -> str:
    return f'resize({value}, {plan.resize_to}, "{plan.fit}"{method_for(feature)})' if plan.resize_to else value


def as_pixels(value: str, feature: Feature) -> str:
    """As float32. Levels that have a white run from 0 to 1, and measurements keep their values."""
    white = WHITE.get(feature.reading.dtype)
    return f"tf.cast({value}, tf.float32)" + (f" / {white}" if white else "")


def pixels_text(feature: Feature) -> str:
    return "float32 from 0 to 1" if feature.reading.dtype in WHITE else "float32 with its stored values"


def varies_after(feature: Feature, plan: Batching) -> bool:
    """Whether some size is unknown that the plan's resize does not set."""
    axis = feature.height_axis if plan.resize_to and feature.is_spatial else None
    return None in (feature.static_shape if axis is None else feature.static_shape[:axis])
