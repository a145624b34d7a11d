"""Files beside the shards that describe them: those of TFDS, label maps, and a conversion's roles."""

import functools
import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tfdebug import storage
from tfdebug.errors import ReadError, RemoteError
from tfdebug.formats.beside import ROLES
from tfdebug.formats.source import Source
from tfdebug.labels.tfds import Declared, declared_features, shard_lengths


class Stated(msgspec.Struct, omit_defaults=True):
    """What a conversion knew of a feature, and its records cannot say. The format is released."""

    read_as: str = ""
    classes: dict[int, str] = {}
    classes_from: str = ""
    colours: dict[int, int] = {}
    """The class of each colour of a mask, by 0xRRGGBB."""
    optional: bool = False
    """Some records lack it, as some cells of a table are empty, and that was no fault in the source."""


@dataclass(frozen=True)
class Sidecars:
    stated: dict[str, Stated] = field(default_factory=dict)
    declared: dict[str, Declared] = field(default_factory=dict)
    class_lists: dict[str, list[tuple[str, dict[int, str]]]] = field(default_factory=dict)
    """By feature name, or under "" for label maps: each file, and each label's name."""
    shard_lengths: dict[str, int] = field(default_factory=dict)
    """By path, the records that TFDS's `dataset_info.json` promises."""
    problems: list[str] = field(default_factory=list)


def read_sidecars(source: Source) -> Sidecars:
    found = Sidecars()
    for path in source.descriptions:
        name = os.path.basename(path)
        try:
            if name == ROLES:
                text = storage.read_whole(path).decode("utf-8-sig")
                found.stated.update(msgspec.json.decode(text, type=dict[str, Stated]) | found.stated)
            elif name == "features.json":
                found.declared.update(declared_features(json.loads(storage.read_whole(path))))
            elif name == "dataset_info.json":
                lengths = shard_lengths(json.loads(storage.read_whole(path)))
                folder = path.removesuffix(name)
                found.shard_lengths.update({folder + shard: length for shard, length in lengths.items()})
            elif name.endswith(".labels.txt"):
                names = dict(enumerate(storage.read_whole(path).decode("utf-8-sig").splitlines()))
                feature = name.removesuffix(".labels.txt").replace("-", "/")
                found.class_lists.setdefault(feature, []).append((path, names))
            elif name.endswith(".pbtxt") and (labels := parse_label_map(storage.read_whole(path).decode("utf-8-sig"))):
                found.class_lists.setdefault("", []).append((path, labels))
        except RemoteError:
            raise
        except UnicodeDecodeError:
            found.problems.append(f"{path} was left out, because it is not UTF-8. Save it as UTF-8.")
        except (
            ValueError,
            KeyError,
            TypeError,
            AttributeError,
            RecursionError,
            ReadError,
            msgspec.DecodeError,
        ) as error:
            found.problems.append(f"{path} was left out, because it could not be read: {error}")
    return found


def parse_label_map(text: str) -> dict[int, str]:
    """Each id's display name or name. Raises ValueError where the Object Detection API could not read it either.

    >>> parse_label_map('item { name: "/m/01", id: 1, display_name: "cat" } # pets')
    {1: 'cat'}
    """
    if not re.search(r"\bitem\b", text):  # a graph or a schema, which can be long
        return {}
    from google.protobuf import text_format  # slow to import, and most datasets have no label map

    try:
        label_map = text_format.Merge(text, _label_map_type()(), allow_unknown_field=True)
    except text_format.ParseError as error:
        raise ValueError(str(error)) from error
    return {item.id: item.display_name or item.name or str(item.id) for item in label_map.item if item.HasField("id")}


@functools.cache
def _label_map_type() -> Any:
    """The part of `StringIntLabelMap` that names classes."""
    from google.protobuf import descriptor_pb2, message_factory

    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="label_map.proto")
    item = file.message_type.add(name="Item")
    item.field.add(name="name", number=1, type=field.TYPE_STRING)
    item.field.add(name="id", number=2, type=field.TYPE_INT64)
    item.field.add(name="display_name", number=3, type=field.TYPE_STRING)
    label_map = file.message_type.add(name="LabelMap")
    label_map.field.add(name="item", number=1, type=field.TYPE_MESSAGE, type_name="Item", label=field.LABEL_REPEATED)
    return message_factory.GetMessages([file])["LabelMap"]
