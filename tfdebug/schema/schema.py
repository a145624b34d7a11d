"""A dataset's features, by name and by role, and the JSON file that saves them. What a file leaves out is inferred."""

import contextlib
import json
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.formats.source import Source
from tfdebug.schema import declaration, role_words
from tfdebug.schema.boxes import LAYOUTS, YXYX, Boxes
from tfdebug.schema.content.stacks import with_chosen_axes
from tfdebug.schema.feature import Feature, feature_named
from tfdebug.schema.roles import Box, Image, Mask
from tfdebug.schema.shapes import record_shapes
from tfdebug.table.table import Table

FORMAT_VERSION = 1
"""The format is released: a change that an older tfdebug would misread needs a new version."""
TYPES = {
    "reading": str,
    "role": str,
    "layout": str,
    "units": str,
    "content": str,
    "axes": list,
    "classes": dict,
    "more_classes": bool,
}
"""The keys of a feature's entry. `more_classes` says that labels beyond `classes` are valid."""
JSON_NAMES = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}
Entry = dict[str, Any]
LINE_BREAK = r"\n *"
FLAT_LIST = re.compile(r"\[\n *((?:.*[^\[{\n]\n)+?) *\]")
"""A list that holds no list or object, as `json.dumps` spreads it over lines."""


@dataclass(frozen=True)
class Schema:
    features: dict[str, Feature]
    source: Source = field(repr=False)
    box_lists: tuple[str, ...] = ()
    """The names of the features that make up `boxes`."""
    box_label: str = ""

    def feature(self, name: str) -> Feature:
        return feature_named(name, self.features, self.source)

    @cached_property
    def main_feature(self) -> Feature | None:
        """The image, else the feature that holds the most data."""

        def weight(feature: Feature) -> tuple[bool, bool, bool, int]:
            is_photo = feature.is_image and feature.is_encoded_image and not feature.reading.is_float_png
            is_stack_mask = feature.is_stack and feature.is_meant_as_mask
            return feature.is_image, is_photo, not is_stack_mask, feature.stored_bytes

        return max(self.features.values(), key=weight, default=None)

    @property
    def main_image(self) -> Feature | None:
        """The image that boxes, masks and keypoints lie on."""
        return self.main_feature if self.main_feature and self.main_feature.is_image else None

    @property
    def images(self) -> list[Feature]:
        return [feature for feature in self.features.values() if feature.is_image]

    @property
    def masks(self) -> list[Feature]:
        return [feature for feature in self.features.values() if feature.is_mask]

    @property
    def bands(self) -> list[Feature]:
        return [feature for feature in self.features.values() if feature.is_band]

    @property
    def stacks(self) -> list[Feature]:
        """Volumes and videos, without their masks."""
        return [feature for feature in self.features.values() if feature.is_stack and not feature.is_meant_as_mask]

    @property
    def with_pixels(self) -> list[Feature]:
        return self.images + self.masks

    @property
    def label(self) -> Feature | None:
        return next((feature for feature in self.features.values() if feature.is_label), None)

    @cached_property
    def boxes(self) -> Boxes | None:
        lists = tuple(self.features[name] for name in self.box_lists)
        if not lists or not isinstance(role := lists[0].role, Box):
            return None
        label = self.features[self.box_label] if self.box_label else None
        return Boxes(lists, label, LAYOUTS[role.layout] if len(lists) == 1 else YXYX, bool(role.in_pixels))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the readings, roles and classes as JSON, for `tfdebug.load(sources, schema=path)`.

        Args:
            path: A new file, or a schema that was saved before. No other file is overwritten.
        """
        write_schema(os.fspath(path), self.features, {})


def check_target(path: str) -> None:
    """Raises `TfdebugError` unless the path is free, or holds a saved schema."""
    if storage.is_remote(path):
        raise TfdebugError(f"A schema is saved to a local file, and {path} is not one.")
    if os.path.lexists(path):
        try:
            read_schema(path)
        except TfdebugError:
            raise TfdebugError(f"{path} exists and is no saved schema, so it is kept. Choose another name.") from None


def write_schema(path: str, features: Mapping[str, Feature], more: Mapping[str, Any]) -> None:
    """`more` has the keys that follow `features`."""
    check_target(path)
    entries = {name: _entry(feature) for name, feature in features.items()}
    text = json.dumps({"format_version": FORMAT_VERSION, "features": entries, **more}, indent=2, ensure_ascii=False)
    text = FLAT_LIST.sub(lambda match: f"[{re.sub(LINE_BREAK, ' ', match[1].rstrip())}]", text)
    try:
        # The escape of a name that is not valid UTF-8 is the same in Python and in JSON.
        Path(path).write_text(f"{text}\n", "utf-8", "backslashreplace", "\n")
    except OSError as error:
        raise TfdebugError(f"Could not write {path}: {error.strerror}.") from error


def _entry(feature: Feature) -> Entry:
    entry: Entry = {"reading": declaration.reading_text(feature.reading)}
    if role := feature.role or feature.chosen_role:
        entry |= role_words.role_settings(role)
    if feature.axes and (isinstance(role, Image | Mask) or feature.is_spatial or feature.is_stack):
        entry["axes"] = list(feature.axes)
    if feature.classes:
        entry["classes"] = {str(label): name for label, name in sorted(feature.classes.items())}
        if not feature.classes_from:
            entry["more_classes"] = True
    return entry


def read_schema(path: str) -> dict[str, Any]:
    """The file's content. Raises `TfdebugError` unless the file is a schema that this version reads."""
    if not storage.is_remote(path) and not os.path.isfile(path):
        raise TfdebugError(f"There is no schema file {path}.")
    try:
        content = json.loads(storage.read_whole(path))
    except (ValueError, RecursionError) as error:
        raise TfdebugError(f"{path} is not a schema, because it is not JSON: {error}.") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if type(version) is int and version > FORMAT_VERSION:
        raise TfdebugError(
            f"{path} has format_version {version}, and this tfdebug reads {FORMAT_VERSION}. Upgrade tfdebug."
        )
    if version != FORMAT_VERSION or not isinstance(content.get("features"), dict):
        raise TfdebugError(f"{path} is not a schema: it needs format_version and features, as `schema.save` writes.")
    for name, entry in content["features"].items():
        if problem := _problem(entry):
            raise TfdebugError(f"{path} is not a valid schema. In {name}, {problem}.")
    chosen = content.get("chosen", {})
    if not isinstance(chosen, dict) or not all(isinstance(keys, list) for keys in chosen.values()):
        raise TfdebugError(f'{path} is not a valid schema. Write chosen as {{"depth": ["reading", "role"]}}.')
    return dict(content)


def _problem(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return 'write an object such as {"role": "mask"}'
    for key, value in entry.items():
        if key not in TYPES:
            return f"{key!r} is none of {', '.join(TYPES)}"
        if not isinstance(value, TYPES[key]):
            return f"{key} must be {JSON_NAMES[TYPES[key]]}"
    classes = entry.get("classes", {})
    if not all(label.removeprefix("-").isdecimal() and isinstance(name, str) for label, name in classes.items()):
        return 'the classes must be such as {"0": "cat", "1": "dog"}'
    return None


def saved_features(table: Table, features: Mapping[str, Feature], path: str) -> dict[str, Feature]:
    """The features that the file names, as it describes them. Empty where it only says what was inferred."""
    content = read_schema(path)
    if "summary" in content:
        return _where_data_is_silent(table, features, content, path)
    changed = {}
    for name, entry in content["features"].items():
        try:
            own = feature_named(name, features, table.source)
            changed[name] = _applied(own, entry, features, path)
            _check_fit(table, own, changed[name])
        except TfdebugError as error:
            raise TfdebugError(f"The schema {path} does not fit. {error}") from error
    return changed if any(_entry(changed[name]) != _entry(features[name]) for name in changed) else {}


def chosen_keys(features: Mapping[str, Feature], declared: Collection[str]) -> dict[str, list[str]]:
    """For each feature that the user declared, the keys of its entry that are the user's word."""

    def keys(feature: Feature) -> list[str]:
        parts = {"reading": feature.confidence == "chosen", "axes": feature.chosen_axes, "role": feature.chosen_role}
        return [key for key, is_chosen in parts.items() if is_chosen]

    return {name: keys(features[name]) for name in declared}


def _where_data_is_silent(
    table: Table, features: Mapping[str, Feature], content: Mapping[str, Any], path: str
) -> dict[str, Feature]:
    """A file with a summary is there to show changes, so what it only inferred yields to what this data shows.

    What does not fit is left for the comparison to report.
    """
    changed = {}
    for name, entry in content["features"].items():
        if (own := features.get(name)) is None:
            continue
        shown = {"classes"} if own.classes else set()
        if own.confidence != "guess":
            shown |= {"reading", "axes"}
        chosen = content.get("chosen", {}).get(name, ())
        if entry.get("role") == Box.name and "role" not in chosen:
            shown |= set(role_words.ROLE_KEYS)
        wanted = {key: value for key, value in entry.items() if key in chosen or key not in shown}
        with contextlib.suppress(TfdebugError):
            saved = _applied(own, wanted, features, path)
            _check_fit(table, own, saved)
            if "role" in chosen or _entry(saved) != _entry(own):
                changed[name] = saved
    return changed


def _check_fit(table: Table, own: Feature, saved: Feature) -> None:
    """Single records that do not fit are for the checks to find."""
    if table.source.classes and saved.classes and saved.classes != own.classes:
        raise TfdebugError(f"It numbers the classes of {own.name} otherwise than the folders do.")
    is_read_otherwise = saved.reading != own.reading and own.summary.filled
    if is_read_otherwise and (record_shapes(table, saved) < 0).any(axis=1).all():
        raise TfdebugError(f"No record's {own.name} is {saved.reading}. It looks like {own.reading}.")


def _applied(feature: Feature, entry: Entry, features: Mapping[str, Feature], path: str) -> Feature:
    """The feature as its entry describes it. Where the reading or the classes agree, their evidence stays."""
    inferred_axes = feature.axes
    if "reading" in entry and entry["reading"] != declaration.reading_text(feature.reading):
        reading = declaration.parse_reading(entry["reading"], feature, features)
        feature = declaration.with_chosen_reading(feature, reading)
    if "axes" in entry and not tuple(entry["axes"]) == inferred_axes == feature.axes:
        feature = with_chosen_axes(feature, [str(axis) for axis in entry["axes"]])
    if settings := {key: entry[key] for key in role_words.ROLE_KEYS if key in entry}:
        feature = role_words.with_chosen_role(replace(feature, role=None), settings)
    classes = {int(label): name for label, name in entry.get("classes", {}).items()}
    if not classes or classes == feature.classes:
        return feature
    if not feature.is_mask and (feature.is_bytes or not feature.can_hold_classes):
        raise TfdebugError(f"{feature.name} is read as {feature.reading}, so it holds no numbers of classes.")
    return replace(feature, classes=classes, classes_from="" if entry.get("more_classes") else path)
