"""The folder that a conversion fills: the shards, what describes them, and their reader. All is read back."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from tfdebug import storage
from tfdebug.codecs.dtypes import numpy_dtype
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.base import NewValues
from tfdebug.formats.beside import READER, REPAIR_REPORT, ROLES, UNSPLIT
from tfdebug.formats.code.splits import NO_SPLIT
from tfdebug.labels.sidecars import Stated
from tfdebug.passes.progress import OnProgress, Progress
from tfdebug.results import Array
from tfdebug.runtime.code import literal
from tfdebug.text import listed
from tfdebug.tools.code.reader import reader_module
from tfdebug.tools.convert.account import RecordsToWrite
from tfdebug.tools.convert.contents import Contents, NewExamples, Unchanged
from tfdebug.tools.convert.placing import Placing
from tfdebug.tools.convert.report import Conversion, WrittenSplit
from tfdebug.tools.convert.shards import write_shards
from tfdebug.tools.convert.usual_keys import use_usual_keys
from tfdebug.tools.curate.output import not_copied, staged_folder
from tfdebug.tools.curate.relabelling import new_values
from tfdebug.tools.load import load

NOT_CARRIED_OVER = ("dataset_info.json", ROLES)
"""They describe the source's own shards."""


def write_conversion(
    selection: RecordsToWrite, placed: Placing, shards: Mapping[str, Array], out: Path, on_progress: OnProgress
) -> Conversion:
    dataset = selection.dataset
    changes = new_values(dataset, selection.decided.new_labels)
    contents = _contents(selection, changes)
    dropped, counts = selection.not_written()
    with staged_folder(out, dataset.source) as folder:
        written = _write_checked(dataset, contents, shards, folder, on_progress)
        report = Conversion(
            out=str(out),
            written=written.records,
            splits={NO_SPLIT if name == UNSPLIT else name: _split(name, written) for name in placed.splits},
            keys=list(written.features),
            reader=str(out / READER),
            decisions=selection.decided.path,
            relabelled=len(changes),
            undecodable=len(selection.undecodable),
            counts=counts,
            dropped=dropped,
            not_copied=sorted(not_copied(dataset.source, folder)),
            notices=[*selection.notices(), *placed.notices, *contents.notices],
            verified=["every record was read back, and has the source's values", *placed.checked],
            left_out=selection.not_checked | placed.not_checked,
        )
        (folder / READER).write_text(_reader(written, report.reader), "utf-8")
        (folder / REPAIR_REPORT).write_text(json.dumps(report.to_dict(), indent=1), "ascii")
    return report


def _contents(selection: RecordsToWrite, changes: Mapping[int, NewValues]) -> Contents:
    dataset = selection.dataset
    if dataset.source.format.stores_examples:
        return Unchanged.of(dataset, changes)
    examples = NewExamples.of(dataset, changes)
    if dataset.source.format.holds_image_files:
        use_usual_keys(examples, dataset)
    examples.excuse_gaps(selection.is_incomplete)
    return examples


def _split(name: str, written: Dataset) -> WrittenSplit:
    source = written.source
    own = {n: file for n, file in enumerate(source.files) if source.relative(file.path).startswith(f"{name}-")}
    records = int(written.table.file_rows[list(own)].sum())
    shards = [source.relative(file.path) for file in own.values()]
    return WrittenSplit(records, round(records / written.records, 4), shards, sum(file.size for file in own.values()))


def _write_checked(
    dataset: Dataset, contents: Contents, shards: Mapping[str, Array], folder: Path, on_progress: OnProgress
) -> Dataset:
    """Returns what it wrote, as a scan sees it. Raises `TfdebugError` where that is not what it should be."""
    order = np.concatenate(list(shards.values()))
    stages: dict[str, Progress] = {}

    def advance(stage: str, records: int) -> None:
        progress = stages.setdefault(stage, Progress(stage, len(order)))
        progress.done = progress.records = progress.records + records
        on_progress(progress)

    def checking(progress: Progress) -> None:
        progress.stage = "Reading back"
        on_progress(progress)

    seeks_freely = dataset.source.format.is_file_a_record
    write_shards(shards, contents.encode, record_sizes(dataset), seeks_freely, folder, advance)
    for name, content in _descriptions(dataset, contents).items():
        storage.write_new(folder / name, [content])
    written = load(folder, on_progress=checking)
    is_whole = written.table.file_rows.tolist() == list(map(len, shards.values())) and not written.table.damage
    if differences := contents.differences(written, order) if is_whole else ["the number of intact records"]:
        raise TfdebugError(
            f"What was read back differs from the source in {listed(differences)}, so nothing was kept. "
            "The source changed meanwhile, or the disk is failing."
        )
    return written


def record_sizes(dataset: Dataset) -> Array:
    """About how many bytes each record will take."""
    if dataset.source.format.stores_examples:
        return dataset.table.size.astype(np.int64)
    sizes = np.zeros(dataset.records, np.int64)
    for name, feature in dataset.features.items():
        column = dataset.column(name)
        if feature.is_bytes:
            sizes += np.bincount(column.value_rows, column["length"], dataset.records).astype(np.int64)
        else:
            sizes += column["count"].astype(np.int64) * numpy_dtype(feature.reading.dtype).itemsize
    return sizes


def _descriptions(dataset: Dataset, contents: Contents) -> dict[str, bytes]:
    """Of the source's files that have one name, the likeliest to apply."""
    paths = {os.path.basename(path): path for path in reversed(dataset.source.descriptions)}
    copies = {name: storage.read_whole(path) for name, path in paths.items() if name not in NOT_CARRIED_OVER}
    stated = {key: own for key, own in sorted(contents.stated.items()) if own != Stated()}
    return copies | contents.files | {ROLES: msgspec.json.format(msgspec.json.encode(stated)) + b"\n"}


def _reader(written: Dataset, path: str) -> str:
    """It finds the shards beside itself, so that the folder can move. In a notebook it looks beside `path`."""
    root = f'ROOT = str(Path(globals().get("__file__", {literal(path)})).resolve().parent)'
    module = re.sub(r"(?m)^ROOT = .*", lambda _: root, reader_module(written), count=1)
    return re.sub(r"(?m)^\n?(?=import tensorflow)", "from pathlib import Path\n\n", module, count=1)
