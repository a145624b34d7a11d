"""What a feature is for. `Feature` has a question for each role, such as `is_mask`."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Role:
    name: ClassVar[str]
    """The word in JSON, in `--read-as` and in a saved schema."""


@dataclass(frozen=True)
class Image(Role):
    name = "image"
    contents: ClassVar[tuple[str, ...]] = ("photo", "other")
    content: str = ""
    """One of `contents`, where the user has said whether the photo checks apply. Else the pixels decide."""


class Mask(Role):
    """Its values are ids, so it is never interpolated."""

    name = "mask"


class Label(Role):
    """The record's class. Its names are in `Feature.classes`, since the label of a box has names too."""

    name = "label"


class NoRole(Role):
    """What a user declares so that no role is inferred."""

    name = "none"


@dataclass(frozen=True)
class Placed(Role):
    """Numbers that are places on the image."""

    layouts: ClassVar[tuple[str, ...]]
    layout: str = ""
    """What each number is: one of `layouts`. Empty where it is still to be inferred."""
    in_pixels: bool | None = None
    """Else they are fractions of the image's height and width. None where that is still to be inferred."""


CORNERS = ("ymin", "xmin", "ymax", "xmax")


class Box(Placed):
    """Four numbers a box, or one corner of each box."""

    name = "box"
    layouts = ("yxyx", "xyxy", "xywh", "cxcywh", "yxhw", *CORNERS)


class Keypoints(Placed):
    """A `v` in the layout is a flag, such as COCO's visibility."""

    name = "keypoints"
    layouts = ("xy", "yx", "xyv", "yxv", "x", "y")


ROLES: dict[str, type[Role]] = {role.name: role for role in (Image, Mask, Label, Box, Keypoints, NoRole)}
