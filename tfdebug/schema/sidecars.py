"""Files beside the shards that describe them: TFDS's `features.json` and label lists, and label maps."""

import codecs
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tfdebug.errors import ReadError
from tfdebug.sources import storage
from tfdebug.sources.source import Source
from tfdebug.text import Shape

TOKEN = re.compile(r"""#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}]|[^\s:,;{}#"']+""")


@dataclass(frozen=True)
class Declared:
    """What TFDS says of one feature."""

    shape: Shape = ()
    dtype: str = ""
    encoding: str = "none"
    """`none`, `bytes` or `zlib`."""
    sequence: Shape = ()
    """The axes of the sequences that it sits in."""
    classes: int = 0


@dataclass(frozen=True)
class Sidecars:
    declared: dict[str, Declared] = field(default_factory=dict)
    class_lists: dict[str, list[tuple[str, dict[int, str]]]] = field(default_factory=dict)
    """By feature name, or under "" for label maps: each file, and each label's name."""
    problems: list[str] = field(default_factory=list)


def read_sidecars(source: Source) -> Sidecars:
    found = Sidecars()
    for path in sidecar_paths(source):
        name = os.path.basename(path)
        try:
            if name == "features.json":
                found.declared.update(_declared(json.loads(storage.read_whole(path)), "", ()))
            elif name.endswith(".labels.txt"):
                names = dict(enumerate(storage.read_whole(path).decode("utf-8-sig").splitlines()))
                found.class_lists.setdefault(name.removesuffix(".labels.txt").replace("-", "/"), []).append(
                    (path, names)
                )
            elif name.endswith(".pbtxt") and (labels := parse_label_map(storage.read_whole(path).decode("utf-8-sig"))):
                found.class_lists.setdefault("", []).append((path, labels))
        except UnicodeDecodeError:
            found.problems.append(f"{path} was left out, because it is not UTF-8. Save it as UTF-8.")
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ReadError) as error:
            found.problems.append(f"{path} was left out, because it could not be read: {error}")
    return found


def parse_label_map(text: str) -> dict[int, str]:
    """The Object Detection API's `item { id: 1 name: "cat" }` entries. A display name wins over a name.

    >>> parse_label_map('item { name: "/m/01", id: 1, display_name: "cat" } # pets')
    {1: 'cat'}
    """
    labels, item, depth = {}, dict[str, str](), 0
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("#")]
    for token, following in itertools.pairwise([*tokens, ""]):
        depth += (token == "{") - (token == "}")
        if depth == 1 and token in ("id", "name", "display_name"):
            is_quoted = following.startswith(("'", '"'))
            item[token] = codecs.escape_decode(following[1:-1].encode())[0].decode() if is_quoted else following
        elif depth == 0 and token == "}":
            if "id" in item:
                labels[int(item["id"])] = item.get("display_name") or item.get("name", item["id"])
            item = {}
    if depth:
        raise ValueError("its braces do not match")
    return labels


def sidecar_paths(source: Source) -> list[str]:
    """Sidecars among the skipped files, and beside shards that were named one by one."""
    if source.kind != "tfrecord":
        return []
    paths = set(source.skipped)
    if source.names != (source.root,):
        beside = os.path.dirname(source.files[0].path)
        paths.update(storage.siblings(beside, ("features.json", "dataset_info.json", "*.labels.txt", "*.pbtxt")))
    folders = {os.path.dirname(file.path) for file in source.files} | {source.root}
    wanted = [path for path in paths if re.search(r"[/\\](features|dataset_info)\.json$|\.labels\.txt$|\.pbtxt$", path)]
    visible = [path for path in wanted if not os.path.basename(path).startswith(".")]
    return sorted(visible, key=lambda path: (os.path.dirname(path) not in folders, "label" not in path, path))


def _declared(node: dict[str, Any], name: str, sequence: Shape) -> Iterator[tuple[str, Declared]]:
    """TFDS has written two layouts: one key for each type of feature, and before that `type` with `content`."""
    body = node.get("content") or next((value for value in node.values() if isinstance(value, dict)), {})
    if "feature" in body:
        length = int(body.get("length") or -1)
        yield from _declared(body["feature"], name, (*sequence, length if length > 0 else None))
    elif "featuresDict" in node or str(node.get("type")).endswith("FeaturesDict"):
        for child, description in body.get("features", body).items():
            yield from _declared(description, f"{name}/{child}" if name else child, sequence)
    else:
        shape = body.get("shape") or []
        sizes = [int(size or -1) for size in (shape.get("dimensions", []) if isinstance(shape, dict) else shape)]
        is_box = "BBox" in str(node.get("pythonClassName") or node.get("type"))
        declared = Declared(
            tuple(size if size >= 0 else None for size in sizes) or ((4,) if is_box else ()), sequence=sequence
        )
        classes = int(body.get("numClasses") or body.get("num_classes") or 0)
        yield (
            name,
            replace(declared, dtype=body.get("dtype", ""), encoding=body.get("encoding") or "none", classes=classes),
        )
