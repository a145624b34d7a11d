"""What describes a YOLO dataset: Ultralytics' YAML, Darknet's `obj.data`, and lists of classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from tfdebug import storage
from tfdebug.formats import names
from tfdebug.labels.layout import Problem
from tfdebug.labels.objects.entries import as_text, read_file
from tfdebug.storage import Entry

CLASS_LIST = re.compile(r"(?i).*\.(names|labels)|_?(classes|labels|(class|label)_?(names|list|map)|names|obj)\.txt")
YAML = (".yaml", ".yml")
LARGEST_YAML = 1 << 20
SPLIT_KEYS = ("train", "val", "valid", "validation", "test")


@dataclass
class Description:
    classes: dict[int, str] = field(default_factory=dict)
    keypoints: tuple[int, int] = (0, 0)
    """How many an object has, and the numbers in each."""
    splits: list[tuple[str, str]] = field(default_factory=list)
    """A split, and a folder or a list of its images, as the file spells it."""
    problems: list[Problem] = field(default_factory=list)


def describes_dataset(file: Entry) -> bool:
    """The YAML of a model, or of a training run, has other keys."""
    name = names.name_of(file.path)
    if not name.lower().endswith((*YAML, ".data")):
        return bool(CLASS_LIST.fullmatch(name))
    if not 0 < file.size <= LARGEST_YAML:
        return False
    keys = set(re.findall(r"""(?:^|[\r\n{,])[ "']*(\w+)["']? *[:=]""", as_text(storage.read(file.path, 0, file.size))))
    return "names" in keys or {"nc", "train"} <= keys


def description(paths: Sequence[str]) -> Description:
    """Of several files, the first that says a thing counts."""
    found = Description()
    count = 0
    for path in paths:
        try:
            settings = _settings(path)
            classes = _classes(settings.get("names"))
            count = count or int(settings.get("nc") or 0)
            if settings.get("kpt_shape") and not any(found.keypoints):
                points, numbers = map(int, settings["kpt_shape"])
                found.keypoints = points, numbers
        except (yaml.YAMLError, TypeError, ValueError) as error:
            found.problems.append(Problem(path, f"It is left out: {' '.join(str(error).split())}."))
            continue
        if not classes and CLASS_LIST.fullmatch(names.name_of(path)):
            found.problems.append(Problem(path, "It names no class."))
        if classes and int(settings.get("nc") or len(classes)) != len(classes):
            found.problems.append(Problem(path, f"Its nc is {settings['nc']}, but it has {len(classes)} names."))
        if classes != found.classes and sorted(classes.values()) == sorted(found.classes.values()):
            found.problems.append(Problem(path, f"It numbers the classes otherwise than {names.name_of(paths[0])}."))
        found.classes = found.classes or classes
        found.splits = found.splits or _splits(settings)
    found.classes = found.classes or {number: str(number) for number in range(min(count, LARGEST_YAML))}
    return found


def _settings(path: str) -> dict[str, Any]:
    text = as_text(read_file(path))
    if path.lower().endswith(YAML):
        return dict(yaml.load(text, yaml.BaseLoader))  # only texts, so that a class named "no" is not False
    if path.lower().endswith(".data"):
        return dict(re.findall(r"(?m)^\s*(\w+)\s*=\s*(.*\S)", text))
    return {"names": text.splitlines()}


def _classes(listed: Any) -> dict[int, str]:
    """A single text is the name of a file of classes, which is found by itself."""
    if not isinstance(listed, dict | list):
        return {}
    numbered = listed.items() if isinstance(listed, dict) else enumerate(listed)
    return {int(number): str(name).strip() for number, name in numbered if str(name).strip()}


def _splits(settings: dict[str, Any]) -> list[tuple[str, str]]:
    places = {key: settings[key] for key in SPLIT_KEYS if settings.get(key)}
    return [(key, str(place)) for key, own in places.items() for place in (own if isinstance(own, list) else [own])]
