from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.passes.content import ContentPass
from tfdebug.passes.job import Job
from tfdebug.passes.progress import OnProgress
from tfdebug.tools.diff.report import DiffReport, compare_versions, matched
from tfdebug.tools.load import Path, Sources, load
from tfdebug.tools.review.config import read_config

UNASKED_RECORDS = 50_000
"""Two versions with more records together are decoded only when that is asked for."""


def diff(
    old: Sources,
    new: Sources,
    *,
    pixels: bool | None = None,
    allow_records: bool = False,
    labels: Sequence[Path] = (),
    columns: Mapping[str, str] | None = None,
    read_as: Mapping[str, str] | None = None,
    config: Path | None = None,
    fail_on: str | None = None,
    ignore: Iterable[str] = (),
    thresholds: Mapping[str, float] | None = None,
    on_progress: OnProgress | None = None,
) -> DiffReport:
    """Say what changed from one version of a dataset to the next.

    Args:
        old: Files, folders, patterns or URLs, or a dataset that is already loaded.
        new: The same for the new version. Its format, key names and shards may differ.
        pixels: Whether to decode the images. By default they are if any differ, up to 50,000 records in all.
        allow_records: Records may differ, and only findings make `report.ok` false.
        labels: The old version's label file and the new one's, or one for both.
        columns: A table's columns by what they hold, as `load` takes them.
        read_as: A reading, a role or both for some features, in each version that has them.
        config: A settings file, in place of the nearest `tfdebug.toml`. The next three amend it.
        fail_on: The mildest severity that makes `report.ok` false, or `never`.
        ignore: Codes to leave out of the findings.
        thresholds: As in `{"drift": 0.1}`.
        on_progress: Called as the passes go on.

    Returns:
        The records that were `added`, `removed`, `relabelled`, `changed` and `moved`, and the `findings`.

    >>> from tfdebug.lessons.demo import demo_folder, earlier_demo_folder
    >>> report = diff(earlier_demo_folder(), demo_folder(), pixels=False)
    >>> report.ok, report.relabelled.count, report.findings[0].code
    (False, 4, 'renumbered_classes')
    """
    settings = read_config(config).amended(fail_on, ignore, thresholds)
    if len(labels) > 2:
        raise TfdebugError("Give two label files, the old version's and the new one's, or one for both.")
    versions = [
        load(sources, labels=own, columns=columns, on_progress=on_progress)
        for sources, own in ((old, labels[:1]), (new, labels[-1:]))
    ]
    for name, text in (read_as or {}).items():
        if not any(name in version.features for version in versions):
            versions[1].feature(name)  # raises, with the nearest name
        versions = [version.declare(name, text) if name in version.features else version for version in versions]
    if pixels is False:
        versions = [version.without_measures() for version in versions]
    elif pixels or is_worth_decoding(*versions):
        versions = [each if each.pixels_measured else Job(ContentPass(each)).run(on_progress) for each in versions]
    return replace(compare_versions(versions[0], versions[1], settings), allows_records=allow_records)


def is_worth_decoding(old: Dataset, new: Dataset) -> bool:
    """Whether both have images, not too many, and their bytes do not settle the matter."""
    if old.records + new.records > UNASKED_RECORDS or not (old.schema.with_pixels and new.schema.with_pixels):
        return False
    _, matches = matched(old, new)
    return not old.records == new.records == len(matches.pairs.new) or bool(matches.is_changed.any())
