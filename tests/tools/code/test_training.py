"""The module that `tfdebug code --train` prints: a model fits on it, and the audit finds nothing in it."""

import os
import sys

import keras
import numpy as np
import pytest

import tfdebug
from tests.labels import objects_data
from tests.labels.joined import encoded, folder, png
from tests.signals.clips import voice, wav
from tests.support import cli, sequence_example, write
from tfdebug.lessons.scenes import scene
from tfdebug.tools.code.training import program


def module_of(source, **options):
    names = {}
    exec(tfdebug.code(source, train=True, **options), names)
    return names


def only_batch(module, *split):
    (batch,) = module["make_dataset"](*split, shuffle=False).as_numpy_iterator()
    return batch


def fitted(module, layers, loss):
    model = keras.Sequential([keras.Input(module["make_dataset"]().element_spec[0].shape[1:]), *layers])
    model.compile("sgd", loss, run_eagerly=True)
    assert np.isfinite(model.fit(module["make_dataset"](), verbose=0, shuffle=False).history["loss"]).all()
    return model


@pytest.fixture(scope="module")
def sorted_folder(tmp_path_factory):
    """Of several sizes, and with a class that validation lacks."""
    classes = {"train": ["ant", "bee", "cow"], "val": ["ant", "bee", "cow"], "test": ["bee", "cow"]}
    names = [f"{split}/{name}/{n}.png" for split in classes for name in classes[split] for n in range(8)]
    names += [f"train/{name}/{n}.png" for name in classes["train"] for n in range(8, 32)]
    images = {name: encoded(scene(seed, 24 + seed % 3, 32, seed)) for seed, name in enumerate(names)}
    return folder(tmp_path_factory.mktemp("sorted"), [], images)


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_model_fits_and_the_audit_finds_nothing(sorted_folder, tmp_path, is_converted):
    module = module_of(tfdebug.convert(sorted_folder, tmp_path, shards=2).out if is_converted else sorted_folder)
    make_dataset = module["make_dataset"]
    head = [keras.layers.GlobalAveragePooling2D(), keras.layers.Dense(module["NUM_CLASSES"], "softmax")]
    model = fitted(module, head, "sparse_categorical_crossentropy")
    trace = tfdebug.trace(make_dataset("train"), validation=make_dataset("val"), model=model, previews=False)
    assert trace.findings == []
    assert {"mixing", "separation", "model"} <= set(trace.checked)

    def labels(split):
        return np.concatenate([y for _, y in make_dataset(split).as_numpy_iterator()]).tolist()

    assert labels("train") != labels("train")
    assert labels("test") == labels("test")
    assert {module["CLASS_NAMES"][number] for number in labels("test")} == {"bee", "cow"}


def test_records_that_are_stored_by_class_get_a_buffer_that_mixes_them(tmp_path, monkeypatch):
    source = write(tmp_path / "a", [{"x": [float(n)] * 8, "label": n // 300} for n in range(900)])
    monkeypatch.setattr(program, "BUFFER_RECORDS", 40)
    _, y = next(module_of(source)["make_dataset"](batch_size=128).as_numpy_iterator())
    assert np.bincount(y, minlength=3).min() > 0
    text = tfdebug.code(source, train=True)
    assert text.index("dataset.shuffle(") < text.index("dataset.batch(") < text.index("dataset.map(")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["a|c", "b", "c"], [[1, 0, 1], [0, 1, 0], [0, 0, 1]]), (["0.5", "1.25", "-3.5"], [0.5, 1.25, -3.5])],
)
def test_several_labels_and_numbers_from_a_table(tmp_path, cells, expected):
    table = "file,label\n" + "".join(f"{n}.png,{cell}\n" for n, cell in enumerate(cells))
    module = module_of(folder(tmp_path, ["0.png", "1.png", "2.png"], {"a.csv": table}))
    x, y = only_batch(module)
    assert y.tolist() == expected
    assert 0.9 < x.max() <= 1


@pytest.mark.parametrize(
    ("stored", "expected"), [(["b", "a"], [1, 0]), ([1, -1], [1, 0]), ([70000, 5], [1, 0]), ([3, 1], [3, 1])]
)
def test_classes_are_numbered_from_0_unless_they_are_numbers_already(tmp_path, stored, expected):
    module = module_of(write(tmp_path / "a", [{"image": png(n), "label": own} for n, own in enumerate(stored)]))
    assert only_batch(module)[1].tolist() == expected
    assert [module["CLASS_NAMES"][number] for number in expected] == list(map(str, stored))


@pytest.mark.parametrize(
    ("levels", "palette", "classes"),
    [
        ([0, 255, 255], None, [0, 1, 1]),
        ([0, 2, 255], None, [0, 2, 255]),
        ([0, 1, 2], [(0, 0, 0), (200, 0, 0), (0, 9, 0)], [0, 1, 2]),
    ],
)
def test_a_mask_becomes_class_numbers_and_is_never_blended(tmp_path, levels, palette, classes):
    def stripes(values, width):
        return np.repeat(np.array([values] * 12, np.uint8), width // 3, axis=1)

    files = {f"images/{n}.png": png(n, (12, width)) for n, width in enumerate([12, 15])}
    files |= {f"masks/{n}.png": encoded(stripes(levels, width), palette) for n, width in enumerate([12, 15])}
    module = module_of(folder(tmp_path, [], files), resize_to="12x18")
    for mask in only_batch(module)[1]:
        assert mask[6, [4, 9, 13], 0].tolist() == classes
        assert set(np.unique(mask)) == set(classes)
    assert module["NUM_CLASSES"] == max(set(classes) - {255}) + 1
    loss = keras.losses.SparseCategoricalCrossentropy(ignore_class=255)
    fitted(module, [keras.layers.Conv2D(module["NUM_CLASSES"], 1, activation="softmax")], loss)


@pytest.mark.parametrize("writer", [objects_data.coco, objects_data.yolo])
def test_boxes_are_corners_in_the_pixels_of_the_batch(tmp_path, writer):
    module = module_of(writer(tmp_path, objects_data.SCENE), resize_to=(16, 16))
    x, y = only_batch(module, "train")
    assert x.shape == (2, 16, 16, 3)
    assert y["boxes"].tolist() == [[[2, 0.5, 6, 2.5], [4, 4, 12, 12]], [[-1] * 4] * 2]
    assert [module["CLASS_NAMES"][number] for number in y["labels"][0]] == ["no", "été"]


@pytest.mark.parametrize(
    "record",
    [
        lambda n: {"audio": wav(voice(n, 200 + 300 * (n % 3))), "label": n % 2, "rate": 16000},
        lambda n: sequence_example({"label": n % 2}, {"frames": [[0.5 * n, 1.0]] * (2 + n % 5)}),
    ],
)
def test_clips_and_sequences_of_any_length(tmp_path, record):
    module = module_of(write(tmp_path / "a", map(record, range(12))))
    assert sum(len(y) for _, y in module["make_dataset"]()) == 12
    head = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(2, "softmax")]
    fitted(module, head, "sparse_categorical_crossentropy")


def test_a_table_needs_its_target_named_and_has_no_nan(tmp_path):
    rows = [{"id": 1, "trip/km": 2.0, "tip": 0.5}, {"id": 2, "seats": 4, "tip": 1.5}, {"id": 3, "trip/km": 4.0}]
    source = write(tmp_path / "a", rows)
    status, _, error = cli("code", source, "--train")
    assert status == 2
    assert "no label, mask, boxes or other target" in error
    x, y = only_batch(module_of(source, target="tip"))
    assert {name: own.tolist() for name, own in x.items()} == {"seats": [-1, 4], "trip_km": [2, 3]}
    assert y.tolist() == [0.5, 1.5]


def test_arrays_with_a_column_of_labels(tmp_path):
    images = np.stack([scene(seed, 16, 16, 0) for seed in range(4)])
    np.savez(
        tmp_path / "a.npz", x_train=images, y_train=np.uint8([[0], [2], [1], [0]]), x_test=images[:1], y_test=[[1]]
    )
    x, y = only_batch(module_of(tmp_path / "a.npz"), "train")
    np.testing.assert_allclose(x * 255, images, atol=1e-4)
    assert y.tolist() == [0, 2, 1, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf8_is_read(tmp_path):
    folder(tmp_path / "data", [os.fsdecode(name) for name in (b"caf\xe9/1.png", b"tea/\xe9.png", b"tea/2.png")], {})
    x, y = only_batch(module_of(tmp_path / "data"))
    assert (x.shape, y.tolist()) == ((3, 12, 16, 3), [0, 1, 1])
