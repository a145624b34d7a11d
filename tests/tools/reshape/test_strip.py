"""The strip of the Reshape page. TensorFlow says how many values there are, and which."""

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.tools.reshape.misread_images import photos, store
from tfdebug.lessons.scenes import encode
from tfdebug.render.html import fragment
from tfdebug.tools.reshape import view
from tfdebug.tools.reshape.diagnosis import diagnose, make_request

GREY = photos(1, 48, 64, 1)[0]
MILLION = np.arange(250_001, dtype=np.float32).tobytes()


def strip_of(tmp_path, values, *asked):
    (strip,) = view.strip(diagnose(make_request(tfdebug.load(store(tmp_path / "a", values)), "x", *asked)))
    assert 'class="strip"' in fragment([strip])
    return strip


def pieces(row):
    return [(piece.look, piece.length) for piece in row if piece.look != "nothing"]


@pytest.mark.parametrize(
    ("value", "dtype", "shape", "bar"),
    [
        ((GREY / 255).tobytes(), "float32", [48, 64], [("fits", 12_288), ("extra", 12_288)]),
        (MILLION, "float32", [500, 500], [("fits", 1_000_000), ("extra", 4)]),
        (MILLION[:-8], "float32", [500, 500], [("fits", 999_996), ("missing", 4)]),
        (MILLION, "float32", [-1, 500], [("fits", 1_000_000), ("extra", 4)]),
        (GREY.tobytes(), "uint8", [48, 64], [("fits", 3072)]),
        (MILLION[:32], "complex128", [], [("fits", 16), ("extra", 16)]),
    ],
    ids=range(6),
)
def test_the_surplus_or_shortfall_is_in_the_bar_and_under_a_lens(tmp_path, value, dtype, shape, bar):
    strip = strip_of(tmp_path, [value], dtype, shape)
    *_, label = strip.bars
    assert pieces(strip.bars[label]) == bar
    lens = strip.lenses[-1]
    assert [look for look, _ in pieces(lens.rows[label])] == [look for look, _ in bar]
    under = value[lens.start : lens.stop]
    assert "".join(piece.text for piece in lens.rows["bytes"]) == under.hex()
    real = tf.io.decode_raw(under, dtype).numpy()
    assert [complex(piece.text) for piece in lens.rows[f"as {dtype}"]] == pytest.approx(real, rel=1e-3)


def test_a_near_miss_is_not_called_another_size(tmp_path):
    dataset = tfdebug.load(store(tmp_path / "a", [b"\7" + GREY.tobytes()]))
    why = diagnose(make_request(dataset, "x", "uint8", [48, 64])).why
    assert "surplus of 1 value may be a header" in why and "resize" not in why


def test_one_run_of_a_fix_serves_every_shape_that_it_mends(tmp_path):
    dataset = tfdebug.load(store(tmp_path / "a", [GREY] * 2))
    one, same, other = (tfdebug.reshape(dataset, "x", "uint8", shape) for shape in ([50, 50], [60, 60], [50, 50, 1]))
    assert one.remedy is same.remedy and "[48, 64])" in one.fix and "[48, 64, 1])" in other.fix


def test_bytes_that_make_no_whole_value_are_left_over(tmp_path):
    strip = strip_of(tmp_path, [MILLION[:4003]], "float32", [10, 10])
    assert pieces(strip.bars["as float32"]) == [("values", 4000), ("extra", 3)]
    assert pieces(strip.lenses[-1].rows["as float32"])[-1] == ("extra", 3)


def test_the_same_bytes_are_also_shown_as_what_they_are(tmp_path):
    doubles = strip_of(tmp_path, [GREY.astype(np.float64)], "float32", [48, 64])
    assert [float(piece.text) for piece in doubles.lenses[0].rows["as float64"]] == GREY.ravel()[:2].tolist()
    jpeg = strip_of(tmp_path / "jpeg", [encode(photos(1, 48, 64)[0])], "uint8", [48, 64, 3])
    assert "of JPEG, which decode to [48, 64, 3]" in jpeg.bars["stored"][0].text
    assert "JFIF" in "".join(piece.text for piece in jpeg.lenses[0].rows["as text"])


def test_a_short_last_batch_and_an_empty_value_are_shortfalls(tmp_path):
    batch = strip_of(tmp_path, [GREY] * 3, "uint8", [48, 64], 2)
    empty = strip_of(tmp_path / "empty", [GREY, b""], "uint8", [48, 64])
    assert [(strip.count, strip.wanted) for strip in (batch, empty)] == [(3072, 6144), (0, 3072)]


@pytest.mark.parametrize("choice", [0, 1])
def test_the_evidence_stays_after_a_reading_is_adopted(tmp_path, choice):
    dataset = tfdebug.load(store(tmp_path / "a", [image / 255 for image in photos(3, 48, 64, 1)]))
    before = diagnose(make_request(dataset, "x", "float32", [48, 64]))
    after = diagnose(make_request(dataset.declare("x", before.candidates[choice].read_as), "x", "float32", [48, 64]))
    assert "smooth" in after.why and (after.message, after.candidates) == (before.message, before.candidates)
