"""Each fault is planted, and exactly its records must be found. These need no pixels."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tests.photos import encoded, found, photos, records
from tests.support import example, sequence_example, write

CORNERS = [f"image/object/bbox/{corner}" for corner in ("ymin", "xmin", "ymax", "xmax")]
LABEL = "image/object/class/label"


@pytest.fixture
def quick(tmp_path):
    def scan(stored, **options):
        return tfdebug.scan(write(tmp_path / "data.tfrecord", stored), quick=True, **options)

    return scan


def rows(count=30, **changed):
    """A sound table. A value of `...` removes the feature."""
    sound = [{"id": n, "x": [n / 7, 1.0, 2.0], "weight": n / 3, "label": n % 3} for n in range(count)]
    merged = ({**row, **changed.get(f"r{n}", {})} for n, row in enumerate(sound))
    return [{name: value for name, value in row.items() if value is not ...} for row in merged]


def detections(**changed):
    def record(n, photo):
        boxes = [[0.0, 0.1, 0.5, 1.0], [0.2, 0.3, 0.4, 0.5]][: n % 3]
        lists = {name: np.array([box[axis] for box in boxes]) for axis, name in enumerate(CORNERS)}
        sizes = {"image/height": 150, "image/width": 200, "image/format": "jpg"}
        labels = np.array([1, 2][: n % 3], int)
        return {"image/encoded": encoded(photo), **sizes, **lists, LABEL: labels, **changed.get(f"r{n}", {})}

    return [record(n, photo) for n, photo in enumerate(photos())]


def box(*corners):
    return dict(zip(CORNERS, ([corner] for corner in corners), strict=True))


def severities(report):
    return {finding.code: finding.severity for finding in report.findings}


@pytest.mark.parametrize("sound", [rows, records, detections])
def test_sound_data_is_quiet(quick, sound):
    assert quick(sound()).findings == []


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ({"weight": ...}, "missing_feature"),
        ({"x": ...}, "missing_feature"),
        ({"label": np.zeros(0, int)}, "missing_feature"),
        ({"weight": "heavy"}, "mixed_types"),
        ({"label": 1.0}, "mixed_types"),
        ({"x": [1.0, 2.0]}, "size_mismatch"),
    ],
)
def test_schema_faults_are_the_records_that_tensorflow_refuses(quick, fault, code):
    stored = rows(r4=fault, r17=fault)
    spec = {"id": ([], tf.int64), "x": ([3], tf.float32), "weight": ([], tf.float32), "label": ([], tf.int64)}
    refused = []
    for n, record in enumerate(stored):
        try:
            tf.io.parse_single_example(example(record), {k: tf.io.FixedLenFeature(*v) for k, v in spec.items()})
        except tf.errors.InvalidArgumentError:
            refused.append(n)
    report = quick(stored)
    assert found(report) == {code: refused} and refused == [4, 17] and not report.ok


@pytest.mark.parametrize(("name", "odd"), [("label", [1, 2]), ("x", [1.0, 2.0])])
def test_an_odd_count_does_not_hide_a_gap(quick, name, odd):
    report = quick(rows(r2={name: ...}, r7={name: odd}, r9={name: ...}, r17={name: ...}))
    assert found(report) == {"missing_feature": [2, 9, 17], "size_mismatch": [7]}
    assert set(severities(report).values()) == {"error"}


def test_a_second_image_does_not_hide_a_missing_one(quick):
    stored = records(r7={"image": [encoded(photo) for photo in photos()[3:8:4]]})
    del stored[3]["image"]
    assert found(quick(stored)) == {"missing_feature": [3], "size_mismatch": [7]}


def test_any_number_of_labels_on_purpose_is_quiet(quick):
    stored = [{**row, "label": np.arange(n % 3, n % 3 + n % 4)} for n, row in enumerate(rows())]
    assert quick(stored).findings == []


def test_mixed_compression(tmp_path):
    for n, compression in enumerate(("GZIP", "GZIP", None)):
        write(tmp_path / f"{n}.tfrecord", rows()[n * 10 : n * 10 + 10], compression)
    write(tmp_path / "empty.tfrecord", [])
    (finding,) = tfdebug.scan(tmp_path).findings
    assert (finding.code, [at.file for at in finding.locations]) == (
        "mixed_compression",
        [str(tmp_path / "2.tfrecord")],
    )


def test_a_serialized_tensor_of_another_type(quick):
    tensors = [np.full((3, 5), n, np.float64 if n == 6 else np.float32) for n in range(12)]
    report = quick([{"x": tf.io.serialize_tensor(tensor).numpy()} for tensor in tensors])
    assert found(report) == {"size_mismatch": [6]} and not report.ok


def test_a_folder_whose_test_split_has_no_classes_passes(tmp_path):
    for n, photo in enumerate(photos()):
        folder = tmp_path / ("test" if n == 0 else f"train/class{n % 2}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{n}.jpg").write_bytes(encoded(photo))
    assert severities(tfdebug.scan(tmp_path, quick=True)) == {"missing_feature": "warning"}


def test_a_feature_of_one_record_points_at_that_record(quick):
    report = quick(rows(r9={"extra": 1}))
    assert found(report) == {"missing_feature": [9]} and report.ok


def test_a_table_with_unknown_values_gets_one_warning_of_each_kind(quick):
    stored = [
        {**{f"c{k}": None if (n + k) % 7 == 0 else n for k in range(6)}, "age": n if n % 4 else np.nan}
        for n in np.arange(50.0)
    ]
    report = quick(stored)
    assert [(f.code, f.severity) for f in report.findings] == [
        ("missing_feature", "warning"),
        ("non_finite", "warning"),
    ]


def test_non_finite(quick):
    report = quick(rows(r2={"x": [1.0, np.nan, 2.0]}, r20={"weight": np.inf}))
    assert sorted(found(report)["non_finite"]) == [2, 20] and set(severities(report).values()) == {"error"}


def test_raw_bytes_that_do_not_fill_their_declared_shape(quick):
    pixels = [np.asarray(photo.resize((16, 12))) for photo in photos()]
    stored = [{"image": p.tobytes(), "height": 12, "width": 16, "depth": 3} for p in pixels]
    assert quick(stored).findings == []
    stored[3]["image"], stored[8]["height"] = stored[3]["image"][:-5], 13
    assert found(quick(stored)) == {"size_mismatch": [3, 8]}


@pytest.mark.parametrize(
    ("fault", "code", "severity"),
    [
        ({"image/width": 201}, "size_mismatch", "error"),
        ({"image/format": "png"}, "wrong_extension", "warning"),
        (box(0.1, 0.1, 0.5, 1.02), "bad_box", "error"),
        (box(-0.01, 0.1, 0.5, 0.9), "bad_box", "error"),
        (box(0.6, 0.1, 0.5, 0.9), "bad_box", "error"),
        (box(0.5, 0.1, 0.5, 0.9), "bad_box", "error"),
        (box(10.0, 20.0, 90.0, 120.0), "bad_box", "error"),
        ({CORNERS[1]: [0.1, 0.2]}, "unequal_lists", "error"),
        ({LABEL: [1, 2, 1]}, "unequal_lists", "error"),
        ({LABEL: np.zeros(0, int)}, "unequal_lists", "error"),
    ],
)
def test_annotation_faults(quick, fault, code, severity):
    report = quick(detections(r4=fault, r13=fault))
    assert found(report) == {code: [4, 13]} and severities(report) == {code: severity}


def test_the_detection_api_lists_are_wrong_even_where_most_records_agree(quick):
    report = quick([{**record, LABEL: [1, 2, 1]} for record in detections()])
    assert found(report) == {"unequal_lists": [*range(20)]} and not report.ok


def test_a_corner_that_no_record_has(quick):
    report = quick([{name: v for name, v in record.items() if name != CORNERS[2]} for record in detections()])
    assert found(report) == {"unequal_lists": [n for n in range(20) if n % 3]} and not report.ok


PACKINGS = {
    "yxyx": lambda x, y, w, h: [y, x, y + h, x + w],
    "xyxy": lambda x, y, w, h: [x, y, x + w, y + h],
    "coco": lambda x, y, w, h: [x, y, w, h],
    "yolo": lambda x, y, w, h: [x + w / 2, y + h / 2, w, h],
}


@pytest.mark.parametrize("unit", [(1, 1), (200, 150)], ids=["fractions", "pixels"])
@pytest.mark.parametrize("packing", PACKINGS)
def test_packed_boxes_of_any_layout(quick, packing, unit):
    sizes = np.random.default_rng(0).uniform(0.1, 0.6, (20, 3, 2))
    boxes = np.dstack([np.random.default_rng(1).random((20, 3, 2)) * (1 - sizes), sizes])

    def stored():
        packed = ([PACKINGS[packing](*box * (*unit, *unit)) for box in own] for own in boxes)
        return [{**record, "bbox": np.ravel(own)} for record, own in zip(records(), packed, strict=True)]

    assert quick(stored()).findings == []
    boxes[4, 1], boxes[11, 0] = (0.2, 0.7, 0.3, 0.4), (0.6, 0.6, -0.3, -0.3)
    assert found(quick(stored())) == {"bad_box": [4, 11]}


def test_many_inverted_boxes_do_not_pass_for_sizes(quick):
    stored = [{**r, "bbox": [0.1, 0.1, 0.5, 0.6] if n % 4 else [0.5, 0.6, 0.1, 0.1]} for n, r in enumerate(records())]
    assert found(quick(stored)) == {"bad_box": [0, 4, 8, 12, 16]}


def test_boxes_in_pixels_throughout_are_held_against_the_image(quick):
    stored = [
        {**record, "xmin": [5], "xmax": [200 + (n == 6)], "ymin": [0], "ymax": [150]}
        for n, record in enumerate(records())
    ]
    assert found(quick(stored)) == {"bad_box": [6]}


def test_packed_boxes(quick):
    def stored(usual, **changed):
        lists = (usual, [*usual, 0.5, 0.5, 0.6, 0.7])
        return [{**record, "objects/bbox": changed.get(f"r{n}", lists[n % 2])} for n, record in enumerate(records())]

    faults = {"r2": [0.5, 0.1, 0.4, 0.9], "r5": [0.1, 0.1, 0.4]}
    assert found(quick(stored([0.1, 0.2, 0.3, 0.4], **faults))) == {"bad_box": [2], "unequal_lists": [5]}


def test_boxes_of_corner_and_size_are_not_inverted(quick):
    assert (
        quick([{**record, "bbox": [100.0, 90.0, 30.0, 20.0 + n]} for n, record in enumerate(records())]).findings == []
    )


def test_feature_lists_of_unequal_length(quick):
    def episode(n):
        return sequence_example({"id": n}, {"state": [[1.0, n]] * (2 + n % 5), "action": [1] * (2 + n % 5 + (n == 7))})

    assert found(quick(map(episode, range(20))))["unequal_lists"] == [7]


def test_labels_outside_the_label_map(quick, tmp_path):
    (tmp_path / "label_map.pbtxt").write_text("item { id: 1 name: 'a' }\nitem { id: 2 name: 'b' }\n")
    assert quick(detections()).findings == []
    report = quick(detections(r1={LABEL: [0]}, r5={LABEL: [1, 3]}))
    assert found(report)["label_out_of_range"] == [1, 5] and not report.ok


def test_an_unlabelled_test_split_is_no_error(tmp_path):
    write(tmp_path / "train.tfrecord", rows())
    write(tmp_path / "test.tfrecord", [{**row, "id": -row["id"] - 1, "label": -1} for row in rows(10)])
    assert tfdebug.scan(tmp_path).findings == []


def test_mask_size(quick):
    def stored(odd):
        masks = (Image.new("L", (200, 150 - (n in odd)), n % 2) for n in range(20))
        return [{**record, "mask": encoded(mask, "PNG")} for record, mask in zip(records(), masks, strict=True)]

    assert quick(stored(())).findings == []
    assert found(quick(stored((3, 11))))["mask_size"] == [3, 11]


def test_class_imbalance(quick):
    stored = [{"id": n, "label": 2 if n in (7, 50) else n % 2} for n in range(80)]
    assert found(quick(stored)) == {"class_imbalance": [7, 50]}
    assert quick(stored, thresholds={"class_imbalance": 30}).findings == []


def test_sorted_by_label(quick):
    labels = np.arange(90) // 30
    assert found(quick([{"id": n, "label": label} for n, label in enumerate(labels)])) == {
        "sorted_by_label": [0, 30, 60]
    }
    np.random.default_rng(0).shuffle(labels)
    assert quick([{"id": n, "label": label} for n, label in enumerate(labels)]).findings == []


def test_odd_shapes_and_channels(quick):
    shapes = {"r2": (24, 18), "r6": (400, 75), "r9": (190, 150)}
    changed = {name: {"image": encoded(photos()[int(name[1:])].resize(size))} for name, size in shapes.items()}
    report = quick(records(**changed, r12={"image": encoded(photos()[12].convert("L"))}))
    assert found(report) == {
        "mixed_shapes": [2, 6, 9],
        "mixed_channels": [12],
        "odd_size": [2],
        "odd_aspect_ratio": [6],
    }


def test_names_and_headers_of_a_folder(tmp_path):
    for n, photo in enumerate(photos()):
        exif = Image.Exif()
        exif[0x0112] = 6 if n == 4 else 1
        (tmp_path / f"{n:02}.jpg").write_bytes(
            encoded(
                photo, {7: "PNG", 9: "TIFF"}.get(n, "JPEG"), exif=exif, **({"compression": "jpeg"} if n == 9 else {})
            )
        )
    expected = {"undecodable_image": [9], "wrong_extension": [7, 9], "exif_rotation": [4]}
    assert found(tfdebug.scan(tmp_path, quick=True)) == expected


def test_duplicates_leaks_and_conflicts(tmp_path):
    sound = records()
    write(tmp_path / "train.tfrecord", [*sound[:14], sound[2], {**sound[5], "label": 3}])
    write(tmp_path / "val.tfrecord", [*sound[14:], dict(reversed(sound[8].items()))])
    report = tfdebug.scan(tmp_path, quick=True)
    groups = {finding.code: [rows.tolist() for rows in finding.groups] for finding in report.findings}
    assert groups == {
        "exact_duplicate": [[2, 14], [5, 15], [8, 22]],
        "split_leak": [[8, 22]],
        "conflicting_labels": [[5, 15]],
    }
    assert severities(report)["split_leak"] == "error"
    leak = report.to_dict()["findings"][0]
    assert [[place["record"] for place in group] for group in leak["groups"]] == [[8, 6]]


def test_short_rows_that_recur_across_splits_are_no_error(tmp_path):
    for split in ("train", "test"):
        write(tmp_path / f"{split}.tfrecord", [{"age": n % 9, "label": n % 2} for n in range(40)])
    assert severities(tfdebug.scan(tmp_path)) == {"split_leak": "warning", "exact_duplicate": "info"}


@pytest.mark.parametrize("name", ["a", "flo", "depth"])
def test_non_finite_inside_bytes_whatever_the_feature_is_named(tmp_path, name):
    stored = [{name: np.array([n, np.nan if n == 4 else 0.5, 2], np.float32).tobytes()} for n in range(12)]
    report = tfdebug.scan(write(tmp_path / "data.tfrecord", stored), read_as={name: "raw float32 3"})
    assert found(report)["non_finite"] == [4]


def test_non_finite_in_images_is_taken_from_the_pixel_pass(tmp_path, monkeypatch):
    monkeypatch.delattr("tfdebug.tools.review.checks.extents.stream_records")
    images = np.random.default_rng(0).random((6, 16, 16, 3), np.float32)
    images[2, 5, 5, 0] = np.inf
    path = write(tmp_path / "data.tfrecord", [{"image": image.tobytes()} for image in images])
    assert found(tfdebug.scan(path, read_as={"image": "raw float32 16x16x3"}))["non_finite"] == [2]
