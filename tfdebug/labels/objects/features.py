"""The features that objects are joined on as, beside their boxes and labels."""

KEYPOINTS = "objects/keypoints"
"""Equally many for each object."""

POLYGON_XY = "object_polygons/xy"
"""The corners of all of an image's polygons, one after another, in the units of its boxes."""
POLYGON_CORNERS = "object_polygons/corners"
"""How many each polygon has."""
POLYGON_OBJECT = "object_polygons/owner"
"""The index of each polygon's object. An object that is partly hidden has several."""

RLE = "object_rle/counts"
"""Masks in COCO's compressed run lengths, which `pycocotools.mask.decode` takes."""
RLE_SIZE = "object_rle/size"
RLE_OBJECT = "object_rle/owner"

HEIGHT = "image/height"
WIDTH = "image/width"
"""The size of the image, according to its annotation."""
