"""From what the user typed to a source with its labels."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.formats import names
from tfdebug.formats.discovery import Survey, survey
from tfdebug.formats.folder.layout import IMAGES, MASKS
from tfdebug.formats.grouping import grouped
from tfdebug.formats.source import Source
from tfdebug.labels.joining.choosing import Choice, choose, find_sets, is_chosen
from tfdebug.labels.joining.class_folders import yielding_to_folders
from tfdebug.labels.joining.join import join
from tfdebug.labels.joining.labels import Labels, labels_of
from tfdebug.labels.joining.matching import ImageIndex, name_from
from tfdebug.labels.layout import Beside, LabelSet
from tfdebug.text import listed

NONE = "none"
DRAWINGS = re.compile(r"(visuali[sz]ations?|[/_](viz|vis|overlays?))/$", re.IGNORECASE)


def open_source(
    sources: Sequence[str], labels: Sequence[str] = (), columns: Mapping[str, str] = {}, inside_only: bool = False
) -> Source:
    """`labels` are label files or folders, or `none`. With `inside_only`, they may not lie outside the sources."""
    found = survey(sources)
    if NONE in labels or not found.format.holds_image_files:
        if columns or set(labels) - {NONE}:
            why = "no labels are read" if NONE in labels else f"these are {found.format.plural}"
            raise TfdebugError(f"Label files and their columns go with image files, and {why}.")
        return replace(found.arranged(), labels=Labels(chosen=tuple(labels))) if labels else found.arranged()
    chosen = [_located(name, found, inside_only) for name in labels]
    if outside := [path for path in chosen if not _is_listed(path, found)]:
        found = replace(survey([*sources, *outside]), asked=found.asked)
    visible = [entry for entry in found.skipped if not names.is_hidden(names.name_of(entry.path))]
    drawings = _drawings(found)
    records = found.without(set(drawings)) if drawings else found
    around = [] if inside_only else _around(found)
    above = [entry for entry in map(storage.stat, around) if entry]
    sets = find_sets(Beside(found.root, records.files, visible, columns, chosen, above))
    for path in chosen:
        if not any(is_chosen(own, [path]) for own in sets):
            raise TfdebugError(f"{path} is no label file or folder that tfdebug reads.")
    if not sets:
        source = found.arranged()
        source = replace(source, notices=(*source.notices, *_labels_outside(source, around)))
        return _with_unused_columns_refused(source, columns)

    source = _joined(records, sets, chosen, columns)
    known = replace(
        labels_of(source),
        stamps=hash((*visible, *above)),
        chosen=tuple(chosen),
        columns=tuple(columns.items()),
        choices=[name_from(found.root, own.path) for own in sets if not own.holds_images],
    )
    source = replace(source, labels=known, skipped=(*source.skipped, *drawings))
    return _with_unused_columns_refused(source, columns)


def _drawings(found: Survey) -> list[str]:
    """Labelling tools export their labels drawn on the images too."""
    folders = tuple(folder + names.separator(found.root) for folder in found.listing.folders - {found.root})
    folders = tuple(folder for folder in folders if DRAWINGS.search(folder))
    paths = [file.path for file in found.files if file.path.startswith(folders)] if folders else []
    return paths if len(paths) < len(found.files) else []


def _around(found: Survey) -> list[str]:
    """Where only a part such as `train` or `images/val` was opened, what the dataset's own folder holds."""
    if found.asked != (found.root,) or storage.is_remote(found.root):
        return []
    above, name = os.path.split(found.root)
    if not IMAGES.search(names.words_of(name)) and not names.split_in(name):
        return []
    if names.SPLIT.fullmatch(os.path.basename(above)) or os.path.basename(above) == "images":
        above = os.path.dirname(above)
    return storage.siblings(above, ["*"])[0]


def _labels_outside(source: Source, around: Sequence[str]) -> Iterator[str]:
    """Someone who opens `images` alone may not know that the folder above it would bring the labels."""
    near = [os.path.basename(path) for path in around if path != source.root]
    near = [name for name in near if MASKS.search(names.words_of(name)) or name.endswith((".csv", ".tsv", ".yaml"))]
    if near and not source.classes:
        top = os.path.dirname(around[0])
        yield f"No labels were read, though {listed(near)} may hold some. To join them on, open {top}."


def _joined(found: Survey, sets: Sequence[LabelSet], chosen: Sequence[str], columns: Mapping[str, str]) -> Source:
    plain = found.without({path for own in sets for path in own.files}).arranged()
    index = ImageIndex(plain.root, [file.path for file in plain.files])
    choice = choose(sets, index, chosen, tables_first="label" in columns or "box" in columns)
    for own in [] if chosen or columns else yielding_to_folders(choice.taken, plain):
        choice.taken.remove(own)
        name = name_from(plain.root, own.labels.path)
        choice.passed_over.append((own, f'The folders give the classes. To read it instead, add --labels "{name}".'))
    source = join(plain, choice)
    read = {path for own in (*choice.taken, *choice.agreeing) for path in own.labels.files}
    return replace(
        source,
        skipped=tuple(path for path in source.skipped if path not in read),
        left_out=(*_left_out(choice, plain.root, read), *source.left_out),
    )


def _left_out(choice: Choice, root: str, read: set[str]) -> Iterator[tuple[str, str]]:
    passed_over = [(own.labels, why) for own, why in choice.passed_over]
    for why, sets in grouped((why, own) for own, why in [*passed_over, *choice.unread]).items():
        paths = sorted({path for own in sets for path in own.files} - read) or [own.path for own in sets]
        yield names.some_files(paths, "mask" if sets[0].holds_images else "label file", root), why
    yield from (note for own in choice.taken for note in own.annotations.unread)


def _located(name: str, found: Survey, inside_only: bool) -> str:
    """A name counts from the source's folder, or else from the working folder."""
    inside = storage.normalise(found.root + names.separator(found.root) + name)
    if _is_listed(inside, found):
        return inside
    if inside_only:
        if _is_listed(name, found):
            return name
        raise TfdebugError(f"{name} is not among the files of {found.asked[0]}.")
    is_relative = not os.path.isabs(name) and not storage.is_remote(name)
    for path in (storage.normalise(name), inside) if is_relative else (storage.normalise(name),):
        if _is_listed(path, found) or storage.exists(path):
            return path
    raise TfdebugError(f"The label file {name} does not exist, here or in {found.root}.")


def _is_listed(path: str, found: Survey) -> bool:
    return path in found.listing.folders or any(entry.path == path for entry in found.skipped)


def _with_unused_columns_refused(source: Source, columns: Mapping[str, str]) -> Source:
    if columns and not labels_of(source).table_columns:
        why = "".join(f" {what}: {why}" for what, why in source.left_out[:1])
        raise TfdebugError(f"Columns were chosen, but no table of labels is read in {source.root}.{why}")
    return source
