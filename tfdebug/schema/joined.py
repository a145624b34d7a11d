"""Features that come from label files. Those say what each one is, so nothing but a mask's encoding is inferred."""

import contextlib
import os
from dataclasses import replace

from tfdebug.codecs.reading import Reading
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Key, Stored
from tfdebug.labels.joining.features import DTYPES, Joined
from tfdebug.labels.joining.format import joined_features
from tfdebug.labels.sidecars import Sidecars, Stated
from tfdebug.schema import declaration
from tfdebug.schema.feature import Feature
from tfdebug.schema.inference import infer_features
from tfdebug.table.table import Table


def features_of(table: Table, sidecars: Sidecars) -> dict[str, Feature]:
    """All the features, by name. Only the joined ones, and those that a conversion describes, have roles yet."""
    joined = {name: own for name, own in joined_features(table.source).items() if Key(name) in table.summaries}
    stated = {name: _stated(table, own) for name, own in joined.items() if not own.are_files}
    features = infer_features(table.without([Key(name) for name in stated]), sidecars) | stated
    features |= {name: _with_role(features[name], own) for name, own in joined.items()}
    described = features.keys() & sidecars.stated.keys()
    return features | {name: _as_stated(features[name], sidecars.stated[name], features) for name in described}


def _stated(table: Table, joined: Joined) -> Feature:
    key = Key(joined.name)
    parsed = (None,) if joined.is_list else ()
    reading = Reading("text", "string")
    if joined.kind != Stored.BYTES:
        reading = Reading("numbers", DTYPES[joined.kind], parsed)
    evidence = f"From {os.path.basename(joined.origin)}."
    return Feature(joined.name, key, table.summaries[key], reading, "certain", evidence, parsed)


def _with_role(feature: Feature, joined: Joined) -> Feature:
    if joined.role:
        feature = declaration.declared(feature, f"role={joined.role}", {})
    return replace(feature, classes=joined.classes, classes_from=joined.origin if joined.classes else "")


def _as_stated(feature: Feature, stated: Stated, features: dict[str, Feature]) -> Feature:
    if stated.read_as:
        with contextlib.suppress(TfdebugError):  # a sample, or a shard on its own, may hold no value of it
            feature = declaration.declared(feature, stated.read_as, features)
    return replace(feature, classes=stated.classes, classes_from=stated.classes_from)
