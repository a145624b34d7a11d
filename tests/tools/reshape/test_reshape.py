"""Reshape diagnosis. TensorFlow says which records fail, and the stored arrays say what the fix must give."""

import base64
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdebug
from tests.support import cli, cli_json, write
from tests.tools.reshape.misread_images import DTYPES, WRAPPERS, convert, diagnose_misread, mask, photo, photos, store
from tfdebug.codecs.dtypes import numpy_dtype
from tfdebug.tools.reshape.diagnosis import diagnose, make_request
from tfdebug.tools.reshape.view import strip


def fixed(diagnosis):
    names = {}
    exec(diagnosis.code, names)
    return [element["x"].numpy() for element in names["make_dataset"]()]


def test_the_true_reading_comes_first(tmp_path):
    outcomes = {seed: diagnose_misread(seed, tmp_path) for seed in range(300)}
    wrong = {seed: is_sure for seed, (is_right, is_sure) in outcomes.items() if not is_right}
    assert len(wrong) <= 0.05 * len(outcomes), wrong
    assert not any(wrong.values()), wrong


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    values = [bytes(range(size)) for size in (0, 1, 2, 6, 8, 12, 24, 48, 96, 25)]
    return values, tfdebug.load(store(tmp_path_factory.mktemp("uneven") / "a", values))


@settings(max_examples=60)
@given(st.sampled_from(DTYPES), st.lists(st.integers(1, 6), max_size=3), st.booleans())
def test_the_records_that_fail_are_those_that_tensorflow_refuses(uneven, dtype, sizes, is_open):
    values, dataset = uneven
    shape, refused = [*[-1] * is_open, *sizes], []
    for number, value in enumerate(values):
        try:
            tf.reshape(tf.io.decode_raw(value, dtype), shape)
        except tf.errors.InvalidArgumentError:
            refused.append(number)
    found = diagnose(make_request(dataset, "x", dtype, shape))
    assert [location.record for location in found.locations] == refused
    assert (found.fits, found.fails) == (len(values) - len(refused), len(refused))
    assert repr(found)


@pytest.mark.parametrize(
    ("stored", "arrange", "asked", "cause"),
    [
        ("float64", np.ndarray.tobytes, ("float32", "40,56,3"), "dtype"),
        ("float32", np.ndarray.tobytes, ("uint8", "40,56,12"), "dtype"),
        ("float32", np.ndarray.tobytes, ("int32", "40,56,3"), "dtype"),
        ("float32", lambda array: array.byteswap().tobytes(), ("float32", "40,56,3"), "dtype"),
        ("uint8", np.ndarray.tobytes, ("uint8", "56,40,3"), "layout"),
        ("uint8", lambda array: array.transpose(2, 0, 1).tobytes(), ("uint8", "40,56,3"), "layout"),
        ("uint8", np.ndarray.tobytes, ("uint8", "-1,40,56,1"), "channels"),
        ("uint8", np.ndarray.tobytes, ("uint8", "80,28,3"), "wrong_size"),
        ("uint8", WRAPPERS["png"], ("uint8", "40,56,3"), "encoded_image"),
        ("uint8", WRAPPERS["base64"], ("uint8", "40,56,3"), "base64"),
        ("uint16", WRAPPERS["npy"], ("uint16", "40,56,3"), "npy_header"),
        ("int32", WRAPPERS["serialized_tensor"], ("int32", "40,56,3"), "serialized_tensor"),
        ("uint32", np.ndarray.tobytes, ("uint32", "40,56,3"), "none"),
        ("float32", np.ndarray.tobytes, ("float32", "-1,56,3"), "none"),
    ],
)
def test_the_fix_gives_back_what_was_stored(tmp_path, stored, arrange, asked, cause):
    arrays = [convert(image, stored) for image in photos(4, 40, 56)]
    found = tfdebug.reshape(store(tmp_path / "a", map(arrange, arrays)), "x", *asked)
    assert (found.cause, found.confident, found.verified, found.ok) == (cause, True, 4, cause == "none")
    np.testing.assert_array_equal(fixed(found), arrays)
    assert found._repr_html_().count("<img") >= 2


@pytest.mark.parametrize("shape", ["-1", "6720", "-1,3", "1,40,56,3", "40,56,3,1"])
def test_flattening_is_no_fault(tmp_path, shape):
    assert tfdebug.reshape(store(tmp_path / "a", photos(4, 40, 56)), "x", "uint8", shape).cause == "none"


@pytest.mark.parametrize("dtype", ["bool", "int8", "complex64"])
def test_a_type_that_the_bytes_cannot_rule_out_is_accepted(tmp_path, dtype):
    arrays = [(mask(seed, 40, 56) > 0).astype(numpy_dtype(dtype)) for seed in range(4)]
    assert tfdebug.reshape(store(tmp_path / "a", arrays), "x", dtype, "40,56").cause == "none"


@pytest.mark.parametrize("with_sizes", [False, True])
def test_varying_sizes_are_recovered_and_resized(tmp_path, with_sizes):
    sizes = [(48, 64), (60, 80), (48, 64), (90, 70), (33, 47)]
    arrays = [photo(seed, *size) for seed, size in enumerate(sizes)]
    others = dict(zip(("height", "width"), zip(*sizes, strict=True), strict=True)) if with_sizes else {}
    found = tfdebug.reshape(store(tmp_path / "a", arrays, **others), "x", "uint8", "48,64,3")
    assert (found.cause, found.fails, found.reading.shape) == ("varying_sizes", 3, (None, None, 3))
    assert bool(found.writer_fix) != with_sizes
    np.testing.assert_allclose(fixed(found), [tf.image.resize(array, [48, 64]) for array in arrays])


@pytest.mark.parametrize("features", [{}, {"height": [48, 64, 48], "width": [64, 48, 64]}])
def test_a_portrait_among_landscapes_fits_and_is_wrong(tmp_path, features):
    sizes = [(48, 64), (64, 48), (48, 64)]
    arrays = [photo(seed, *size) for seed, size in enumerate(sizes)]
    found = tfdebug.reshape(store(tmp_path / "a", arrays, **features), "x", "uint8", "48,64,3")
    np.testing.assert_allclose(fixed(found), [tf.image.resize(array, [48, 64]) for array in arrays])
    assert (found.cause, found.fails, [at.record for at in found.locations]) == ("varying_sizes", 0, [1])


@pytest.mark.parametrize(
    ("odd", "cause", "verified"),
    [
        (photo(9, 40, 56, 4), "channels", 10),
        (photo(9, 40, 56, 1), "channels", 10),
        (photo(9, 40, 56) / 255, "dtype", 9),
        (WRAPPERS["jpeg"](photo(9, 40, 56)), "encoded_image", 9),
        (photo(9, 40, 56).tobytes()[:-101], "varying_sizes", 9),
        (b"", "empty", 9),
        (None, "missing_feature", 9),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_odd_record(tmp_path, odd, cause, verified):
    found = tfdebug.reshape(store(tmp_path / "a", [*photos(9, 40, 56), odd]), "x", "uint8", "40,56,3")
    assert (found.cause, [at.record for at in found.locations], found.verified) == (cause, [9], verified)
    assert [array.shape for array in fixed(found)] == [(40, 56, 3)] * verified
    assert found._repr_html_()


@pytest.mark.parametrize(
    ("shape", "batch", "cause", "fails"),
    [
        ("32,32,32,3", 32, "partial_batch", 21),
        ("32,32,3", 32, "partial_batch", 21),
        ("32,3072", 32, "partial_batch", 21),
        ("-1,32,32,3", 32, "none", 0),
        ("17,32,32,3", 17, "none", 0),
        ("32,64,64,3", 32, "wrong_size", 85),
    ],
)
def test_batches(tmp_path, shape, batch, cause, fails):
    found = tfdebug.reshape(store(tmp_path / "a", photos(85, 32, 32)), "x", "uint8", shape, batch)
    assert (found.cause, found.fails, found.verified) == (cause, fails, 85)


def test_noise_is_left_undecided(tmp_path):
    path = store(tmp_path / "a", list(np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)))
    found = tfdebug.reshape(path, "x", "uint8", "64,64")
    assert not found.confident
    assert "cannot decide" in found.message
    assert len(found.candidates) > 1
    fitting = tfdebug.reshape(path, "x", "uint16", "96,64")
    assert (fitting.cause, fitting.confident) == ("none", False)


def test_an_embedding_gives_away_its_dtype_but_no_shape(tmp_path):
    path = store(tmp_path / "a", list(np.random.default_rng(0).normal(size=(4, 512))))
    found = tfdebug.reshape(path, "x", "float32", "512")
    assert (found.cause, found.confident, found.reading.dtype, found.reading.shape) == (
        "dtype",
        True,
        "float64",
        (512,),
    )


def test_lists_of_numbers_and_decoded_images(tmp_path):
    numbers = write(tmp_path / "a", [{"x": image / 255} for image in photos(4, 40, 56)])
    files = store(tmp_path / "b", map(WRAPPERS["png"], photos(4, 40, 56)))
    for path in (numbers, files):
        causes = [tfdebug.reshape(path, "x", None, shape).cause for shape in ("40,56,3", "56,40,3", "40,56", "8,8,3")]
        assert causes == ["none", "layout", "channels", "wrong_size"]


def test_a_chosen_reading_is_no_evidence(tmp_path):
    dataset = tfdebug.load(store(tmp_path / "a", photos(4, 40, 56)), read_as={"x": "raw uint8 56,40,3"})
    assert tfdebug.reshape(dataset).cause == "layout"


def test_the_command(tmp_path):
    path = store(tmp_path / "a", [image / 255 for image in photos(3, 40, 56, 1)])
    status, answer = cli_json("reshape", path, "--feature", "x", "--dtype", "float32", "--shape", "40,56")
    assert (status, answer["fits"], answer["fails"], answer["cause"], answer["verified"]) == (1, 0, 3, "dtype", 3)
    assert [answer["reading"][key] for key in ("encoding", "dtype", "shape")] == ["raw", "float64", [40, 56]]
    assert "tf.float64" in answer["code"]
    assert cli("reshape", path, "--dtype", "float64", "--shape", "40x56")[0] == 0
    for option, value in [("shape", "-1,-1"), ("shape", "0,3"), ("shape", "big"), ("dtype", "f9"), ("batch", 0)]:
        status, _, error = cli("reshape", path, f"--{option}={value}")
        assert status == 2
        assert error.startswith("tfdebug: ")


def with_two(usual, odd):
    return [(odd if n in (2, 5) else usual)(image).tobytes() for n, image in enumerate(photos(8, 48, 64))]


@pytest.mark.parametrize(("usual", "odd"), [("float32", "float64"), ("uint8", "float32"), ("float32", "uint8")])
def test_a_few_records_of_a_wider_or_narrower_type(tmp_path, usual, odd):
    dataset = tfdebug.load(store(tmp_path / "a", with_two(lambda p: p.astype(usual), lambda p: p.astype(odd))))
    assert (dataset.feature("x").reading.dtype, dataset.feature("x").reading.shape) == (usual, (48, 64, 3))
    for shape in ("-1,64,3", "48,64,3"):
        found = tfdebug.reshape(dataset, "x", usual, shape)
        assert (found.cause, found.reading.dtype, [at.record for at in found.locations]) == ("dtype", odd, [2, 5])
    np.testing.assert_array_equal(fixed(found), np.delete(photos(8, 48, 64), [2, 5], axis=0))


@pytest.mark.parametrize(
    ("dtype", "odd", "cause", "reading"),
    [
        ("float32", lambda p: p.astype(np.int32), "dtype", ("int32", (48, 64, 3))),
        ("int64", lambda p: p / 255, "dtype", ("float64", (48, 64, 3))),
        ("uint8", lambda p: p.transpose(2, 0, 1), "layout", ("uint8", (3, 48, 64))),
    ],
)
def test_a_few_records_of_the_same_length_written_another_way(tmp_path, dtype, odd, cause, reading):
    found = tfdebug.reshape(store(tmp_path / "a", with_two(lambda p: p.astype(dtype), odd)), "x", dtype, "48,64,3")
    assert (found.cause, (found.reading.dtype, found.reading.shape)) == (cause, reading)
    assert ([at.record for at in found.locations], found.fails, found.code) == ([2, 5], 0, "")
    assert found.writer_fix in repr(found)


def test_a_list_that_fits_in_another_type_stays_a_list(tmp_path):
    waves = [np.sin(np.arange(16000) * 0.05 * n) * 0.4 for n in range(1, 9)]
    found = tfdebug.reshape(store(tmp_path / "a", [wave.tobytes() for wave in waves]), "x", "float32", "16000")
    assert (found.cause, found.message.count("float64")) == ("dtype", 1)
    np.testing.assert_array_equal(fixed(found), waves)


@pytest.mark.parametrize("wrap", [np.ndarray.tobytes, WRAPPERS["png"]])
def test_base64_with_line_breaks(tmp_path, wrap):
    images = photos(4, 40, 56)
    path = store(tmp_path / "a", [base64.encodebytes(wrap(image)) for image in images])
    found = tfdebug.reshape(path, "x", "uint8", "40,56,3")
    assert (found.cause, found.message.count("base64 text")) == ("base64", 1)
    np.testing.assert_array_equal(fixed(found), images)
    read = fixed(SimpleNamespace(code=tfdebug.code(path)))
    np.testing.assert_array_equal(np.ravel(read), np.ravel(images))


@pytest.mark.parametrize("name", ["tfx-taxi", "tfx-taxi-seq", "tfx-squad", "torchdata"])
def test_no_default_accuses_sound_data(shared, name):
    dataset = tfdebug.load(shared / "data" / "tfrecords" / name)
    default = diagnose(make_request(dataset))
    assert default.confident and "Nothing is wrong" in default.message
    for feature in (feature.name for feature in dataset.features.values() if feature.stored_bytes):
        found = diagnose(make_request(dataset, feature))
        assert found.ok and "multiple of 1." not in found.message, found.message


def test_optional_values_fail_only_a_shape_that_needs_them(tmp_path):
    path = write(tmp_path / "a", [{"note": "ab", "pair": [1, 2], "id": 1}, {"id": 2}, {"note": "cd", "id": 3}])
    for name in ("note", "pair"):
        found = tfdebug.reshape(path, name)
        assert (found.cause, found.verified) == ("none", 3)
        assert tfdebug.reshape(path, name, shape=[2]).cause == "missing_feature"


def test_an_absent_image_is_a_fault_by_default(tmp_path):
    path = write(tmp_path / "a", [*({"x": image.tobytes(), "id": 1} for image in photos(4, 32, 32)), {"id": 1}])
    found = diagnose(make_request(tfdebug.load(path)))
    assert (found.feature, found.cause, found.fails) == ("x", "missing_feature", 1)


@pytest.mark.parametrize(
    ("wrap", "dtype", "fitting", "failing"),
    [
        (WRAPPERS["png"], None, "it holds 3,072 to 4,608 values", "in 2 records, it holds 3,072 values"),
        (np.ndarray.tobytes, "uint8", "3,072 to 4,608 bytes read as uint8 are 3,072 to 4,608", "in 2 records, 3,072 "),
    ],
)
def test_one_size_does_not_stand_for_several(tmp_path, wrap, dtype, fitting, failing):
    images = [*photos(2, 32, 32), photo(2, 32, 48)]
    dataset = tfdebug.load(store(tmp_path / "a", [wrap(image) for image in images]))
    found = diagnose(make_request(dataset, "x", dtype, [-1, 3]))
    assert found.message.startswith(f"x: {fitting}")
    assert "3,072 to 4,608" in strip(found)[0].caption
    assert diagnose(make_request(dataset, "x", dtype, [7, 9])).message.startswith(f"x: {failing}")
    assert "record" not in diagnose(make_request(dataset, "x", dtype, [32, 32, 3])).message.partition(", but")[0]
