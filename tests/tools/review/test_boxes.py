"""Repeated boxes, declared sizes under an EXIF rotation, and the boxes' sizes by class."""

import io

from PIL import Image

import tfdebug
from tests.support import write
from tfdebug.render.html import fragment
from tfdebug.tools.review.views.box_sizes import box_size_blocks, box_sizes


def jpeg(orientation=1):
    """200 high and 400 wide, as stored."""
    exif = Image.Exif()
    exif[274] = orientation
    file = io.BytesIO()
    Image.new("RGB", (400, 200)).save(file, "JPEG", exif=exif)
    return file.getvalue()


def record(*objects, size=(200, 400), orientation=1):
    boxes = {"objects/bbox": [float(n) for _, box in objects for n in box], "objects/label": [n for n, _ in objects]}
    return {"image": jpeg(orientation), "image/height": size[0], "image/width": size[1], **boxes}


def opened(tmp_path, records, units="pixels"):
    path = write(tmp_path / f"{units}.tfrecord", records)
    return tfdebug.load(path, read_as={"objects/bbox": f"role=box layout=xywh units={units}"})


def found(dataset, code):
    findings = tfdebug.scan(dataset, quick=True).findings
    return [(each, [place.record for place in each.locations]) for each in findings if each.code == code]


def test_only_the_same_box_of_the_same_class_on_one_image_is_repeated(tmp_path):
    box = (1, 2, 30, 40)
    padding = (0, (0, 0, 0, 0))
    records = [
        record((1, box), (2, box), padding, padding),
        record((1, box), (1, (1, 2, 30, 41))),
        record((1, box), (2, (5, 5, 9, 9)), (1, box), (1, box)),
    ]
    ((finding, rows),) = found(opened(tmp_path, records), "repeated_box")
    assert rows == [2] and "Of 10 boxes, 2 could go" in finding.message


def test_a_declared_size_is_held_against_the_image_and_its_rotation(tmp_path):
    box = (1, (1, 2, 30, 40))
    records = [
        record(box),
        record(box, size=(400, 200)),
        record(box, size=(400, 200), orientation=6),
        record(box, orientation=6),
        record(box, orientation=3),
    ]
    other, upright, ignored = found(opened(tmp_path, records), "size_mismatch")
    assert [(each.severity, rows) for each, rows in (other, upright, ignored)] == [
        ("error", [1]),
        ("error", [2]),
        ("warning", [3]),
    ]
    assert "after its EXIF rotation" in upright[0].message and "ignores the image's EXIF" in ignored[0].message


def test_sizes_are_those_of_coco_in_pixels_and_in_fractions(tmp_path):
    sides = [(1, 31, 32), (1, 32, 32), (1, 95, 96), (2, 96, 96), (2, 0, 9)]
    for units, (across, down) in {"pixels": (1, 1), "fractions": (400, 200)}.items():
        objects = [(label, (0, 0, width / across, height / down)) for label, width, height in sides]
        dataset = opened(tmp_path, [record(*objects)], units)
        diagram = box_sizes(dataset)
        assert [(each.name, each.counts) for each in diagram.classes] == [("1", [1, 2, 0]), ("2", [0, 0, 1])]
        assert diagram.unmeasured == 1 and "medium, under 96² pixels: 50%" in fragment(box_size_blocks(dataset))
