"""COCO, VOC and YOLO: what is read is what was written, and what an independent reader gives."""

import json
import re
from collections import Counter
from pathlib import Path
from xml.dom import minidom

import numpy as np
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pycocotools import mask as run_lengths
from pycocotools.coco import COCO

import tfdebug
from tests.labels import objects_data as data
from tests.labels.joined import assert_reader_matches, encoded
from tests.labels.objects_data import CLASSES, HEIGHT, SCENE, WIDTH, WRITERS, put, put_image
from tfdebug.formats.cells import Key
from tfdebug.render.images.thumbnails import record_tile

every_layout = pytest.mark.parametrize("write", WRITERS)


def scene_of(folder):
    dataset = tfdebug.load(folder)
    scene = {}
    for record in dataset.read(range(dataset.records)):
        file = dataset.table.source_file(record.row)
        objects = []
        if boxes := dataset.boxes:
            corners = boxes.of(record) * (1 if boxes.in_pixels else [HEIGHT, WIDTH] * 2)
            for name, (top, left, bottom, right) in zip(boxes.names(record), corners.tolist(), strict=True):
                objects.append((CLASSES.index(name), (left, top, right - left, bottom - top)))
        scene[Path(file.path).stem] = (file.split, objects)
    return scene


def faults(folder):
    findings = tfdebug.scan(folder, quick=True).findings
    return {finding.code: finding for finding in findings if finding.severity != "info"}


def values(folder, name, row=0):
    return np.asarray(tfdebug.load(folder).read([row])[0].values[Key(name)]).tolist()


def edit_coco(folder, change):
    path = folder / "annotations/instances_train.json"
    document = json.loads(path.read_bytes())
    change(document)
    return put(path, json.dumps(document))


def coco_counts(folder):
    files = [COCO(path) for path in folder.rglob("*.json")]
    names = [coco.cats[each["category_id"]]["name"] for coco in files for each in coco.anns.values()]
    return sum(len(coco.imgs) for coco in files), Counter(names)


def voc_counts(folder):
    files = [minidom.parse(str(path)) for path in folder.rglob("*.xml")]
    tags = [tag for file in files for tag in file.getElementsByTagName("name") if tag.parentNode.tagName == "object"]
    return len(files), Counter(tag.firstChild.data for tag in tags)


def yolo_counts(folder):
    listed = folder / "obj.names"
    names = (
        listed.read_text().split() if listed.exists() else yaml.safe_load((folder / "data.yaml").read_text())["names"]
    )
    files = [str(image.with_suffix(".txt")).replace("/images/", "/labels/") for image in folder.rglob("*.jpg")]
    return len(files), Counter(names[int(row[0])] for file in files for row in np.loadtxt(file, ndmin=2))


@pytest.mark.parametrize(
    "name",
    [
        "coco-instances",
        "coco-keypoints",
        "coco-roboflow",
        "voc-blood-cells",
        "voc-roboflow",
        "yolo-darknet",
        "yolo-roboflow",
    ],
)
def test_real_sets_have_the_counts_of_an_independent_reader(shared, name):
    folder = shared / "data/labelled" / name
    count = {"coco": coco_counts, "voc": voc_counts, "yolo": yolo_counts}[name.partition("-")[0]]
    report = tfdebug.scan(folder, quick=True)
    assert (report.records, report.labels) == count(folder)
    assert_reader_matches(folder)


def test_the_blood_cells_have_one_fault(shared):
    found = faults(shared / "data/labelled/voc-blood-cells")
    assert list(found) == ["bad_box"] and "1 empty" in found["bad_box"].message
    assert [Path(place.file).stem for place in found["bad_box"].locations] == ["BloodImage_00338"]


@every_layout
def test_a_sound_set_has_no_fault_and_its_reader_runs(tmp_path, write):
    assert scene_of(write(tmp_path, SCENE)) == SCENE
    assert faults(tmp_path) == {}
    assert not tfdebug.load(tmp_path).not_checked
    assert_reader_matches(tmp_path)


@every_layout
@settings(max_examples=8, phases=[Phase.generate])
@given(scene=data.SCENES, pick=st.integers(0, 4))
def test_a_repair_loses_the_broken_image_and_nothing_else(tmp_path_factory, write, scene, pick):
    source, expected, out = (tmp_path_factory.mktemp(name) for name in ("source", "expected", "out"))
    assert scene_of(write(source, scene)) == scene
    broken = list(scene)[pick % len(scene)]
    next(path for path in source.rglob("*.jpg") if path.stem == broken).write_bytes(b"broken")
    tfdebug.repair(source, out, drop=["undecodable_image"], quick=True, allow_empty=True)
    rest = {name: own for name, own in scene.items() if name != broken}
    assert scene_of(out) == rest
    for path in write(expected, rest).rglob("*.*"):
        copy = out / path.relative_to(expected)
        if path.suffix == ".json":
            before = json.loads((source / path.relative_to(expected)).read_bytes())
            gone = list(scene).index(broken)
            before["images"] = [each for each in before["images"] if each["id"] != gone]
            before["annotations"] = [each for each in before["annotations"] if each["image_id"] != gone]
            assert json.loads(copy.read_bytes()) == before
        else:
            assert copy.read_bytes() == path.read_bytes()
    assert not [path for path in out.rglob("*.*") if path.stem == broken]


@every_layout
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, write, encoding):
    for path in write(tmp_path, SCENE).rglob("*.*"):
        if path.suffix != ".jpg":
            put(path, (path.read_text("utf-8").replace("\n", " \r\n") + "\r\n\r\n").encode(encoding))
    assert scene_of(tmp_path) == SCENE and faults(tmp_path) == {}


def test_masks_are_those_of_pycocotools(tmp_path):
    region = np.asfortranarray(np.tri(HEIGHT, WIDTH, dtype=np.uint8))
    flat = region.ravel("F")
    plain = np.diff(np.flatnonzero(np.diff(flat, prepend=0, append=2)), prepend=0).tolist()
    outlines = [
        {"size": [HEIGHT, WIDTH], "counts": plain},
        [[40, 2, 60, 2, 60, 14], [40, 20, 60, 20, 60, 30, 40, 30]],
        {"size": [HEIGHT, WIDTH], "counts": run_lengths.encode(region)["counts"].decode()},
    ]
    objects = [
        {"id": n, "image_id": 0, "category_id": 3, "iscrowd": n == 0, "segmentation": own}
        for n, own in enumerate(outlines)
    ]
    oracle = COCO(edit_coco(data.coco(tmp_path, SCENE), lambda document: document.update(annotations=objects)))
    masks = [oracle.annToMask(each) for each in oracle.anns.values()]
    assert (values(tmp_path, "object_rle/owner"), values(tmp_path, "object_polygons/owner")) == ([0, 2], [1, 1])
    assert values(tmp_path, "objects/is_crowd") == [1, 0, 0]
    for counts in values(tmp_path, "object_rle/counts"):
        assert np.array_equal(run_lengths.decode({"size": [HEIGHT, WIDTH], "counts": counts}), masks[0])
    boxes = [run_lengths.toBbox(oracle.annToRLE(each)) for each in oracle.anns.values()]
    assert np.allclose(values(tmp_path, "objects/bbox"), np.ravel(boxes), atol=1)
    dataset = tfdebug.load(tmp_path)
    drawn = record_tile(dataset, dataset.read([0])[0], dataset.main_feature, 10 * WIDTH).pixels
    is_filled = (drawn[5::10, 5::10, :3].max(axis=2) > 0) & (drawn[5::10, 5::10, :3].max(axis=2) < 200)
    assert (is_filled != np.any(masks, axis=0))[2:].mean() < 0.01  # captions cover the top
    assert_reader_matches(tmp_path)


def test_lists_may_be_longer_in_a_few_images(tmp_path):
    scene = {str(n): ("train", [(0, (0, 0, 8, 8)), (1, (8, 8, 8, 8))][: 1 + (n == 0)]) for n in range(40)}

    def as_run_lengths(document):
        for each in document["annotations"][:30]:
            each["segmentation"] = {"size": [HEIGHT, WIDTH], "counts": [HEIGHT * WIDTH - 9, 9]}

    assert faults(data.coco(tmp_path, scene)) == {}
    edit_coco(tmp_path, as_run_lengths)
    assert faults(tmp_path) == {}


def test_keypoints_line_up_with_their_objects(tmp_path):
    edit_coco(data.coco(tmp_path, SCENE), lambda document: document["annotations"][1].update(keypoints=[20, 10, 2]))
    assert values(tmp_path, "objects/keypoints") == [0, 0, 0, 20, 10, 2] and faults(tmp_path) == {}


def test_of_cocos_several_files_the_instances_are_read_and_all_are_repaired(tmp_path):
    source = data.coco(tmp_path / "source", SCENE)
    document = json.loads((source / "annotations/instances_train.json").read_bytes())
    put(
        source / "annotations/person_keypoints_train.json",
        json.dumps(document | {"annotations": document["annotations"][:1]}),
    )
    put(
        source / "annotations/captions_train.json",
        json.dumps(document | {"annotations": [{"image_id": 0, "caption": "A."}]}),
    )
    assert scene_of(source) == SCENE and "person_keypoints_train.json" in str(tfdebug.load(source).not_checked)
    put(source / "train/2024/a.jpg", "broken")
    tfdebug.repair(source, tmp_path / "out", drop=["undecodable_image"], quick=True, allow_empty=True)
    for name in ("instances", "person_keypoints", "captions"):
        copy = json.loads((tmp_path / f"out/annotations/{name}_train.json").read_bytes())
        assert (copy["images"], copy["annotations"]) == (document["images"][1:], [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image_id": 77}, "unknown image_id 77"),
        ({"bbox": [1, 2, 3]}, "bbox has 3 numbers"),
        ({"bbox": [1, 2, 3, None]}, "Annotation 0 on 2024/a.jpg"),
        ({"id": 1}, "1 repeated id"),
        ({"keypoints": [1, 2]}, "not triples"),
        ({"segmentation": [1, 2, 3, 4, 5, 6]}, "each polygon must be one list"),
        ({"segmentation": {"size": [2, 2], "counts": [1, 1]}}, "add up to 2 pixels"),
        ({"segmentation": {"size": [2, 2], "counts": "1o"}}, "not COCO's run lengths"),
    ],
)
def test_a_broken_coco_annotation_is_named_and_the_rest_is_read(tmp_path, change, cause):
    edit_coco(data.coco(tmp_path, SCENE), lambda document: document["annotations"][0].update(change))
    message = faults(tmp_path)["bad_label_file"].message
    assert "instances_train.json" in message and cause in message
    assert scene_of(tmp_path)["a"][1][-1] == SCENE["a"][1][-1]


def test_a_coco_file_that_is_cut_short_is_named(tmp_path):
    path = data.coco(tmp_path, SCENE) / "annotations/instances_train.json"
    put(path, path.read_bytes()[:-40])
    assert re.search(r"instances_train\.json.* not valid JSON.*line \d+", faults(tmp_path)["bad_label_file"].message)


@pytest.mark.parametrize(
    ("write", "name", "content", "cause"),
    [
        (data.voc, "Annotations/b.xml", "<annotation><object>", "not valid XML"),
        (data.voc, "Annotations/b.xml", "", "not valid XML"),
        (data.voc, "Annotations/b.xml", "<annotation><object><name>no</name></object></annotation>", "<bndbox>"),
        (data.voc, "labels.txt", "no\nfish & chips", "lacks classes that objects have: été"),
        (data.yolo, "labels/train/b.txt", "\n0 0,5 0,5 0,1 0,1", "Line 2"),
        (data.yolo, "labels/train/b.txt", "0 0.5 0.5 0.1", "4 numbers are no box"),
        (data.yolo, "labels/train/b.txt", "0.5 0.5 0.5 0.1 0.1", "not the number of a class"),
        (data.yolo, "labels/train/classes.txt", "\n".join(CLASSES[::-1]), "otherwise than data.yaml"),
        (data.darknet, "obj.names", "", "names no class"),
        (data.yolo, "data.yaml", f"nc: 2\nnames: {CLASSES}", "nc is 2"),
        (data.yolo, "data.yaml", "names: [a, b", "left out"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(tmp_path, write, name, content, cause):
    put(write(tmp_path, SCENE) / name, content)
    message = faults(tmp_path)["bad_label_file"].message
    assert Path(name).name in message and cause in message


def test_the_lists_of_splits_are_checked_against_the_files(tmp_path):
    put(data.voc(tmp_path, SCENE) / "ImageSets/Main/val.txt", "c\na\nd\n")
    (tmp_path / "Annotations/b.xml").unlink()
    found = {code: [Path(place.file).stem for place in own.locations] for code, own in faults(tmp_path).items()}
    assert found == {"listed_twice": ["a"], "unannotated": ["b"], "missing_file": ["d"]}
    assert scene_of(tmp_path) == SCENE


def test_a_chosen_column_is_read_in_place_of_the_boxes(tmp_path):
    put(data.voc(tmp_path, SCENE) / "list.csv", "file,breed\na.jpg,pug\nb.jpg,pug\nc.jpg,manx\n")
    assert scene_of(tmp_path) == SCENE
    assert tfdebug.load(tmp_path, columns={"label": "breed"}).labels.names == ["manx", "pug"]


def test_voc_may_have_masks_for_a_few_images(tmp_path):
    put(data.voc(tmp_path, SCENE) / "SegmentationClass/a.png", encoded(np.tri(HEIGHT, WIDTH, dtype=np.uint8)))
    assert "mask" in tfdebug.load(tmp_path).features and faults(tmp_path) == {}


def test_trainval_is_the_training_split_where_nothing_divides_it(tmp_path):
    lists = data.voc(tmp_path, SCENE) / "ImageSets/Main"
    (lists / "train.txt").unlink()
    assert scene_of(tmp_path) == SCENE and faults(tmp_path) == {}


def test_xml_is_read_in_the_encoding_that_it_states_or_despite_a_foreign_path(tmp_path):
    folder = data.voc(tmp_path, SCENE) / "Annotations"
    put(
        folder / "a.xml",
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + (folder / "a.xml").read_text("utf-8")).encode("latin-1"),
    )
    put(folder / "c.xml", (folder / "c.xml").read_text().replace("<size>", "<path>图片</path><size>").encode("gbk"))
    assert scene_of(tmp_path) == SCENE


def test_yolo_polygons_and_poses(tmp_path):
    segments = data.yolo(tmp_path / "segments", SCENE)
    put(segments / "labels/train/a.txt", "0 0.5 0.5 0.25 0.25\n1 0.25 0.5 0.75 0.5 0.75 1\n")
    assert values(segments, "objects/bbox") == [0.5, 0.5, 0.25, 0.25, 0.5, 0.75, 0.5, 0.5]
    assert (values(segments, "object_polygons/corners"), values(segments, "object_polygons/owner")) == ([3], [1])
    poses = tmp_path / "poses"
    put_image(poses / "images/a.jpg")
    put(poses / "labels/a.txt", "0 0.5 0.5 1 1 0.25 0.5 2 0 0 0")
    put(poses / "data.yaml", "kpt_shape: [2, 3]\nnames:\n  0: person")
    assert values(poses, "objects/keypoints") == [0.25, 0.5, 2, 0, 0, 0]
    assert_reader_matches(poses)


def test_the_layout_and_units_of_boxes_are_the_formats_own(tmp_path):
    put(data.yolo(tmp_path, SCENE) / "labels/train/a.txt", "0 20 10 8 8\n7 30 12 8 8\n")
    found = faults(tmp_path)
    assert "2 in pixels" in found["bad_box"].message and "data.yaml: 7" in found["label_out_of_range"].message


@pytest.mark.parametrize("text", [json.dumps({"nc": 3, "names": CLASSES}), f"train: images\rnames: {CLASSES}\r"])
def test_the_yaml_is_found_in_any_style_and_folder(tmp_path, text):
    (data.yolo(tmp_path, SCENE) / "data.yaml").unlink()
    put(tmp_path / "configs/mine.yml", text)
    assert scene_of(tmp_path) == SCENE


def test_the_yaml_names_the_splits_of_folders_that_do_not(tmp_path):
    data.yolo(tmp_path, {"a": ("x [1]", SCENE["a"][1]), "b": ("x [1]", []), "c": ("y", SCENE["c"][1])})
    put(tmp_path / "data.yaml", f"train: images/x [1]\nval: images/y\nnames: {CLASSES}")
    assert scene_of(tmp_path) == SCENE
    assert_reader_matches(tmp_path)


def test_a_part_of_a_yolo_set_has_its_names_or_says_where_its_labels_are(tmp_path):
    source = data.yolo(tmp_path / "source", SCENE)
    assert tfdebug.load(source / "images/val").notices[0].endswith(f"open {source}.")
    put_image(source / "test/images/d.jpg")
    put(source / "test/labels/d.txt", data.yolo_lines(SCENE["a"][1]))
    assert scene_of(source / "test") == {"d": ("test", SCENE["a"][1])}
    assert tfdebug.repair(source / "test", tmp_path / "out", quick=True).kept == 1


def test_a_repaired_yaml_does_not_lead_back_to_the_original(tmp_path):
    source = data.yolo(tmp_path / "source", SCENE)
    put(source / "data.yaml", f"train: {source}/images/train\nval: {source}2/val\nnames: {CLASSES}\n")
    tfdebug.repair(source, tmp_path / "out", quick=True)
    copy = yaml.safe_load((tmp_path / "out/data.yaml").read_bytes())
    assert copy == {"train": "./images/train", "val": f"{source}2/val", "names": CLASSES}


def test_captions_and_other_json_are_no_objects(tmp_path):
    put_image(tmp_path / "a.jpg")
    put(tmp_path / "a.txt", "2 cats on 1 mat")
    put(tmp_path / "a.json", '{"shapes": [], "imagePath": "a.jpg"}')
    put(tmp_path / "b.json", '{"file_name": "a.jpg", "annotations": []}')
    put(tmp_path / "cvat.xml", "<annotations><image/></annotations>")
    dataset = tfdebug.load(tmp_path)
    assert list(dataset.features) == ["image"] and dataset.not_checked and faults(tmp_path) == {}
