"""A schema file as the baseline of later scans: the schema, and the outline of the data that it was saved from."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.schema.schema import check_target, chosen_keys, read_schema, write_schema
from tfdebug.tools.curate.output import check_outside
from tfdebug.tools.diff.comparison import Counterparts, OutlineChanges, compare
from tfdebug.tools.diff.outline import FeatureOutline, VersionOutline, outline
from tfdebug.tools.load import Path as File
from tfdebug.tools.review.checks import changes


@dataclass(frozen=True)
class Baseline:
    path: str
    outline: VersionOutline | None
    """None for a file of `Schema.save`, which has readings only."""

    def compare(self, dataset: Dataset, thresholds: Mapping[str, float]) -> OutlineChanges:
        """`dataset` has been loaded with this file."""
        if self.outline is None:
            why = f"{self.path} has readings only. Save it with scan --save-schema."
            return OutlineChanges([], [], [], {"changes since the schema was saved": why})
        counterparts = Counterparts({name: name for name in self.outline.features if name in dataset.features})
        comparison = compare(self.outline, dataset, counterparts, thresholds[changes.drift.code])
        return replace(comparison, checked=[f"{', and '.join(comparison.checked)}, against {self.path}"])


def check_baseline(dataset: Dataset, path: File) -> None:
    """Raises `TfdebugError` unless these records can stand for the dataset, in a file of this name."""
    if dataset.coverage or not dataset.records:
        why = "A sample would make every rare class and value look new" if dataset.records else "There are no records"
        raise TfdebugError(f"No schema is saved. {why}: save it from a scan of the whole dataset.")
    check_target(os.fspath(path))
    check_outside(Path(path), dataset.source)


def save_baseline(dataset: Dataset, path: File) -> None:
    check_baseline(dataset, path)
    chosen = chosen_keys(dataset.features, dataset.declarations)
    write_schema(
        os.fspath(path), dataset.features, {"chosen": chosen, "summary": msgspec.to_builtins(outline(dataset))}
    )


def read_baseline(file: File) -> Baseline:
    path = os.fspath(file)
    summary = read_schema(path).get("summary")
    try:
        return Baseline(path, msgspec.convert(summary, VersionOutline | None))
    except msgspec.ValidationError as error:
        fault = next(_feature_faults(summary)) if "$.features[" in str(error) else f"In its summary: {error}"
        raise TfdebugError(f"{path} is not a valid schema. {fault}.") from None


def _feature_faults(summary: Any) -> Iterator[str]:
    """msgspec does not say under which key of a dict a fault is."""
    for name, entry in summary["features"].items():
        try:
            msgspec.convert(entry, FeatureOutline)
        except msgspec.ValidationError as error:
            yield f"In the summary of {name}: {error}"
