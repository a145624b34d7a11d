"""Columns that a pass adds to the table after the structure pass, with an entry for each image of a feature."""

import io
import json
from dataclasses import dataclass, field

import numpy as np

from tfdebug.results import Array


@dataclass
class Measures:
    """Of a unit, or of a whole feature."""

    values: Array
    """A structured array: a field for each column, and an entry for each image. A large one is `on_disk`."""
    errors: dict[int, str] = field(default_factory=dict)
    """Why each image that failed to decode did."""
    devices: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    def to_parts(self) -> list[bytes]:
        """Without the notices, which are about one run."""
        file = io.BytesIO()
        np.save(file, self.values)
        return [file.getvalue(), json.dumps([list(self.errors.items()), self.devices]).encode()]

    @classmethod
    def from_parts(cls, parts: list[bytes]) -> "Measures":
        errors, devices = json.loads(parts[1])
        return cls(np.load(io.BytesIO(parts[0])), dict(errors), tuple(devices))

    def put(self, indices: Array, other: "Measures") -> None:
        """Take in the measures of the images at consecutive `indices`."""
        self.values[indices] = other.values
        self.errors |= {int(indices[index]): error for index, error in other.errors.items()}
        self.devices = tuple(sorted({*self.devices, *other.devices}))
        self.notices = tuple(dict.fromkeys([*self.notices, *other.notices]))
