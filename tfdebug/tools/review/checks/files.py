"""Faults in the files themselves."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from tfdebug.findings import Finding
from tfdebug.formats.cells import BARE, Damage, Payload, are_bare
from tfdebug.text import counted, sentence
from tfdebug.tools.review.checks.check import Advice, Check, Evidence

COPY_AGAIN = Advice("Copy or write the file again. To go on without the lost records", "copy")


@Check(
    "corrupt_record",
    "TensorFlow stops there with DataLossError. Under ignore_errors() it silently drops the rest of the shard.",
    COPY_AGAIN,
)
def corrupt_record(evidence: Evidence) -> Iterator[Finding]:
    return _damage(evidence, _corrupt)


@Check(
    "truncated_file",
    "Everything after the cut is lost. TensorFlow raises DataLossError, or reads the shard short without a word.",
    COPY_AGAIN,
)
def truncated_file(evidence: Evidence) -> Iterator[Finding]:
    return _damage(evidence, lambda cuts: (len(cuts), f"{counted(len(cuts), 'file is', 'files are')} cut short."))


def _damage(evidence: Evidence, describe: Callable[[list[Damage]], tuple[int, str]]) -> Iterator[Finding]:
    """The damage that has the check's code. `describe` gives its count, and the start of the message."""
    dataset = evidence.dataset
    if found := [(place, damage) for place, damage in dataset.table.damaged if damage.code == evidence.check.code]:
        first, cause = found[0]
        count, lead = describe([damage for _, damage in found])
        record = "" if first.record is None else f", record {first.record}"
        where = f"{dataset.source.relative(first.file)}{record} at byte {first.offset}"
        message = f"{lead} {'It' if count == 1 else 'The first'} is {where}: {cause.detail}."
        yield evidence.at("error", [place for place, _ in found], message, count)


def _corrupt(stretches: list[Damage]) -> tuple[int, str]:
    lost = sum(damage.lost for damage in stretches)
    size = counted(sum(damage.size for damage in stretches), "byte")
    if not lost:
        return len(stretches), f"{counted(len(stretches), 'compressed stream')} broken after the last record."
    if all(damage.is_one_record for damage in stretches):
        return lost, f"{counted(lost, 'record is', 'records are')} corrupt ({size})."
    return lost, (
        f"About {counted(lost, 'record is', 'records are')} lost in {size} of corrupt data, going by the "
        "sizes of the records nearby. Later record numbers rest on that count, and byte offsets are exact."
    )


@Check(
    "missing_shard",
    "A file pattern matches the shards that exist, so training sees part of the data and raises nothing.",
    Advice("Finish the download, or the job that writes them."),
)
def missing_shard(evidence: Evidence) -> Iterator[Finding]:
    source = evidence.dataset.source
    if missing := source.missing:
        # `name@8` stands for eight files, so a reader given it fails. A pattern just reads fewer.
        is_named = any(re.search(r"@\d+[^/\\]*$", name) for name in source.names)
        first = os.path.basename(missing[0])
        message = f"The names promise {counted(len(missing), 'more shard')}, starting with {first}."
        yield evidence.in_files("error" if is_named else "warning", missing, message)


@Check(
    "not_example",
    "parse_example rejects them, or takes each for an Example with no features.",
    Advice("Leave those files out of the pattern, or parse them with the message type that wrote them."),
)
def not_example(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    payload = dataset.table.payload
    strays = [Payload.OTHER] if are_bare(payload) else [Payload.OTHER, *BARE]
    if len(rows := np.flatnonzero(np.isin(payload, strays))):
        path = dataset.table.location(int(rows[0])).file
        what = "is a TensorBoard log" if "tfevents" in os.path.basename(path) else "holds some other payload"
        lead = sentence(evidence.records_that("are", rows))
        expected = "no whole tensor or file" if are_bare(payload) else "neither Example nor SequenceExample"
        message = f"{lead} {expected}: {dataset.source.relative(path)} {what}."
        yield evidence.at("warning" if len(rows) == dataset.records else "error", dataset.locations(rows), message)


@Check(
    "mixed_compression",
    "A TFRecordDataset takes one compression_type, and raises DataLossError on the other shards.",
    Advice("Read each kind with its own compression_type, as tfdebug code does, or write them all alike."),
    is_droppable=False,
)
def mixed_compression(evidence: Evidence) -> Iterator[Finding]:
    dataset = evidence.dataset
    shards = [file for file, rows in zip(dataset.source.files, dataset.table.file_rows, strict=True) if rows]
    if len(kinds := Counter(file.compression for file in shards).most_common()) > 1:
        odd = [file.path for file in shards if file.compression != kinds[0][0]]
        tally = ", ".join(f"{count:,} {kind or 'plain'}" for kind, count in kinds)
        yield evidence.in_files("warning", odd, f"The shards differ in compression: {tally}.")
