"""Finding the file behind an error that names none: a shard, or a stray that the reader takes in all the same."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.formats import names
from tfdebug.formats.cells import Damage, Payload, are_bare
from tfdebug.formats.source import File, Source
from tfdebug.results import Location
from tfdebug.text import counted, listed
from tfdebug.tools.explain import usual_suspects as usual
from tfdebug.tools.explain.suspect import Clues, Suspect, unfixable
from tfdebug.tools.fix import run_on_files
from tfdebug.tools.review.checks import folders


def damage(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    source = dataset.source
    offset = clues.number("offset")
    if not source.format.stores_examples:
        if not offset:
            message = f"{source.names[0]} holds {source.format.name}, not TFRecords, so TFRecordDataset cannot read it."
            fix = "tfdebug code SOURCE writes a reader for it."
            yield unfixable(Cause.DAMAGED_FILE, message, fix, [Location(f.path) for f in source.files])
        return
    # TensorFlow gives the frame's start for a bad length, and the payload's for a bad payload.
    exact = [
        (location, damage)
        for location, damage in dataset.table.damaged
        if (damage.part == "stream" if offset is None else offset - damage.offset in (0, source.format.header_bytes))
    ]
    is_header = bool(clues.word("header"))
    if exact and not is_header:
        yield _damaged(dataset, exact, is_exact=True)
    if is_header or offset == 0:
        causes = list(_compression(dataset, is_read_plain=not is_header))
        causes += _strays_among_shards(dataset, is_only_way=not causes and not exact)
        # A reader that names a compression is most likely right, if every shard has the same one.
        compressions = {file.compression for file in source.files}
        is_stray_first = is_header and len(compressions) == 1 and "" not in compressions
        yield from reversed(causes) if is_stray_first else causes
    if not exact:
        yield from any_damage(dataset)


def any_damage(dataset: Dataset) -> Iterator[Suspect]:
    if dataset.table.damaged:
        yield _damaged(dataset, dataset.table.damaged, is_exact=False)


def other_payloads(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    is_refused = dataset.table.payload > Payload.SEQUENCE_EXAMPLE
    if dataset.source.format.stores_examples and len(rows := np.flatnonzero(is_refused)):
        locations = dataset.locations(rows)
        first = dataset.source.relative(locations[0].file)
        subject = counted(len(rows), "record is", "records are")
        message = f"{subject} no Example that TensorFlow parses. The first is in {first}."
        found = replace(usual.NOT_AN_EXAMPLE, message=message, check="", confirmed=True, locations=locations)
        if are_bare(dataset.table.payload):
            message += " Each is a serialized tensor or a file, with no Example around it."
            found = replace(found, message=message, fix="tfdebug code SOURCE writes a reader for them.")
        yield found


def _damaged(dataset: Dataset, found: Sequence[tuple[Location, Damage]], is_exact: bool) -> Suspect:
    first, damage = found[0]
    shard = dataset.source.relative(first.file)
    message = f"{shard} is damaged at record {first.record}, byte {first.offset:,}: {damage.detail}."
    if not is_exact:
        message += " The error does not give that offset."
    elif others := len(found) - 1:
        message += f" So {'is' if others == 1 else 'are'} {counted(others, 'other shard')} there."
    check = "" if is_exact else "See whether the files have changed since the error."
    locations = [location for location, _ in found]
    return replace(usual.DAMAGED_FILE, message=message, check=check, confirmed=is_exact, locations=locations)


def _compression(dataset: Dataset, is_read_plain: bool) -> Iterator[Suspect]:
    groups: dict[str, list[File]] = {}
    for file in dataset.source.files:
        groups.setdefault(file.compression, []).append(file)
    if is_read_plain:
        misread = [file for file in dataset.source.files if file.compression]
    else:  # the code names a compression, and most likely the one that most files have
        misread = groups.get("") or min(groups.values(), key=len)
    if not misread:
        return
    first = misread[0]
    stored = f"compressed with {first.compression}" if first.compression else "not compressed"
    others = f", like {len(misread) - 1:,} more" if len(misread) > 1 else ""
    reader = "gives no compression_type" if is_read_plain else "gives another compression_type"
    message = f"{dataset.source.relative(first.path)} is {stored}{others}, and the reader {reader}."
    shards = [Location(file.path) for file in misread]
    yield Suspect(Cause.COMPRESSION, message, confirmed=True, locations=shards, run_fix=lambda: run_on_files(dataset))


def strays_among_images(dataset: Dataset, is_empty: bool) -> Iterator[Suspect]:
    """An empty file raises another error than one with something else in it."""
    source = dataset.source
    paths = [file.path for file in source.strays if (file.size == 0) == is_empty]
    if paths and source.format.holds_image_files:
        yield strays_in_a_class(source, paths, "empty" if is_empty else "no image")


def strays_in_a_class(source: Source, paths: Sequence[str], what: str) -> Suspect:
    return _strays(source, paths, f"{what}. {folders.STRAY_IMAGE_WHY}", folders.MOVE_OR_DROP)


def _strays_among_shards(dataset: Dataset, is_only_way: bool) -> Iterator[Suspect]:
    """`is_only_way` says that no shard can raise the error."""
    source = dataset.source
    # Read as a plain shard, a file shorter than a frame's header ends without an error.
    paths = [file.path for file in source.strays if source.is_compressed or file.size >= source.format.header_bytes]
    if paths:
        yield _strays(source, paths, f"no TFRecord. {folders.STRAY_SHARD_WHY}", folders.STRAY_SHARD_FIX)
    elif is_only_way and (beside := _beside_shards(source)):
        what = "no TFRecord. Every shard opens, so the reader's pattern takes in more than the shards."
        yield _strays(source, beside, what, folders.STRAY_SHARD_FIX)
    elif source.skipped:  # a label map, or a file in another folder, which only some patterns take in
        examples = names.some_files(source.skipped, "other file", source.root)
        message = f"The pattern may match more than the shards. Beside them: {examples}."
        locations = [Location(path, None, None) for path in source.skipped]
        yield Suspect(Cause.STRAY_FILE, message, "Print the paths.", folders.STRAY_SHARD_FIX, locations=locations)


def _beside_shards(source: Source) -> list[str]:
    places = {os.path.dirname(file.path) for file in source.files}
    return [path for path in source.skipped if os.path.dirname(path) in places and not _is_too_short(source, path)]


def _is_too_short(source: Source, path: str) -> bool:
    return any(file.path == path and file.size < source.format.header_bytes for file in source.strays)


def _strays(source: Source, paths: Sequence[str], what: str, fix: str) -> Suspect:
    subject = f"{listed([source.relative(path) for path in paths])} {'is' if len(paths) == 1 else 'are'}"
    return unfixable(Cause.STRAY_FILE, f"{subject} {what}", fix, [Location(path, None, None) for path in paths])
