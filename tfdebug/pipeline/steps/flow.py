"""Steps on whole elements, and the statement for each kind of batch."""

from dataclasses import dataclass

from tfdebug.pipeline.expressions import stored
from tfdebug.pipeline.reading.reader import Reader
from tfdebug.pipeline.steps.kind import FEATURE, Extent, Parameter, StepKind, Values
from tfdebug.runtime.code import indent

LARGEST_BATCH = 512
BATCHING = [Parameter("batch_size", "number", 8, most=LARGEST_BATCH), Parameter("drop_remainder", "switch", False)]
MEASURES = {
    "first dimension": "tf.shape({})[0]",
    "second dimension": "tf.shape({})[1]",
    "value": "tf.reduce_max(tf.cast({}, tf.float64))",  # a limit of -1 or 300 is no uint8
}


@dataclass(frozen=True)
class Buckets:
    axes: tuple[int, ...]
    """The one or two axes that choose an element's bucket; none where all elements have one shape."""
    bounds: tuple[tuple[int, ...], ...]
    """The largest sizes along `axes` that each bucket holds, smallest bucket first."""


def batch_lines(method: str, batch_size: int | str, drop_remainder: bool) -> list[str]:
    """
    >>> batch_lines("padded_batch", 8, drop_remainder=True)
    ['dataset = dataset.padded_batch(8, drop_remainder=True)']
    """
    return [f"dataset = dataset.{method}({batch_size}{_dropping(drop_remainder)})"]


def bucket_lines(
    buckets: Buckets, tensor: str, size: int | str, drop_remainder: bool, element: str = "features"
) -> list[str]:
    """`tensor` is an expression on the parameters `element`, such as `features["image"]`."""
    if not buckets.axes:
        return batch_lines("padded_batch", size, drop_remainder)
    if len(buckets.axes) == 1:
        arguments = [
            f"lambda {element}: tf.shape({tensor})[{buckets.axes[0]}],",
            f"bucket_boundaries={[length + 1 for (length,) in buckets.bounds]},",
            f"bucket_batch_sizes=[{size}] * {len(buckets.bounds) + 1}{_dropping(drop_remainder)},",
        ]
        return ["dataset = dataset.bucket_by_sequence_length(", *indent(arguments), ")"]
    arguments = [
        f"lambda {element}: bucket_of(tf.gather(tf.shape({tensor}), {list(buckets.axes)}), bounds),",
        f"lambda _, bucket: bucket.padded_batch({size}{_dropping(drop_remainder)}),",
        f"window_size={size},",
    ]
    bounds = [list(bound) for bound in buckets.bounds]
    return [f"bounds = {bounds}", "dataset = dataset.group_by_window(", *indent(arguments), ")"]


def _dropping(drop_remainder: bool) -> str:
    return ", drop_remainder=True" if drop_remainder else ""


def _filter(_: Reader, feature: str, keep_if: str, test: str, limit: int) -> list[str]:
    measure = MEASURES[keep_if].format(stored(feature))
    return [f"dataset = dataset.filter(lambda features: {measure} {test} {limit})"]


def _batch_kind(method: str) -> StepKind:
    return StepKind(method, BATCHING, lambda _, **given: batch_lines(method, **given), _batched)


def _bucket(_: Reader, by: str, lengths: tuple[int | None, ...], batch_size: int, drop_remainder: bool) -> list[str]:
    bounds = tuple((length,) for length in sorted({length for length in lengths if length} or {1}))
    return bucket_lines(Buckets((0,), bounds), stored(by), batch_size, drop_remainder)


def _batched(before: Extent, given: Values) -> Extent:
    return (given["batch_size"], *before)


KEEP_IF = Parameter("keep_if", "choice", "first dimension", tuple(MEASURES))
TEST = Parameter("test", "choice", ">=", (">=", "<", "==", "!="))
LIMIT = Parameter("limit", "number", 1, least=-1_000_000, most=1_000_000)
BUFFER = Parameter("buffer", "number", 1000, most=100_000)
LENGTHS = Parameter("lengths", "shape", "128, 256")
FLOW_KINDS = [
    StepKind("filter", [FEATURE, KEEP_IF, TEST, LIMIT], _filter),
    StepKind("shuffle", [BUFFER], lambda _, buffer: [f"dataset = dataset.shuffle({buffer}, seed=0)"]),
    StepKind("cache", [], lambda _: ["dataset = dataset.cache()"]),
    *map(_batch_kind, ["batch", "padded_batch", "ragged_batch"]),
    StepKind("bucket_batch", [Parameter("by", "feature"), LENGTHS, *BATCHING], _bucket, _batched),
    StepKind("unbatch", [], lambda _: ["dataset = dataset.unbatch()"], lambda before, _: before[1:]),
]
