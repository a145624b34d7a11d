"""Each layout is read by one plain generator of entries. tfdebug runs it, and the generated reader is a copy of it.

So those generators, and all that they call, use nothing of tfdebug's and spell out the names of their features.
"""

import inspect
import json
import sys
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tfdebug import storage
from tfdebug.errors import ReadError
from tfdebug.labels.layout import BOX_LABEL, BOXES, LABEL, Annotations, Code, Column, Problem
from tfdebug.labels.objects.features import HEIGHT, KEYPOINTS, POLYGON_XY, WIDTH

FLOATS = (BOXES, KEYPOINTS, POLYGON_XY)
WIDTHS = {BOXES: 4, POLYGON_XY: 2}
IMPORTS = (
    "import json",
    "import re",
    "import sys",
    "from collections import defaultdict",
    "from collections.abc import Callable, Iterable, Iterator",
    "from functools import partial",
    "from typing import Any",
)


def warn(file: str, message: str) -> None:
    sys.stderr.write(f"{file}: {message}\n")


def as_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "backslashreplace")


def declared_size(height: Any, width: Any) -> dict[str, Any]:
    try:
        return {"image/height": int(float(height)), "image/width": int(float(width))}
    except (TypeError, ValueError, OverflowError):
        return {}


def box_around(polygon: list[float]) -> list[float]:
    """x, y, width and height."""
    xs = polygon[0::2]
    ys = polygon[1::2]
    return [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)]


def as_code(call: str, *functions: Callable[..., Any], imports: tuple[str, ...] = ()) -> Code:
    return Code((*IMPORTS, *imports), "\n\n".join(map(inspect.getsource, (warn, *functions))).rstrip(), call)


def read_file(path: str) -> bytes:
    if (entry := storage.stat(path)) is None:
        raise ReadError(f"{path} is not a file that can be read.")
    return storage.read(path, 0, entry.size)


def noting(problems: list[Problem]) -> Callable[[str, str], None]:
    """What tfdebug complains with, in place of `warn`."""
    return lambda file, message: problems.append(Problem(file, message))


def gathered(
    entries: Iterable[tuple[str, dict[str, Any]]],
    roles: Mapping[str, str],
    classes: Mapping[int, str] | None,
    problems: list[Problem],
) -> Annotations:
    """The entries as columns. `problems` is filled while they are taken. A list that is always empty is left out."""
    images = []
    splits = []
    sizes = []
    values: dict[str, Any] = {}
    lengths: dict[str, dict[int, int]] = defaultdict(dict)
    for index, (image, features) in enumerate(entries):
        images.append(image)
        splits.append(features.pop("split", ""))
        sizes.append((features.pop(HEIGHT, -1), features.pop(WIDTH, -1)))
        for name, own in features.items():
            if own:
                lengths[name][index] = len(own)
                if name in FLOATS:
                    values.setdefault(name, array("f")).fromlist(own)
                else:
                    values.setdefault(name, []).extend(own)
    columns = {}
    for name, own in values.items():
        column = np.asarray(own, object if isinstance(own[0], str) else None)
        counts = np.array(list(lengths[name].values()))
        if width := WIDTHS.get(name):
            column = column.reshape(-1, width)
            counts //= width
        owners = np.repeat(np.array(list(lengths[name]), np.int32), counts)
        columns[name] = Column(column, owners, roles.get(name, "none"), classes if name in (BOX_LABEL, LABEL) else None)
    if max(sizes, default=(-1, -1)) > (-1, -1):
        columns[HEIGHT], columns[WIDTH] = map(Column, np.array(sizes, np.int64).T)
    return Annotations(images, columns, splits if any(splits) else None, problems)
