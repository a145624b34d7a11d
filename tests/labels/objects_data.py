"""Writing scenes as COCO, VOC and YOLO. A scene maps each image's name to its split and its objects."""

import io
import json
from xml.sax.saxutils import escape

from hypothesis import strategies as st
from PIL import Image

HEIGHT, WIDTH = 32, 64
CLASSES = ["no", "fish & chips", "été"]
COCO_IDS = [0, 3, 90]
BOXES = st.tuples(st.integers(0, 31), st.integers(0, 15), st.integers(1, 32), st.integers(1, 16))
OBJECTS = st.lists(st.tuples(st.integers(0, 2), BOXES), max_size=3)
NAMES = st.sampled_from(["1", "img", "img 1", "a.b_jpg.rf.07", "été", "x[1]", "train_2"])
SCENES = st.dictionaries(NAMES, st.tuples(st.sampled_from(["train", "val"]), OBJECTS), min_size=2, max_size=5)
SCENES = SCENES.filter(
    lambda scene: all(any(own for split, own in scene.values() if split == s) for s in splits(scene))
)
SCENE = {
    "a": ("train", [(0, (2, 4, 8, 8)), (2, (16, 8, 32, 16))]),
    "b": ("train", []),
    "c": ("val", [(1, (0, 0, 4, 2))]),
}


def splits(scene):
    return sorted({split for split, _ in scene.values()})


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_image(path):
    """No two are the same file."""
    file = io.BytesIO()
    Image.new("RGB", (WIDTH, HEIGHT)).save(file, "JPEG", comment=path.name.encode())
    put(path, file.getvalue())


def coco(folder, scene):
    for split in splits(scene):
        document = {"info": {"by": "é"}, "images": [], "annotations": []}
        document["categories"] = [{"id": id, "name": name} for id, name in zip(COCO_IDS, CLASSES, strict=True)]
        for id, (name, (own, objects)) in enumerate(scene.items()):
            if own == split:
                put_image(folder / split / "2024" / f"{name}.jpg")
                document["images"].append({"id": id, "file_name": f"2024/{name}.jpg", "height": HEIGHT, "width": WIDTH})
                for n, (label, (x, y, w, h)) in enumerate(objects):
                    place = {"bbox": [x, y, w, h], "segmentation": [[x, y, x + w, y, x, y + h]], "note": "mine"}
                    document["annotations"].append(
                        {"id": 9 * id + n, "image_id": id, "category_id": COCO_IDS[label]} | place
                    )
        put(folder / "annotations" / f"instances_{split}.json", json.dumps(document, indent=1, ensure_ascii=False))
    return folder


def voc(folder, scene):
    def box(x, y, w, h):
        return f"<bndbox><ymin>{y}</ymin><xmin>{x}</xmin><xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox>"

    for name, (_, objects) in scene.items():
        put_image(folder / "JPEGImages" / f"{name}.jpg")
        hand = f"<part><name>hand</name>{box(0, 0, 1, 1)}</part>"
        lines = [f"<object>{hand}<name>{escape(CLASSES[label])}</name>{box(*own)}</object>" for label, own in objects]
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        put(folder / "Annotations" / f"{name}.xml", "\n".join(["<annotation>", size, *lines, "</annotation>"]))
    for split in (*splits(scene), "trainval"):
        listed = [name for name, (own, _) in scene.items() if own in split]
        put(folder / "ImageSets/Main" / f"{split}.txt", "".join(f"{name}\n" for name in listed))
        put(folder / "ImageSets/Main" / f"no_{split}.txt", "".join(f"{name} -1\n" for name in listed))
    return folder


def yolo_lines(objects):
    return "".join(
        f"{n} {(x + w / 2) / WIDTH} {(y + h / 2) / HEIGHT} {w / WIDTH} {h / HEIGHT}\n" for n, (x, y, w, h) in objects
    )


def yolo(folder, scene):
    """An image without objects has no file."""
    for name, (split, objects) in scene.items():
        put_image(folder / "images" / split / f"{name}.jpg")
        if objects:
            put(folder / "labels" / split / f"{name}.txt", yolo_lines(objects))
    put(folder / "data.yaml", f"# mine\ntrain: images/train\nval: images/val\nnames: [{', '.join(CLASSES)}]\n")
    return folder


def darknet(folder, scene):
    for name, (_, objects) in scene.items():
        put_image(folder / "obj" / f"{name}.jpg")
        put(folder / "obj" / f"{name}.txt", yolo_lines(objects))
    for split in splits(scene):
        put(
            folder / f"{split}.txt", "".join(f"data/obj/{name}.jpg\n" for name, own in scene.items() if own[0] == split)
        )
    put(folder / "obj.names", "\n".join(CLASSES))
    return folder


WRITERS = (coco, voc, yolo, darknet)
