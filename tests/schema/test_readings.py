"""The table, NumPy and the generated TensorFlow must agree, for every way of storing an array."""

import base64
import io
import itertools
import json
import zlib

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tfdebug
from tests.support import cli_json, write
from tests.tools.reshape.misread_images import photos
from tfdebug import TfdebugError
from tfdebug.codecs.registry import read_header
from tfdebug.lessons.scenes import encode, scene
from tfdebug.pipeline.program import Program
from tfdebug.schema.declaration import parse_reading, reading_text
from tfdebug.schema.readings.preview import decode_feature
from tfdebug.text import parse_shape
from tfdebug.tools.browse.filters import Filters, matching_rows


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def sizes(array):
    return dict(zip(("img/rows", "img/cols", "img/depth"), array.shape, strict=True))


WAYS = {
    "png": ("png", "uint8", lambda a: {"x": encode(a, "PNG")}),
    "bmp": ("bmp", "uint8", lambda a: {"x": encode(a, "BMP")}),
    "raw with sizes": ("raw", "uint8", lambda a: {"x": a.tobytes(), **sizes(a)}),
    "raw with a shape": ("raw", "float32", lambda a: {"x": a.tobytes(), "x_shape": list(a.shape)}),
    "tensor": ("serialized_tensor", "int32", lambda a: {"x": tf.io.serialize_tensor(a).numpy()}),
    "npy": ("npy", "float64", lambda a: {"x": npy(a)}),
    "fortran npy": ("npy", "int16", lambda a: {"x": npy(np.asfortranarray(a.astype(">i2")))}),
    "base64 png": ("base64", "uint8", lambda a: {"x": base64.b64encode(encode(a, "PNG"))}),
    "base64 raw": ("base64", "uint8", lambda a: {"x": base64.b64encode(a.tobytes()), **sizes(a)}),
    "floats with sizes": ("numbers", "float32", lambda a: {"x": a, **sizes(a)}),
}


@pytest.mark.parametrize("varying", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_every_stored_form_comes_back(tmp_path, way, varying):
    encoding, dtype, store = WAYS[way]
    arrays = [scene(n, 20 + n * varying, 32).astype(dtype) for n in range(3)]
    dataset = tfdebug.load(write(tmp_path / "a", map(store, arrays)))
    feature = dataset.feature("x")
    assert (feature.reading.encoding, feature.reading.dtype, feature.role_name) == (encoding, dtype, "image")
    assert feature.static_shape == (None if varying else 20, 32, 3)
    assert dataset.shapes("x").tolist() == [list(array.shape) for array in arrays]
    for array, record, element in zip(
        arrays, dataset.read(range(3)), Program.of(dataset, ["x"]).run(range(3)), strict=True
    ):
        np.testing.assert_array_equal(decode_feature(record, feature)[0], array)
        np.testing.assert_array_equal(element["x"], array)
    assert parse_reading(reading_text(feature.reading), feature, dataset.features) == feature.reading


def test_an_npy_keeps_its_layout_inside_base64(tmp_path):
    arrays = [np.asfortranarray(scene(n, 20, 32), ">i2") for n in range(3)]
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": base64.b64encode(npy(array))} for array in arrays]))
    np.testing.assert_array_equal([example["x"] for example in Program.of(dataset).run(range(3))], arrays)


def test_a_16_bit_png_keeps_its_depth(tmp_path):
    depth = np.arange(64, dtype=np.uint16).reshape(8, 8, 1) * 1000
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": tf.io.encode_png(depth).numpy()}]))
    np.testing.assert_array_equal(decode_feature(dataset.read([0])[0], dataset.feature("x"))[0], depth)
    np.testing.assert_array_equal(next(iter(Program.of(dataset).run([0])))["x"], depth)


@pytest.mark.parametrize("store", [npy, lambda array: tf.io.serialize_tensor(array).numpy()])
@pytest.mark.parametrize("odd", ["dtype", "cut"])
def test_a_tensor_of_another_type_or_cut_short_is_an_error(tmp_path, store, odd):
    values = [store(np.full(16, n, np.float64 if n == 7 and odd == "dtype" else np.float32)) for n in range(10)]
    values[7] = values[7][:-4] if odd == "cut" else values[7]
    report = tfdebug.scan(write(tmp_path / "a", [{"x": value} for value in values]), quick=True)
    assert [list(finding.rows) for finding in report.findings if finding.severity == "error"] == [[7]]


def test_show_decodes_every_image_of_a_list(tmp_path):
    low, high = encode(scene(0, 8, 9)), encode(scene(0, 12, 9))
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": [low, high]}, {"x": [low, b"junk", high]}]))
    assert tfdebug.show(dataset, 0).features[0].shape == (2, None, 9, 3)
    assert tfdebug.show(dataset, 1).features[0].error.startswith("value 1: Unknown image file format")


def test_names_do_not_decide(tmp_path):
    records = [
        {"jpeg": f"caption {n}", "text": encode(scene(n, 9, 9)), "sha": f"{n:064x}", "dna": "ACGT" * 100}
        for n in range(3)
    ]
    found = {
        name: feature.reading.encoding
        for name, feature in tfdebug.load(write(tmp_path / "a", records)).features.items()
    }
    assert found == {"jpeg": "text", "text": "jpeg", "sha": "text", "dna": "text"}


def test_tfds_compressed_tensors(tmp_path):
    array = np.arange(24, dtype=np.int16).reshape(4, 6)
    tensor = {"tensor": {"shape": {"dimensions": ["4", "6"]}, "dtype": "int16", "encoding": "zlib"}}
    (tmp_path / "features.json").write_text(json.dumps({"featuresDict": {"features": {"x": tensor}}}), "utf-8-sig")
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [{"x": zlib.compress(array.tobytes())}]))
    np.testing.assert_array_equal(next(iter(Program.of(dataset).run([0])))["x"], array)


def test_a_broken_sidecar_is_named_and_left_out(tmp_path):
    (tmp_path / "features.json").write_text("{")
    assert "features.json was left out" in tfdebug.load(write(tmp_path / "a.tfrecord", [{"x": 1}])).notices[0]


def test_the_user_overrides_a_reading(tmp_path):
    path = write(tmp_path / "a", [{"x": bytes(range(48))}])
    (feature,) = cli_json("scan", path, "--quick", "--read-as", "x=raw tf.uint16 (4, 6) big-endian")[1]["features"]
    assert (feature["dtype"], feature["static_shape"], feature["confidence"]) == ("uint16", [4, 6], "chosen")
    assert tfdebug.show(tfdebug.load(path, read_as={"x": "uint16 4x6 big_endian"}), 0).features[0].values[:2] == [
        1,
        515,
    ]


@pytest.mark.parametrize(
    "text", ["float33", "numbers", "raw -1,-1", "raw 0,4", "jpeg 4,4", "raw 2,2 from=nothing from=2", "raw '"]
)
def test_an_impossible_reading_is_refused(tmp_path, text):
    with pytest.raises(TfdebugError):
        tfdebug.load(write(tmp_path / "a", [{"x": bytes(48)}]), read_as={"x": text})


HEADED = [encode(scene(0, 9, 7), kind) for kind in ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF")]
HEADED += [npy(np.zeros((2, 3))), tf.io.serialize_tensor(np.zeros((2, 300))).numpy(), base64.b64encode(HEADED[0])]


@given(st.sampled_from(HEADED), st.integers(0, 200), st.binary(max_size=8), st.integers(0, 3000))
def test_a_mangled_header_never_raises(value, place, inserted, length):
    shape = read_header((value[:place] + inserted + value[place + len(inserted) :])[:length]).shape
    assert shape is None or all(isinstance(size, int) for size in shape)


@given(
    st.lists(st.none() | st.integers(0, 10**6), min_size=1, max_size=5),
    st.sampled_from(["{}", "[{}]", "({})", " ({},) "]),
    st.sampled_from([",", ", ", "x", " × ", " "]),
    st.sampled_from(["None", "-1"]),
)
def test_shapes_as_people_type_them(shape, brackets, separator, unknown):
    assert parse_shape(
        brackets.format(separator.join(unknown if size is None else str(size) for size in shape))
    ) == tuple(shape)


@pytest.mark.parametrize("text", ["", "2.5", "-2", "a,b", "3,,four"])
def test_what_is_not_a_shape(text):
    with pytest.raises(TfdebugError, match="is not a shape"):
        parse_shape(text)


@pytest.mark.parametrize(
    ("filters", "rows"),
    [
        (Filters(label="1", split="val"), [7, 10]),
        (Filters("image", shape="[9, None]"), [1, 3, 5, 7, 9, 11]),
        (Filters(where="score = 0.1"), [1]),
        (Filters(where="name = rock and roll 3"), [3]),
        (Filters(where="label != 0 and score >= 0.8"), [8, 10, 11]),
    ],
)
def test_filters(tmp_path, filters, rows):
    records = [
        {"image": encode(scene(n, 8 + n % 2, 8)), "label": n % 3, "score": n / 10, "name": f"rock and roll {n}"}
        for n in range(12)
    ]
    dataset = tfdebug.load([write(tmp_path / "train", records[:6]), write(tmp_path / "val", records[6:])])
    assert matching_rows(dataset, filters).tolist() == rows


@pytest.mark.parametrize(
    ("dtype", "highest"),
    [
        *itertools.product(["float32", "float64", "int32", "uint16", "complex64"], [255, 1000, 60_000]),
        ("float16", 1000),
    ],
)
@pytest.mark.parametrize("sizes", [{"shape": [85, 100, 1]}, {"height": 85, "width": 100, "depth": 1}])
def test_a_dtype_that_fits_the_declared_shape_comes_first(tmp_path, dtype, highest, sizes):
    arrays = [(pixels / 255 * highest).round().astype(dtype) for pixels in photos(3, 85, 100, 1)]
    arrays = [array + 1j * array[::-1] if dtype == "complex64" else array for array in arrays]
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": array.tobytes(), **sizes} for array in arrays]))
    reading = dataset.feature("x").reading
    assert (reading.dtype, reading.shape) == (dtype, (85, 100, 1))


@pytest.mark.parametrize("sizes", [{}, {"height": 85, "width": 100}, {"shape": [85, 100]}])
@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"), [("float32", 0, 1000), ("float32", -2000, 2000), ("float64", 0, 1e9)]
)
def test_whole_floats_are_not_pairs_of_narrower_ones(tmp_path, sizes, dtype, lowest, highest):
    arrays = [(lowest + pixels / 255 * (highest - lowest)).round().astype(dtype) for pixels in photos(3, 85, 100, 1)]
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": array.tobytes(), **sizes} for array in arrays]))
    reading = dataset.feature("x").reading
    assert (reading.dtype, reading.shape[:2]) == (dtype, (85, 100))


@pytest.mark.parametrize("shape", [(), (5,), (2, 3), (8, 8, 3), (2, 2, 2, 2), (1, 2, 1, 2, 1, 2, 1)])
@pytest.mark.parametrize(
    ("dtype", "field"),
    [("float32", "float_val"), ("float64", "double_val"), ("float16", "half_val"), ("bfloat16", "half_val"),
     ("complex64", "scomplex_val"), ("int32", "int_val")],
)  # fmt: skip
def test_a_tensor_proto_with_typed_values(tmp_path, shape, dtype, field):
    def stored(n):
        values = np.arange(n - 3, n - 3 + np.prod(shape)).astype(tf.as_dtype(dtype).as_numpy_dtype)
        if n == 2 and dtype != "int32":
            values[0] = np.nan
        values = values[:2] if n == 3 else values  # the last value fills the rest
        proto = tf.make_tensor_proto(0, dtype, shape)
        listed = values.view({"half_val": np.uint16, "scomplex_val": np.float32}.get(field, values.dtype))
        getattr(proto, field)[:] = listed.tolist()
        return proto.SerializeToString()

    dataset = tfdebug.load(write(tmp_path / "a", [{"x": stored(n)} for n in range(5)]))
    for n, record in enumerate(dataset.read(range(5))):
        (ours,), theirs = decode_feature(record, dataset.feature("x")), tf.io.parse_tensor(stored(n), dtype).numpy()
        assert (ours.shape, ours.tobytes()) == (theirs.shape, theirs.tobytes())
    errors = [
        (f.code, [at.record for at in f.locations]) for f in tfdebug.scan(dataset).findings if f.severity == "error"
    ]
    assert errors == ([] if dtype == "int32" else [("non_finite", [2])])


@pytest.mark.parametrize(
    "wave", [np.sin, lambda turn: np.sin(turn) + np.sin(3 * turn + 1) / 2, lambda turn: np.exp(9 * np.cos(turn) - 9)]
)
@pytest.mark.parametrize("envelope", [np.ones_like, lambda time: np.exp(-3 * time), lambda time: 2 + np.sin(9 * time)])
def test_a_periodic_signal_is_no_image(tmp_path, wave, envelope):
    random, steps = np.random.default_rng(0), np.arange(4096)
    signals = [wave(2 * np.pi * (steps / 64 + random.random())) * envelope(steps / 4096) for _ in range(6)]
    signals = [(signal + random.normal(0, 0.02, 4096)).astype(np.float32) for signal in signals]
    dataset = tfdebug.load(write(tmp_path / "a", [{"raw": signal.tobytes(), "list": signal} for signal in signals]))
    assert [(feature.reading.shape, feature.role_name) for feature in dataset.features.values()] == [((4096,), "")] * 2


def test_a_tone_whose_harmonics_change_is_no_image(tmp_path):
    time = np.arange(4096) / 4096
    turn = 2 * np.pi * 64 * time
    tones = [
        np.sin(turn + n) + np.sin(2 * turn) * np.exp(-3 * time) + np.sin(3 * turn + n) * np.sin(7 * time)
        for n in range(12)
    ]
    dataset = tfdebug.load(write(tmp_path / "a", [{"x": tone.astype(np.float32).tobytes()} for tone in tones]))
    assert dataset.feature("x").reading.shape == (4096,)


@pytest.mark.parametrize(("dtype", "level", "swing"), [("float32", 3, 1), ("uint8", 128, 30), ("int16", 900, 2000)])
@pytest.mark.parametrize("drift", [0, 1])
def test_a_tone_off_zero_is_a_guess_and_no_image(tmp_path, dtype, level, swing, drift):
    time = np.arange(4096) / 4096
    turn = 2 * np.pi * 64 * time
    tones = [
        np.sin(turn + n)
        + np.sin(2 * turn + 2 * n) * np.exp(-3 * time)
        + np.sin(3 * turn + 5 * n) * np.sin(7 * time)
        + drift * np.sin(5 * time + n)
        for n in range(12)
    ]
    arrays = [(level + swing * tone).astype(dtype) for tone in tones]
    dataset = tfdebug.load(write(tmp_path / "a", [{"raw": array.tobytes(), "list": array} for array in arrays]))
    raw = dataset.feature("raw")
    assert (raw.reading.dtype, raw.confidence) == (dtype, "guess") and "may be a signal" in raw.evidence
    assert all(feature.reading.shape == (4096,) and not feature.role for feature in dataset.features.values())
