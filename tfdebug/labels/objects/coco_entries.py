"""What a COCO file says of each image. The generated reader is a copy of this."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tfdebug.labels.objects.entries import box_around, declared_size


def coco_entries(
    coco: dict[str, Any],
    file: str,
    complain: Callable[[str, str], None],
    parsed: Callable[[Any], Any] = lambda value: value,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each image with its objects. Boxes are x, y, width and height in pixels. `parsed` gives a segmentation."""
    objects: dict[Any, list[dict[str, Any]]] = {image["id"]: [] for image in coco["images"]}
    are_placed = False
    points = 0
    for annotation in coco.get("annotations") or ():
        if (own := objects.get(annotation.get("image_id"))) is None:
            complain(
                file, f"Annotation {annotation.get('id')} has the unknown image_id {annotation.get('image_id')!r}."
            )
        elif "caption" not in annotation or "bbox" in annotation:
            own += annotation.get("segments_info", (annotation,))
            if not are_placed:
                places = map(annotation.get, ("bbox", "segments_info", "keypoints"))
                are_placed = any(places) or bool(parsed(annotation.get("segmentation")))
            if annotation.get("keypoints"):
                points = max(points, len(annotation["keypoints"]) // 3 * 3)
    for image in coco["images"]:
        name = (image["coco_url"] if "coco_url" in image and "file_name" not in image else image["file_name"]).strip()
        features = declared_size(image.get("height"), image.get("width"))
        if are_placed:
            features |= coco_objects(objects[image["id"]], name, points, partial(complain, file), parsed)
        else:  # the classes are those of whole images
            features["label"] = [int(each["category_id"]) for each in objects[image["id"]]]
        yield name, features


def coco_objects(
    objects: list[dict[str, Any]],
    image: str,
    points: int,
    complain: Callable[[str], None],
    parsed: Callable[[Any], Any],
) -> dict[str, Any]:
    """The features of one image's objects. Each gets `points` numbers for its keypoints."""
    features: dict[str, Any] = defaultdict(list)
    for each in objects:
        try:
            outline = coco_outline(parsed(each.get("segmentation")))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            complain(f"The segmentation of annotation {each.get('id')} on {image} is left out: {error}.")
            outline = []
        try:
            box = list(map(float, each.get("bbox") or box_of(outline)))
            if len(box) != 4:
                raise ValueError(f"its bbox has {len(box)} numbers")
            label = int(each["category_id"])
            is_crowd = int(each.get("iscrowd") or 0)
            keypoints = list(map(float, each.get("keypoints") or ()))
            if len(keypoints) % 3:
                raise ValueError("its keypoints are not triples of x, y and visibility")
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            complain(f"Annotation {each.get('id')} on {image} is left out: {cause}.")
            continue
        features["objects/bbox"] += box
        features["objects/label"].append(label)
        features["objects/is_crowd"].append(is_crowd)
        if points:
            features["objects/keypoints"] += keypoints + [0.0] * (points - len(keypoints))
        if outline:
            add_outline(features, outline, len(features["objects/label"]) - 1)
    return features


def coco_outline(segmentation: Any) -> Any:
    """A list of polygons, or compressed run lengths."""
    if not isinstance(segmentation, dict):
        for polygon in segmentation or ():
            if not isinstance(polygon, list) or len(polygon) % 2 or len(polygon) == 2:
                raise ValueError("each polygon must be one list of x, y, x, y, ...")
            try:
                sum(polygon)  # the quickest test
            except TypeError:
                polygon[:] = map(float, polygon)
        return segmentation
    height, width = map(int, segmentation["size"])
    counts = segmentation["counts"]
    if isinstance(counts, list):
        from pycocotools import mask

        if sum(counts) != height * width:
            raise ValueError(f"its runs add up to {sum(counts)} pixels, not {height} x {width}")
        counts = mask.frPyObjects(segmentation, height, width)["counts"].decode()
    if not re.fullmatch("[0-o]*[0-O]", counts):
        raise ValueError("its counts are not COCO's run lengths")
    return {"size": [height, width], "counts": counts}


def box_of(outline: Any) -> list[float]:
    if isinstance(outline, dict):
        from pycocotools import mask

        return list(mask.toBbox(outline))
    if not any(outline or ()):
        raise KeyError("bbox")
    return box_around([number for polygon in outline for number in polygon])


def add_outline(features: dict[str, Any], outline: Any, owner: int) -> None:
    if isinstance(outline, dict):
        features["object_rle/counts"].append(outline["counts"])
        features["object_rle/size"].extend(outline["size"])
        features["object_rle/owner"].append(owner)
        return
    for polygon in outline:
        if polygon:
            features["object_polygons/xy"] += polygon
            features["object_polygons/corners"].append(len(polygon) // 2)
            features["object_polygons/owner"].append(owner)


FUNCTIONS = (coco_outline, box_of, add_outline, coco_objects, coco_entries)
