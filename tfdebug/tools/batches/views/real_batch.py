"""What tf.data gave for one batch."""

from collections.abc import Iterator

from tfdebug.render.blocks import Block, Sheet, Text
from tfdebug.results import Array
from tfdebug.text import counted, shape_text
from tfdebug.tools.batches.real_batch import RealBatch
from tfdebug.tools.batches.views.one_batch import ELEMENTS_SHOWN, BatchImage

VALUES_SHOWN = 8
LETTERS_SHOWN = 60


def real_batch_view(real: RealBatch) -> Iterator[Block]:
    if real.components or real.error:  # else its code has left every record out
        yield BatchImage(real.epoch, real.plan, real.batch, real)
    yield from tensors(real)


def tensors(real: RealBatch) -> Iterator[Block]:
    if real.left_out and not real.error:
        yield Text(
            f"The code leaves out {counted(real.left_out, 'record')} of batch {real.batch:,}, for want of an image or "
            "a label. Over a whole epoch, later records move up to fill it."
        )
    if not real.components:
        return
    columns = (f"batch {real.batch:,} from tf.data", "dtype", "static shape", "shape")
    rows = [(each.name, each.dtype, shape_text(each.static_shape), shape_text(each.shape)) for each in real.components]
    yield Sheet([dict(zip(columns, row, strict=True)) for row in rows])
    feature = real.epoch.feature
    if not feature.static_shape or feature.reading.dtype == "string":  # text and single numbers cannot be drawn
        shown = range(min(len(real.rows), ELEMENTS_SHOWN))
        values = [_values_text(real.element(feature.name, index)) for index in shown]
        yield Sheet([{"record": real.number(index), f"value of {feature.name}": values[index]} for index in shown])
        if len(real.rows) > ELEMENTS_SHOWN:
            yield Text(f"The first {ELEMENTS_SHOWN} of {len(real.rows):,} elements.", quiet=True)


def _values_text(element: Array) -> str:
    values = [_quoted(value) if isinstance(value, bytes) else str(value) for value in element.flat[:VALUES_SHOWN]]
    return ", ".join([*values, "…"] if element.size > VALUES_SHOWN else values)


def _quoted(value: bytes) -> str:
    text = value[: LETTERS_SHOWN + 1].decode(errors="replace")
    return repr(text if len(value) <= LETTERS_SHOWN else f"{text[:-1]}…")
