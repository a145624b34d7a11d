"""A role as the user declares it, such as `role=box layout=xywh`, and whether a feature can have it."""

from collections.abc import Mapping
from dataclasses import replace

from tfdebug.errors import TfdebugError
from tfdebug.formats.cells import Stored
from tfdebug.schema import names
from tfdebug.schema.feature import Feature
from tfdebug.schema.roles import CORNERS, ROLES, Box, Image, Keypoints, Label, Mask, Placed, Role

ROLE_KEYS = ("role", "layout", "units", "content")
UNITS = {"pixels": True, "fractions": False}


def with_chosen_role(feature: Feature, settings: Mapping[str, str]) -> Feature:
    """`settings` has some of `ROLE_KEYS`. Raises `TfdebugError` where the feature cannot have that role."""
    try:
        role = _role(settings)
        _check_fit(feature, role)
    except ValueError as error:
        raise TfdebugError(f"{feature.name} cannot have {settings_text(settings)}: {error}.") from None
    if isinstance(role, Label | Mask):
        return replace(feature, chosen_role=role)
    return replace(feature, chosen_role=role, classes={}, classes_from="")


def role_settings(role: Role) -> dict[str, str]:
    """
    >>> role_settings(Box("xywh", in_pixels=True))
    {'role': 'box', 'layout': 'xywh', 'units': 'pixels'}
    """
    settings = {"role": role.name}
    if isinstance(role, Image) and role.content:
        settings["content"] = role.content
    if isinstance(role, Placed) and role.layout:
        settings["layout"] = role.layout
    if isinstance(role, Placed) and role.in_pixels is not None:
        settings["units"] = "pixels" if role.in_pixels else "fractions"
    return settings


def settings_text(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _role(settings: Mapping[str, str]) -> Role:
    if "content" in settings:
        role = Image(settings["content"])
        if role.content not in Image.contents or {"role": Image.name, **settings} != role_settings(role):
            raise ValueError(f"the content is {' or '.join(Image.contents)}, and only an image has one")
        return role
    role_type = ROLES.get(settings.get("role", ""))
    if role_type is None:
        raise ValueError(f"give role= one of {', '.join(ROLES)}")
    if not issubclass(role_type, Placed):
        if len(settings) > 1:
            raise ValueError("only boxes and keypoints have a layout and units")
        return role_type()
    if "layout" in settings and settings["layout"] not in role_type.layouts:
        raise ValueError(f"the layout is one of {', '.join(role_type.layouts)}")
    if "units" in settings and settings["units"] not in UNITS:
        raise ValueError(f"the units are {' or '.join(UNITS)}")
    return role_type(settings.get("layout", ""), UNITS.get(settings.get("units", "")))


def _check_fit(feature: Feature, role: Role) -> None:
    read = f"it is read as {feature.reading}"
    match role:
        case Mask() if len(feature.reading.shape) == 4:  # of a volume or a video
            pass
        case Image() | Mask() if not feature.can_hold_pixels:
            raise ValueError(f"{read}, which has no height and width. Give its shape too, as in: uint8 64x48 role=mask")
        case Label() if not feature.can_hold_classes:
            raise ValueError(f"{read}, and a label is integers, a one-hot list or one of a few short texts")
        case Box() if feature.kind not in (Stored.INT, Stored.FLOAT) or feature.key.sequence:
            raise ValueError(f"{read}, and boxes are a float_list or an int64_list outside a feature list")
        case Box(layout=layout) if layout not in CORNERS and (layout or not names.CORNER.search(feature.name)):
            if not _comes_in_groups(feature, 4):
                raise ValueError("it does not hold four numbers a box. For one corner, add layout=xmin or the like")
        case Keypoints() if feature.reading.dtype == "string" or feature.is_encoded_image:
            raise ValueError(f"{read}, which gives no coordinates")
        case Keypoints(layout="") if not feature.static_shape and not feature.named_axis:
            raise ValueError("it holds one number. Add layout=x or layout=y")
        case Keypoints(layout=layout) if layout and not feature.is_bytes and not _comes_in_groups(feature, len(layout)):
            raise ValueError(f"it does not hold {len(layout)} numbers a point")


def _comes_in_groups(feature: Feature, size: int) -> bool:
    """Where the counts vary, the records that do not are for the checks to report."""
    fewest, most = feature.summary.count or (size, size)
    return most >= size and (fewest < most or most % size == 0)
