"""The `split` argument of generated code."""

from collections.abc import Iterable
from dataclasses import dataclass

from tfdebug.formats.source import File
from tfdebug.runtime.code import literal

NO_SPLIT = "(none)"
TRAINING = ("train", "training", "trainval")


def split_name(file: File) -> str:
    return file.split or NO_SPLIT


@dataclass(frozen=True)
class Splits:
    """
    >>> Splits(("test", "training")).parameter, Splits(("test", "val")).parameter, Splits(()).parameter
    ('split="training"', 'split="test"', '')
    """

    names: tuple[str, ...]
    """Empty where the data has no splits."""

    @classmethod
    def of(cls, files: Iterable[File]) -> "Splits":
        names = sorted({file.split for file in files})
        return cls(tuple(name or NO_SPLIT for name in names) if any(names) else ())

    @property
    def default(self) -> str:
        return next((name for name in (*TRAINING, *self.names) if name in self.names), NO_SPLIT)

    @property
    def others(self) -> list[str]:
        return [name for name in self.names if name != self.default]

    @property
    def parameter(self) -> str:
        return f"split={literal(self.default)}" if self.names else ""

    @property
    def argument(self) -> str:
        return "split" if self.names else ""

    @property
    def is_training(self) -> str:
        """The condition that `split` is one to train on."""
        training = [literal(name) for name in self.names if name in (*TRAINING, NO_SPLIT)]
        return f"split in [{', '.join(training)}]"

    def check_lines(self) -> list[str]:
        """They need the constant `SPLITS`."""
        if not self.names:
            return []
        return [
            "if split not in SPLITS:",
            '    raise ValueError(f"There is no split {split!r}. The data has {list(SPLITS)}.")',
        ]
