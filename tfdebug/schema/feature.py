"""A feature: how it is stored, how it is read, and what it is for."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field

from tfdebug.codecs.reading import Confidence, Reading
from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Key, Stored
from tfdebug.formats.source import Source
from tfdebug.labels.tfds import Declared
from tfdebug.schema import names
from tfdebug.schema.roles import Box, Image, Keypoints, Label, Mask, Role
from tfdebug.table.summary import Summary
from tfdebug.text import Shape

NAMES_LISTED = 30
GRID_AXES = ("height", "width", "channel")


@dataclass(frozen=True)
class Feature:
    name: str
    key: Key
    summary: Summary = field(repr=False)
    reading: Reading
    confidence: Confidence
    evidence: str
    parsed: Shape = ()
    """The shape after parsing and before decoding: () for one value, else the axes of the list."""
    role: Role | None = None
    chosen_role: Role | None = None
    """The role as the user declared it. The other features' roles are inferred around it."""
    classes: Mapping[int, str] = field(default_factory=dict, repr=False)
    """The name of each label."""
    classes_from: str = ""
    """The label map, sidecar or folders that list every valid label. Empty where nothing does."""
    declared: Declared | None = None
    """What TFDS's `features.json` says of it."""
    stack_axes: tuple[str, ...] = ()
    """The axes of a volume or a video that is one tensor. Empty for any other feature."""
    chosen_axes: tuple[str, ...] = ()
    """As the user declared them."""
    is_band: bool = False
    """One of several planes of a scene, each of which is a feature."""

    @property
    def role_name(self) -> str:
        """Empty where it has no role."""
        return self.role.name if self.role else ""

    @property
    def is_image(self) -> bool:
        return isinstance(self.role, Image)

    @property
    def is_mask(self) -> bool:
        return isinstance(self.role, Mask)

    @property
    def is_label(self) -> bool:
        return isinstance(self.role, Label)

    @property
    def is_box(self) -> bool:
        return isinstance(self.role, Box)

    @property
    def is_keypoints(self) -> bool:
        return isinstance(self.role, Keypoints)

    @property
    def is_unclaimed(self) -> bool:
        """Whether it may still be given a role."""
        return not self.role and not self.chosen_role

    @property
    def has_pixels(self) -> bool:
        return self.is_image or self.is_mask

    @property
    def is_one_image(self) -> bool:
        """An image or a mask, of which a record holds one."""
        return self.has_pixels and self.static_shape == self.reading.shape

    @property
    def is_spatial(self) -> bool:
        """An image, a mask, a volume or a video, as against a matrix that merely has two axes."""
        return self.height_axis is not None and (self.has_pixels or self.is_stack or len(self.static_shape) == 4)

    @property
    def is_stack(self) -> bool:
        """A volume or a video: one tensor, or a list of images."""
        return bool(self.stack_axes) or (self.has_pixels and self.is_bytes and bool(self.parsed))

    @property
    def is_meant_as_mask(self) -> bool:
        """A stack that is one tensor has no role, since roles are for images. This says whether it is a mask."""
        if role := self.chosen_role or self.role:
            return isinstance(role, Mask)
        return names.is_mask(self.name)

    @property
    def is_chosen_as_image(self) -> bool:
        return isinstance(self.chosen_role, Image)

    @property
    def chosen_content(self) -> str:
        return self.chosen_role.content if isinstance(self.chosen_role, Image) else ""

    @property
    def axes(self) -> tuple[str, ...]:
        """A name for each axis of `static_shape`, taken as an image or as several. Empty where it cannot be."""
        if self.stack_axes or self.reading.codec.is_audio:
            return self.stack_axes
        rank = len(self.static_shape)
        listed = rank - len(self.reading.shape)
        if self.reading.dtype == "string" or len(self.reading.shape) < 2 or rank > 4 or listed > 1:
            return ()
        return ("frame", *GRID_AXES[: rank - 1]) if listed or rank == 4 else GRID_AXES[:rank]

    @property
    def height_axis(self) -> int | None:
        """Width and any channels follow it. It is 1 where a record holds several images.

        None too where the axes are in an order that `tf.image` does not take.
        """
        if not self.axes or (len(self.axes) == 4 and self.axes[1:] != GRID_AXES):
            return None
        return self.axes.index("height")

    @property
    def is_flat_mask(self) -> bool:
        """A mask that no step can move: raw bytes with no height and width, or that of a volume."""
        if self.stack_axes:
            return self.is_meant_as_mask
        return "mask" in names.words(self.name) and self.reading.codec.is_raw and self.is_unclaimed

    @property
    def named_axis(self) -> str | None:
        """The axis of the image that its name gives its numbers; empty for packed ones; None for no coordinates."""
        if self.reading.dtype == "string" or not self.summary.filled:
            return None
        return names.coordinate_axis(self.name, len(self.static_shape))

    @property
    def is_per_object(self) -> bool:
        """Named as the Object Detection API and TFDS name a list with an entry for each object."""
        return "object" in self.name

    @property
    def describes_objects(self) -> bool:
        """So a record may hold any number of values."""
        return self.is_box or self.is_per_object or "bbox" in self.name

    @property
    def is_one_hot(self) -> bool:
        """Or multi-hot: a fixed list with a place for each class."""
        is_fixed_list = len(self.static_shape) == 1 and (self.static_shape[0] or 0) > 1
        return is_fixed_list and self.summary.number == (0, 1) and not self.is_per_object

    @property
    def can_hold_pixels(self) -> bool:
        is_steps_of_numbers = self.key.sequence and not self.is_bytes
        is_grid = len(self.reading.shape) in (2, 3) and self.reading.dtype != "string"
        return self.is_encoded_image or (is_grid and not is_steps_of_numbers and not self.reading.codec.is_audio)

    @property
    def can_hold_classes(self) -> bool:
        is_few_texts = self.reading.codec.is_text and self.summary.vocabulary is not None
        is_whole = self.kind == Stored.INT or (self.may_be_whole and not self.static_shape)
        return len(self.static_shape) < 2 and (is_whole or self.is_one_hot or is_few_texts)

    @property
    def may_be_whole(self) -> bool:
        """Whether its extremes and its sum are whole numbers, as where integers were written as floats."""
        summary = self.summary
        figures = (*summary.number, summary.total) if summary.number and not summary.non_finite else ()
        return bool(figures) and all(float(figure).is_integer() for figure in figures)

    @property
    def is_optional(self) -> bool:
        """Whether TFDS lets a record go without it."""
        return self.declared is not None and self.declared.optional

    @property
    def may_be_unlabelled(self) -> bool:
        """Whether -1 is a valid label, as it is in a ClassLabel of TFDS."""
        return self.declared is not None and self.declared.kind == "ClassLabel"

    @property
    def kind(self) -> Stored:
        return self.summary.kind

    @property
    def is_bytes(self) -> bool:
        return self.kind == Stored.BYTES

    @property
    def is_encoded_image(self) -> bool:
        return self.reading.codec.is_image_file

    @property
    def static_shape(self) -> Shape:
        """The decoded shape of one record, with None for each size that differs between records."""
        return (*self.parsed, *self.reading.shape) if self.is_bytes else self.reading.shape

    @property
    def stored_bytes(self) -> int:
        return self.summary.total_length + 4 * self.summary.values["numbers"]


def feature_named(name: str, features: Mapping[str, Feature], source: Source) -> Feature:
    """Raises `TfdebugError`, with the nearest name, where there is none."""
    if name in features:
        return features[name]
    if close := difflib.get_close_matches(name, features, 1):
        known = f"Did you mean {close[0]!r}?"
    else:
        known = f"It has: {', '.join(list(features)[:NAMES_LISTED]) or 'none'}."
    raise TfdebugError(f"{source.names[0]} has no feature {name!r}. {known}")
