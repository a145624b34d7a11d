"""Origins as arrays, for questions about all the records of an epoch at once."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from tfdebug.results import Array, Location, Locations
from tfdebug.tracing.adapter.nodes import Node, NodeKind, node_of
from tfdebug.tracing.capture.attempt import Attempt
from tfdebug.tracing.capture.origins import Origins
from tfdebug.tracing.capture.probes import Probe
from tfdebug.tracing.capture.replay import endless_repeats
from tfdebug.tracing.epochs.examples import Epoch
from tfdebug.tracing.epochs.tags import BETWEEN_FIELDS, BETWEEN_RECORDS, location_of, records_of
from tfdebug.tracing.script.recording import Call

NO_PASS = "No whole pass over the data was run."
COUNTERS = ("range", "counter", "random", "from_tensors")
"""Sources whose elements are no data: they number, seed or repeat something."""
LOSSLESS = (
    *("from_tensor_slices", "list_files", "range", "prefetch", "with_options", "concatenate"),
    *(NodeKind.READER, NodeKind.EXPAND, NodeKind.MAP, NodeKind.HOLD, NodeKind.BATCH),
)


def are_whole(epochs: Sequence[Epoch | None]) -> bool:
    return bool(epochs) and all(epoch and epoch.is_whole for epoch in epochs)


def keeps_every_record(probe: Probe) -> bool:
    """It reads files or arrays, and all that follows only changes, orders or batches them."""
    return all(each.node.matches(LOSSLESS) and not each.node.drops_remainder for each in probe.upstream(inner=True))


def first_round(tried: Attempt) -> Array:
    """Which rows of `examples` are no repeats: a pass over endless data goes on a little past its end."""
    assert tried.examples
    origins = tried.examples.origins
    if not tried.feed.has_stages or not endless_repeats(tried.root) or tried.probes(NodeKind.UNBATCH, "flat_map"):
        return np.ones(len(origins), bool)
    is_first = ~pd.Series(origins).duplicated().to_numpy()
    has_batch_origins = is_first.sum() <= tried.examples.elements[-1] + 1 and bool(tried.probes("from_generator"))
    return np.asarray(is_first | (origins == b"") | has_batch_origins)


def replaced(texts: Array, pattern: bytes, by: bytes = b"") -> Array:
    """One substitution over all of them, a line each. The pattern must not match a line's end."""
    lines = b"\0".join(texts).replace(b"\n", b" ").replace(b"\0", b"\n")
    return np.array(re.sub(pattern, by, lines, flags=re.MULTILINE).split(b"\n")[: len(texts)], object)


def among(values: Array, others: Array) -> Array:
    """`np.isin` compares every pair of strings."""
    return np.asarray(pd.Series(values, dtype=values.dtype).isin(others))


def distinct(values: Array) -> Array:
    return np.asarray(pd.unique(values))


def together(arrays: Iterable[Array | list[bytes]]) -> Array:
    return np.concatenate([np.zeros(0, object), *(np.asarray(each, object) for each in arrays)])


def every_record(origins: Array) -> Array:
    return np.array(BETWEEN_RECORDS.join(origins).split(BETWEEN_RECORDS), object)


def record_table(origins: Array) -> Array | None:
    """[examples, records], where each example has as many."""
    records = every_record(origins)
    width = origins[0].count(BETWEEN_RECORDS) + 1 if len(origins) else 0
    return records.reshape(-1, width) if width and len(records) == width * len(origins) else None


def is_file(record: bytes) -> bool:
    return bool(record) and BETWEEN_FIELDS not in record


def file_columns(origins: Array) -> list[Array]:
    """The paths of each example, a list for each place in it that holds a whole file."""
    table = record_table(origins)
    return [] if table is None else [column for column in table.T if is_file(column[0])]


def main_records(origins: Array) -> Array:
    """The record that stands for each example: its first file, else the first record that not all of them share."""
    table = record_table(origins)
    columns = [] if table is None else list(table.T)
    files = (column for column in columns if is_file(column[0]))
    varied = (column for column in columns if (column != column[0]).any())
    main = next(itertools.chain(files, varied), None)
    return replaced(origins, rb"\x1e.*") if main is None else main


def sources_of(records: Array) -> Array:
    """The file that holds each, or the name of its source."""
    return replaced(records, rb"\x1f.*")


def numbers_of(records: Array) -> Array:
    """The place of each in its file or its source."""
    return replaced(records, rb"^[^\x1f\n]*\x1f|\x1f.*").astype(np.int64)


def folders_of(paths: Array) -> Array:
    """The name of the folder that each file lies in."""
    return replaced(replaced(paths, rb"(^|/)[^/\n]*$"), rb"^.*/")


def located(origins: Array) -> Sequence[Location]:
    """Each of their records once, and positions only where there are no files."""
    records = distinct(every_record(origins))
    in_files = replaced(records, rb"^<.*") != b""
    known = records[in_files if in_files.any() else records != b""]
    files = Origins()
    return Locations(np.arange(len(known)), lambda row: location_of(records_of(known[row])[0], files))


def short(path: bytes) -> str:
    """Of a file, or of a row of a loaded array."""
    name, _, row = os.fsdecode(path).partition(BETWEEN_FIELDS.decode())
    name = "/".join(name.split(os.sep)[-2:])
    return f"row {row} of {name.strip('<>')}" if row else name


def thumbnail(path: bytes, side: int) -> Array | None:
    """In grey. None for what is no image."""
    try:
        with Image.open(os.fsdecode(path)) as image:
            image.draft("L", (side, side))
            return np.asarray(image.convert("F").resize((side, side), Image.Resampling.BOX))
    except (OSError, ValueError, Image.DecompressionBombError):
        return None


def first_source(probe: Probe) -> Probe:
    """The stage that the first record of an origin names."""
    if probe.inner and probe.inner.upstream(NodeKind.READER, inner=True):
        return first_source(probe.inner)
    return first_source(probe.inputs[0]) if probe.inputs and probe.kind is not NodeKind.READER else probe


def unfed(tried: Attempt, *names: str, anywhere: bool = False) -> list[tuple[Node, Call]]:
    """Stages of these names that the user's code put on one of the training's datasets, and gave to no model."""
    fed = {id(probe.node.dataset) for each in tried.all_feeds for probe in each.probes()}

    def hangs_on(dataset: Any) -> bool:
        return id(dataset) in fed or any(map(hangs_on, node_of(dataset).inputs))

    others = ((dataset, call) for dataset, call in tried.made if call.name in names and id(dataset) not in fed)
    return [(node_of(dataset), call) for dataset, call in others if anywhere or hangs_on(dataset)]
