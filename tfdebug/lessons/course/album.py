"""A lesson's images, both as records and as the truth that a fix is held against."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tfdebug.lessons.marking.examples import Example, example
from tfdebug.lessons.scenes import CLASSES, encode, scene, scene_mask
from tfdebug.results import Array


@dataclass(frozen=True)
class Album:
    count: int
    sizes: Sequence[tuple[int, int]]
    run: int = 1
    """The label changes after this many images."""
    has_masks: bool = False

    def records(self) -> Iterator[dict[str, object]]:
        for image, label, mask in self._scenes():
            yield {"image": encode(image), "label": label} | ({} if mask is None else {"mask": encode(mask, "PNG")})

    def examples(self, cut: Callable[[Array], Sequence[Array]] = lambda image: [image]) -> Iterator[Example]:
        """One for each piece that `cut` makes of an image."""
        for image, label, mask in self._scenes():
            yield from (example(piece, label, None if mask is None else mask[..., None]) for piece in cut(image))

    def _scenes(self) -> Iterator[tuple[Array, int, Array | None]]:
        for seed in range(self.count):
            label = seed // self.run % len(CLASSES)
            size = self.sizes[seed % len(self.sizes)]
            yield scene(seed, *size, label), label, scene_mask(seed, *size, label) if self.has_masks else None
