"""The reading that serves every record, the reader's fix, and the writer's."""

from dataclasses import replace

import numpy as np

from tfdebug.codecs.reading import Reading
from tfdebug.findings import Cause
from tfdebug.runtime.code import identifier, literal
from tfdebug.schema.readings.grid import find_grid
from tfdebug.schema.readings.item_type import ItemType, item_type
from tfdebug.schema.shapes import common_shape, distinct
from tfdebug.table.fetch import bytes_values
from tfdebug.text import shape_text
from tfdebug.tools.fix import Proposal, not_empty
from tfdebug.tools.reshape.as_asked import channels_wanted, evened
from tfdebug.tools.reshape.shapes import MOST_COLOURS, image_size_in, resolved, size_of
from tfdebug.tools.reshape.true_reading import Case

SIZES_RECOVERED = 100
"""Each is written into the fix, which has to stay readable."""
VALUES_PER_SIZE = 3
"""One image alone may have a pattern that passes for another width."""
BYTES_READ = 96 << 20
STORE_SHAPE = 'feature["shape"] = tf.train.Feature(int64_list=tf.train.Int64List(value=array.shape))'
SKIP_EMPTY = 'if not value:\n    raise ValueError(f"nothing was read from {path}")'


def whole_reading(case: Case, cause: Cause) -> Reading | None:
    """One reading for all values that are not empty, if there is one."""
    request = case.request
    own = case.feature.reading
    truth = case.truth.reading
    if case.is_wrapped:
        return truth if case.is_uniform and len(own.shape) < 2 else own
    if not request.dtype and case.feature.is_bytes:
        return own
    if (cause == Cause.VARYING_SIZES and len(case.turned)) or case.strays.any():
        return None
    if cause in (Cause.NONE, Cause.PARTIAL_BATCH) and not truth.channels_first:
        is_fixed = case.is_uniform and not _are_gaps_sound(case, cause)
        return replace(truth, shape=resolved(request.shape, size_of(truth.shape)) if is_fixed else request.shape)
    if case.is_uniform:
        is_grey = len(request.shape) == 2 and truth.shape[2:] == (1,)
        return replace(truth, shape=truth.shape[:2]) if is_grey else truth
    if len(own.shape) > 1 and (case.shapes.shapes[case.shapes.which[request.filled]] >= 0).all():
        return own
    if cause == Cause.CHANNELS and len(truth.shape) == 3 and not truth.channels_first:
        plane = size_of(truth.shape[:2]) * request.item_size
        if (request.stored % plane == 0).all() and request.stored.max() <= MOST_COLOURS * plane:
            return replace(truth, shape=(*truth.shape[:2], None))
    return None


def reader_fix(case: Case, cause: Cause) -> Proposal | None:
    request = case.request
    is_single = not (case.feature.is_bytes and case.feature.parsed)
    if case.strays.any():  # nothing but their content marks them
        return None
    if case.truth.reading.codec.is_audio and case.truth.reading.dtype == "string":  # TensorFlow has no decoder
        return None
    if (reading := whole_reading(case, cause)) is None:
        if is_single and request.own_sides:
            return _by_stored_sides(case, cause) or _recover_sizes(case)
        return (_recover_sides(case) or _recover_sizes(case) or _keep_usual(case)) if is_single else None
    is_defaulted = not case.feature.is_bytes and not case.feature.parsed
    has_gaps = is_single and not is_defaulted and (len(request.absent) or not request.filled.all())
    is_filled = not_empty(case.feature.name) if case.feature.is_bytes else f"{_size_code(case)} > 0"
    keep = is_filled if has_gaps and not _are_gaps_sound(case, cause) else ""
    batch = request.batch if cause == Cause.PARTIAL_BATCH and request.batch else 0
    is_broken = cause == Cause.BAD_IMAGE or (cause == Cause.BAD_AUDIO and not request.dtype)
    fix = replace(_read_as(case, reading), skips_errors=is_broken, keep=keep, batch=batch)
    return evened(case, fix, reading.shape) if is_single and cause not in (Cause.NONE, Cause.PARTIAL_BATCH) else fix


def writer_fix(case: Case, cause: Cause) -> str:
    """Where the writer is at fault, or could spare the reader the trouble. `array` is what it stores."""
    if cause in (Cause.EMPTY, Cause.MISSING_FEATURE):
        return SKIP_EMPTY
    is_mixed = not case.is_uniform and not case.request.own_sides
    if cause == Cause.DTYPE and (is_mixed or case.truth.reading.dtype in ("float64", "int64")):
        return f"value = array.astype(np.{case.request.dtype}).tobytes()  # if that is the type you meant"
    if cause == Cause.LAYOUT and case.strays.any():
        return f"assert array.shape == {case.request.shape}  # transpose those that are not, before tobytes()"
    if cause == Cause.CHANNELS and is_mixed:
        mode = "L" if channels_wanted(case) == 1 else "RGB"
        return f'array = np.asarray(Image.open(path).convert("{mode}"))'
    own = case.feature.reading
    is_bare = (own.codec.is_reshaped or own.codec.is_opaque) and not own.is_base64 and not own.shape_from
    if cause == Cause.VARYING_SIZES and is_bare:
        return STORE_SHAPE
    return "value = array.tobytes()" if cause == Cause.NPY_HEADER else ""


def _read_as(case: Case, reading: Reading) -> Proposal:
    return Proposal(case.dataset.with_reading(case.feature.name, reading), case.feature.name)


def _are_gaps_sound(case: Case, cause: Cause) -> bool:
    """Whether some records have no value, and the shape takes that. They must then stay, unless they lack an image."""
    has_gaps = case.feature.summary.filled < case.dataset.records or not case.request.filled.all()
    return has_gaps and cause == Cause.NONE and not case.feature.has_pixels


def _size_code(case: Case) -> str:
    return f"tf.{'strings.length' if case.feature.is_bytes else 'size'}(features[{literal(case.feature.name)}])"


def _keep_usual(case: Case) -> Proposal | None:
    """Leave out the records that do not fit, or else leave the values flat."""
    request = case.request
    truth = case.truth.reading
    fitting = request.stored[~request.misfits]
    if len(fitting) and None not in request.shape:
        reading = Reading("raw" if case.feature.is_bytes else "numbers", request.dtype or truth.dtype, request.shape)
        return replace(_read_as(case, reading), keep=f"{_size_code(case)} == {fitting[0]}")
    if not truth.codec.is_reshaped or truth.is_base64:
        return None
    return _read_as(case, replace(truth, shape=(None,), channels_first=False))


def _by_stored_sides(case: Case, cause: Cause) -> Proposal | None:
    """A few records are unlike the rest. Other channels are converted, and anything else is left out."""
    own = case.feature.reading
    sides = [part for part in own.shape_from[:2] if isinstance(part, str)]
    if len(sides) != 2 or own.channels_first:
        return None
    height, width = (f"features[{literal(side)}]" for side in sides)
    if cause != Cause.CHANNELS:
        each = size_of(own.shape[2:]) * (ItemType(own.dtype).size if case.feature.is_bytes else 1)
        keep = f"tf.cast({_size_code(case)}, tf.int64) == {height} * {width} * {each}"
        return evened(case, replace(_read_as(case, own), keep=keep), own.shape)
    variable = identifier(case.feature.name)
    change = [f"{variable} = tf.reshape({variable}, [{height}, {width}, -1])"]
    flat = _read_as(case, replace(own, shape=(None,), shape_from=()))
    return evened(case, replace(flat, change=change, others=sides), (None, None, None))


def _recover_sides(case: Case) -> Proposal | None:
    """Portraits and landscapes with as many values each are told apart record by record."""
    variable = identifier(case.feature.name)
    if not len(case.turned) or not (image := image_size_in(case.request.shape)):
        return None
    height, width, channels = image
    change = [
        f"one, other = tf.reshape({variable}, {list(image)}), tf.reshape({variable}, {[width, height, channels]})",
        "roughness = [tf.image.total_variation(tf.cast(way, tf.float32)) for way in (one, other)]",
        f"{variable} = tf.cond(roughness[0] <= roughness[1], lambda: one, lambda: other)",
    ]
    flat = _read_as(case, replace(case.truth.reading, shape=(None,)))
    return evened(case, replace(flat, change=change), (None, None, channels))


def _recover_sizes(case: Case) -> Proposal | None:
    """Where no feature gives the sizes, the pixels can: one shape for each number of values."""
    request = case.request
    truth = case.truth.reading
    is_usual_type = truth.dtype == case.feature.reading.dtype or case.feature.reading.dtype == "string"
    if not truth.is_bare or len(truth.shape) != 3 or truth.channels_first or not is_usual_type:
        return None
    shapes = _shapes_by_length(case, ItemType(truth.dtype, truth.big_endian))
    known = np.isin(request.stored, list(shapes))
    serves_most = known.sum() > max((~request.misfits).sum(), len(known) / 2)  # and more than fit as it is
    if len(shapes) < 2 or not serves_most:
        return None
    variable = identifier(case.feature.name)
    common = common_shape(np.array(list(shapes.values())))
    change = [
        f"shapes = tf.constant({[list(shape) for shape in shapes.values()]})  # as the pixels show them",
        f"{variable} = tf.reshape({variable}, shapes[tf.argmax(tf.reduce_prod(shapes, 1) == tf.size({variable}))])",
        f"{variable} = tf.ensure_shape({variable}, {shape_text(common)})",
    ]
    keep = "" if known.all() and not len(request.absent) else f"tf.reduce_any({_size_code(case)} == {list(shapes)})"
    flat = _read_as(case, replace(truth, shape=(None,)))
    return evened(case, replace(flat, change=change, keep=keep), common)


def _shapes_by_length(case: Case, item: ItemType) -> dict[int, tuple[int, ...]]:
    lengths = distinct(case.request.stored[:, None])
    common = np.argsort(-lengths.counts, kind="stable")[:SIZES_RECOVERED]
    common = common[lengths.shapes[common, 0].cumsum() * VALUES_PER_SIZE <= BYTES_READ]
    indices = sorted(index for group in common for index in np.flatnonzero(lengths.which == group)[:VALUES_PER_SIZE])
    groups: dict[int, list[bytes]] = {}
    for value in bytes_values(case.dataset.column(case.feature.name), np.array(indices, np.int64)):
        if value and len(value) % item.size == 0:
            groups.setdefault(len(value), []).append(value)
    groups = {length: values for length, values in groups.items() if item_type(values).size == item.size}
    grids = {length: find_grid([item.read(value) for value in values]) for length, values in sorted(groups.items())}
    channels = case.truth.reading.shape[2]
    return {
        length: grid.shape
        for length, grid in grids.items()
        if grid and len(grid.shape) == 3 and not grid.channels_first and (grid.is_sure or grid.shape[2] == channels)
    }
