"""Scanning annotations the size of COCO train, against loading them with pycocotools.

The images are tiny, so that the annotations are what is measured. Their headers are read, and their pixels are not.
"""

import argparse
import io
import json
import sys

import numpy as np
from PIL import Image

from benchmarks.data import generated
from benchmarks.timing import TFDEBUG, best

OBJECTS_AN_IMAGE = 860_000 / 118_000
HEIGHT, WIDTH = 480, 640
CLASSES = 80
CROWDS = 0.012
"""As in COCO train, they are plain run lengths."""
CORNERS = (6, 39)
"""Of a polygon. With these, the file is as large as COCO train's: about 450 MB."""
LOAD = "import sys; from pycocotools.coco import COCO; COCO(sys.argv[1])"


def annotation(random, number, images):
    sides = random.uniform(4, 240, 2)
    corner = random.random(2) * ((WIDTH, HEIGHT) - sides)
    is_crowd = random.random() < CROWDS
    if is_crowd:
        edges = np.sort(random.choice(HEIGHT * WIDTH, 900, replace=False))
        outline = {"counts": np.diff(edges, prepend=0, append=HEIGHT * WIDTH).tolist(), "size": [HEIGHT, WIDTH]}
    else:
        outline = [(corner + random.random((random.integers(*CORNERS), 2)) * sides).round(2).ravel().tolist()]
    return {
        "segmentation": outline,
        "area": float(sides.prod() / 2),
        "iscrowd": int(is_crowd),
        "image_id": int(random.integers(images)),
        "bbox": np.concatenate([corner, sides]).round(2).tolist(),
        "category_id": int(random.integers(CLASSES)) + 1,
        "id": number,
    }


@generated
def coco(folder, images):
    random = np.random.default_rng(0)
    (folder / "train").mkdir()
    blank = io.BytesIO()
    Image.new("1", (WIDTH, HEIGHT)).save(blank, "PNG")
    listed = [{"id": n, "file_name": f"{n:012}.png", "height": HEIGHT, "width": WIDTH} for n in range(images)]
    for image in listed:  # the name at its end makes each file differ
        (folder / "train" / image["file_name"]).write_bytes(blank.getvalue() + image["file_name"].encode())
    categories = [{"id": number, "name": f"class {number}"} for number in range(1, CLASSES + 1)]
    objects = (json.dumps(annotation(random, n, images)) for n in range(round(images * OBJECTS_AN_IMAGE)))
    with (folder / "instances_train.json").open("w") as file:
        file.write(f'{{"images": {json.dumps(listed)}, "annotations": [{",".join(objects)}], ')
        file.write(f'"categories": {json.dumps(categories)}}}')


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=118_000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    folder = coco(options.images)
    file = folder / "instances_train.json"
    print(f"{options.images:,} images, {file.stat().st_size / 1e6:,.0f} MB of annotations", flush=True)
    theirs = best(sys.executable, "-c", LOAD, file, repeats=options.repeats)
    ours = best(*TFDEBUG, "scan", "--quick", folder, repeats=options.repeats)
    print(f"pycocotools loads them: {theirs}\ntfdebug scan --quick: {ours}")
    print(f"{ours.seconds / theirs.seconds:.2f}× the time, {ours.gigabytes / theirs.gigabytes:.2f}× the memory")


if __name__ == "__main__":
    main()
