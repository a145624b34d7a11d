import functools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

import tfdebug
from tests.support import cli, cli_json, write
from tfdebug import crops
from tfdebug.errors import LimitError
from tfdebug.tools.patches.views.drawings import PatchDrawings
from tfdebug.tools.patches.views.one_image import naive_centre

SHAPES = [(1, 1), (2, 23), (31, 5), (17, 17), (12, 30), (25, 38), (9, 8)]
RANDOM = np.random.default_rng(0)


def numbered(height, width):
    """Each pixel holds its own number, from 1, so that patches show which pixels they took and which are padding."""
    return np.arange(1, height * width + 1, dtype=np.int32).reshape(height, width, 1)


def stored(array):
    return tf.io.serialize_tensor(array).numpy()


def made_by(code, *split):
    names = {}
    exec(code, names)
    return names["make_dataset"](*split)


def fractions(count):
    corners = np.sort(RANDOM.random((count, 2, 2)), axis=1).reshape(-1, 4)
    return dict(zip(("ymin", "xmin", "ymax", "xmax"), corners.T, strict=True))


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    records = [{"image": stored(numbered(*shape)), "label": n % 2} for n, shape in enumerate(SHAPES)]
    return tfdebug.load(write(tmp_path_factory.mktemp("images") / "a.tfrecord", records))


@pytest.fixture(scope="module")
def annotated(tmp_path_factory):
    records = [
        {"image": stored(numbered(*shape)), "mask": stored(numbered(*shape)), "label": n % 2, **fractions(n + 2)}
        for n, shape in enumerate(SHAPES[2:])
    ]
    return tfdebug.load(write(tmp_path_factory.mktemp("annotated") / "a.tfrecord", records))


def check_against(report, real):
    """`real` has the patches of each of SHAPES."""
    covered = sum(np.count_nonzero(np.unique(patches)) for patches in real)
    values, zeros = sum(patches.size for patches in real), sum((patches == 0).sum() for patches in real)
    assert report.patches == sum(map(len, real))
    assert report.locations.rows.tolist() == [row for row, patches in enumerate(real) if not len(patches)]
    assert report.uncovered_fraction == pytest.approx(1 - covered / sum(h * w for h, w in SHAPES))
    assert report.padding_fraction == pytest.approx(zeros / max(values, 1))
    assert report.output_bytes == 4 * values


def pairs(most):
    return st.tuples(st.integers(1, most), st.integers(1, most))


@settings(max_examples=120)
@given(pairs(12), pairs(13), pairs(4), st.sampled_from(["VALID", "SAME"]))
@example((40, 40), (1, 1), (1, 1), "VALID")
def test_sliding_predictions_equal_extract_patches(images, size, stride, rate, padding):
    def extract(image):
        try:
            grid = tf.image.extract_patches(image[None], [1, *size, 1], [1, *stride, 1], [1, *rate, 1], padding)
        except tf.errors.InvalidArgumentError:  # far smaller than the patch
            grid = []
        return np.reshape(grid, (-1, *size, 1))

    real = [extract(numbered(*shape)) for shape in SHAPES]
    check_against(tfdebug.patches(images, "image", size, stride, rate, padding), real)
    for function in (crops.extract_patches, crops.sliding_patches):
        for row in (0, 5):
            np.testing.assert_array_equal(function(numbered(*SHAPES[row]), size, stride, rate, padding), real[row])


sides = st.integers(1, 26) | st.sampled_from([0.1, 0.29, 0.5, 0.75, 1.0])
EAGER = {
    "sliding": crops.sliding_patches,
    "five-crop": crops.five_crop,
    "ten-crop": crops.ten_crop,
    "central": crops.central_crop,
    "random": crops.random_crop,
    "crop-or-pad": crops.crop_or_pad,
}


@settings(max_examples=60)
@given(st.sampled_from(list(EAGER)), st.tuples(sides, sides))
def test_crop_predictions_equal_the_graph_functions(images, mode, size):
    def crop(image):
        try:
            patches = EAGER[mode](tf.constant(image), size).numpy()
        except (ValueError, tf.errors.InvalidArgumentError):  # too small
            return np.zeros(0)
        return patches if patches.ndim == 4 else patches[None]

    real, report = [crop(numbered(*shape)) for shape in SHAPES], tfdebug.patches(images, size=size, mode=mode)
    check_against(report, real)
    if mode in ("central", "crop-or-pad") and len(real[4]):
        image = numbered(*SHAPES[4])
        np.testing.assert_array_equal(crops.cut(image, crops.central_window(image, size, pad=True)), real[4])


@pytest.mark.parametrize(
    "options",
    [
        {"size": (8, 6), "stride": (5, 9), "padding": "SAME"},
        {"size": 0.4},
        {"mode": "tiles"},
        {"mode": "ten-crop", "size": 0.3},
        {"mode": "central", "size": 10},
        {"mode": "crop-or-pad", "size": 14},
    ],
)
def test_the_code_gives_the_predicted_patches_with_their_labels_masks_and_boxes(annotated, options):
    report = tfdebug.patches(annotated, "image", **options)
    assert "tfdebug" not in report.code.replace(str(annotated.source.root), "") and "py_function" not in report.code
    elements = list(made_by(report.code).as_numpy_iterator())
    assert len(elements) == report.patches
    share = next(share["after"] for share in report.classes if share["name"] == "1")
    assert np.mean([element["label"] for element in elements]) == pytest.approx(share)
    whole = seen = 0
    for row, (height, width) in enumerate(SHAPES[2:]):
        own = [elements.pop(0) for _ in report.image(row).windows]
        assert all(np.array_equal(element["image"], element["mask"]) for element in own)
        edges = annotated.boxes.of(annotated.read([row])[0]) * (height, width, height, width)
        for index, (top, left, bottom, right) in enumerate(np.ceil(edges - 0.5).astype(int)):
            pixels = numbered(height, width)[top:bottom, left:right]
            held = [np.isin(element["image"], pixels).sum() for element in own]
            assert held == [np.prod(np.diff(element["boxes"][index].reshape(2, 2), axis=0)) for element in own]
            whole, seen = whole + (0 < pixels.size in held), seen + any(held)
    assert (report.boxes.whole, report.boxes.cut, report.boxes.lost) == (whole, seen - whole, 20 - seen)


def test_box_crops_cover_the_union_of_the_boxes(annotated):
    report, covered = tfdebug.patches(annotated, "image", size=(4, 6), mode="boxes"), 0
    assert [element["image"].shape for element in made_by(report.code)] == [(4, 6, 1)] * report.patches
    for row, shape in enumerate(SHAPES[2:]):
        painted = np.zeros(shape, bool)
        for top, left, bottom, right in report.image(row).windows:
            painted[top:bottom, left:right] = True
        covered += painted.sum()
    assert report.uncovered_fraction == pytest.approx(1 - covered / sum(h * w for h, w in SHAPES[2:]))


def test_resized_tiles_and_random_crops_run(annotated):
    for options, shape in (({"mode": "tiles", "size": 7}, (7, 7, 1)), ({"mode": "random", "size": 9}, (9, 9, 1))):
        report = tfdebug.patches(annotated, "image", **options)
        assert [element["mask"].shape for element in made_by(report.code)] == [shape] * report.patches


def test_odd_sizes_with_no_static_shape():
    def shape_from(function, height, width):
        source = tf.data.Dataset.from_generator(
            lambda: [numbered(height, width)], output_signature=tf.TensorSpec(None, tf.int32)
        )
        return next(iter(source.map(function))).shape

    halves = functools.partial(crops.sliding_patches, size=(0.5, 0.5), padding="SAME")
    assert shape_from(halves, 255, 383) == (9, 127, 191, 1)
    assert shape_from(crops.five_crop, 250, 250) == (5, 125, 125, 1)
    assert shape_from(crops.square_tiles, 40, 130) == (3, 40, 40, 1)
    for length in (250, 251, 252, 253):
        assert tf.image.central_crop(numbered(length, 9), 0.5).shape[0] == naive_centre(length, 0.5)


def test_each_of_a_records_images_is_cut(tmp_path):
    def png(*shape):
        return tf.io.encode_png(np.zeros((*shape, 3), np.uint8)).numpy()

    records = [{"frames": [png(8, 8), png(8, 20)], "label": 0}, {"frames": [png(3, 3)], "label": 1}]
    report = tfdebug.patches(write(tmp_path / "a.tfrecord", records), "frames", 4)
    assert (report.images, report.records_without_patches) == (3, 1)
    assert report.patches == len(list(made_by(report.code))) == 14


def test_the_image_is_put_back_together_and_a_click_finds_its_patch(tmp_path):
    pixels = RANDOM.integers(256, size=(1, 30, 40, 3), dtype=np.uint8)
    np.save(tmp_path / "a.npy", pixels)
    image = tfdebug.patches(tmp_path / "a.npy", size=12).image()
    drawings = PatchDrawings(image)
    rebuilt = drawings.reassembled()[np.ix_(*(np.unique(lines, return_index=True)[1] for lines in drawings.lines))]
    np.testing.assert_array_equal(rebuilt[:24, :36, :3], pixels[0, :24, :36])
    assert not rebuilt[24:].any() and not rebuilt[:, 36:].any()
    assert image.patch_at(*drawings.point(0.5, 0.7)) == 5


@pytest.mark.parametrize(
    "options", [{"size": 1}, {"size": 9, "rate": 10**9, "padding": "SAME"}, {"mode": "tiles", "size": 10**6}]
)
def test_past_the_limits_the_numbers_come_and_the_drawing_is_refused(tmp_path, options):
    np.save(tmp_path / "big.npy", np.zeros((2, 270, 270, 3), np.uint8))
    report = tfdebug.patches(tmp_path / "big.npy", **options)
    assert report.patches in (2 * 270 * 270, 2 * 30 * 30, 2) and 0 <= report.uncovered_fraction < 1
    with pytest.raises(LimitError, match=r"big\.npy.*The limit is"):
        _ = report.image().real


def test_the_default_size_suits_small_images_and_no_records_is_a_message(tmp_path):
    np.save(tmp_path / "digits.npy", np.zeros((3, 28, 28), np.uint8))
    assert tfdebug.patches(tmp_path / "digits.npy").patches == 3 * 9
    np.save(tmp_path / "none.npy", np.zeros((0, 28, 28, 3), np.uint8))
    for command in ("patches", "batch"):
        status, _, error = cli(command, tmp_path / "none.npy")
        assert status == 2 and "none.npy" in error and "Traceback" not in error


def test_the_command(tmp_path):
    jpeg = tf.io.encode_jpeg(np.zeros((20, 50, 3), np.uint8)).numpy()
    path = write(tmp_path / "a.tfrecord", [{"image": jpeg, "label": 1}] * 3)
    status, out = cli_json("patches", path, "--feature", "image", "--mode", "tiles")
    assert (status, out["patches"], out["records_without_patches"]) == (0, 6, 0)
    assert out["uncovered_fraction"] == pytest.approx(0.2)
    for wrong in (["--size", "0"], ["--size", "1,2,3"], ["--feature", "label"], ["--mode", "boxes"], ["--rate", "0.5"]):
        status, _, error = cli("patches", path, *wrong)
        assert status == 2 and "Traceback" not in error
    write(path, [{"image": jpeg}, {"image": jpeg}, {"other": 1}])
    status, out, _ = cli("patches", path, "--size", "10x10")
    assert status == 1 and "20 patches" in out and "1 record cannot be decoded" in out
