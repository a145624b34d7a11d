"""The photo checks run on photos, however they are stored, and the verdict names what else there is."""

import io

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageDraw

import tfdebug
from tests.photos import encoded, found, photos
from tests.support import write
from tfdebug.errors import TfdebugError

PHOTO_CODES = {"dark", "light", "blurry", "low_information", "grayscale"}


def colour():
    return np.array([np.asarray(photo.resize((64, 64))) for photo in photos()])


def grey():
    return colour().mean(axis=3)


def npy(array):
    np.save(file := io.BytesIO(), np.float32(array))
    return file.getvalue()


def png(array, dtype=np.uint8):
    return encoded(Image.fromarray(array.astype(dtype)), "PNG")


def tiles(image, side):
    starts = [range(0, size - side + 1, side) for size in image.shape]
    return [image[y : y + side, x : x + side] for y in starts[0] for x in starts[1]]


def scan_patches():
    return tiles(np.pad(skimage.data.shepp_logan_phantom(), 80)[::2, ::2] * 255, 32)


def depths():
    return tiles(np.nan_to_num(skimage.data.stereo_motorcycle()[2], posinf=0) / 60, 160)


def page(n):
    ImageDraw.Draw(sheet := Image.new("L", (200, 60), 250)).text((5, 9), f"line {n * 7919} of it", 0, font_size=20)
    return encoded(sheet, "PNG")


def stroke(n):
    ImageDraw.Draw(image := Image.new("RGB", (28, 28))).line((4 + n, 4, 22 - n, 22), (255 - 20 * n, 20 * n, 30), 3)
    return encoded(image, "PNG")


OTHERS = {
    "16 bits": (lambda: (png(image * 16, np.uint16) for image in grey()), "measurements from"),
    "coloured strokes": (lambda: map(stroke, range(12)), "empty ground"),
    "patches of a scan": (lambda: map(png, scan_patches()), "empty ground"),
    "black and white": (lambda: (png((patch > 30) * 255) for patch in scan_patches()), "empty ground"),
    "documents": (lambda: map(page, range(8)), "marks on white"),
    "depth": (lambda: map(npy, depths()), "smooth fields"),
}


def scanned(tmp_path, images, name="x", **options):
    return tfdebug.scan(write(tmp_path / "data.tfrecord", [{name: image} for image in images]), **options)


@pytest.mark.parametrize("kind", OTHERS)
def test_other_images_pass_and_the_verdict_says_as_what(tmp_path, kind):
    images, reason = OTHERS[kind]
    report = scanned(tmp_path, images())
    assert not PHOTO_CODES & found(report).keys()
    assert reason in report.checked[-1] and not report.not_checked


@pytest.mark.parametrize(("gain", "offset"), [(0.3, 0), (4.5, -2)])
def test_colours_on_another_scale_may_be_photos_and_are_named_as_not_checked(tmp_path, gain, offset):
    report = scanned(tmp_path, map(npy, colour() / 255 * gain + offset))
    assert not PHOTO_CODES & found(report).keys()
    assert "do not run from black to white" in report.not_checked["exposure and sharpness of x"]


@pytest.mark.parametrize(
    "stored",
    [lambda image: png(image.mean(axis=2)), lambda image: npy(image / 255), lambda image: npy(image / 127.5 - 1)],
)
def test_photos_in_any_form_are_judged_even_where_many_are_dark(tmp_path, stored):
    report = scanned(tmp_path, (stored(image * (0.15 if n < 9 else 1)) for n, image in enumerate(colour())))
    assert found(report)["dark"] == [*range(9)]
    assert not report.not_checked


def test_the_user_has_the_last_word_and_it_is_saved(tmp_path):
    images = [png(image * (0.1 if n == 3 else 1)) for n, image in enumerate(grey())]
    assert "the name says depth" in scanned(tmp_path, images, "depth").checked[-1]
    report = scanned(tmp_path, images, "depth", read_as={"depth": "content=photo"})
    assert found(report)["dark"] == [3]
    report.dataset.schema.save(tmp_path / "schema.json")
    assert found(scanned(tmp_path, images, "depth", schema=tmp_path / "schema.json"))["dark"] == [3]
    report = scanned(tmp_path, images, read_as={"x": "content=other"})
    assert (found(report), report.not_checked) == ({}, {})
    assert report.dataset.declarations == {"x": "role=image content=other"}
    for wrong in ("content=selfie", "role=mask content=photo"):
        with pytest.raises(TfdebugError, match="photo or other"):
            report.dataset.declare("x", wrong)


def test_spectrograms_that_share_their_padding_are_no_near_copies(tmp_path):
    spectrograms = np.full((10, 64, 48, 1), -14.0)
    spectrograms[:, :24] = np.random.default_rng(0).normal(-3, 1, (10, 24, 48, 1))
    spectrograms[9] = spectrograms[2]
    report = scanned(tmp_path, map(npy, spectrograms))
    assert found(report) == {"exact_duplicate": [2, 9]} and "near copies" in report.checked[-1]


def test_a_lone_blank_among_other_images_is_named_but_no_drop_is_advised(tmp_path):
    images = colour() / 255 * 0.3
    images[7] = 0.1
    [finding] = scanned(tmp_path, map(npy, images)).findings
    assert (finding.code, finding.rows.tolist(), finding.command) == ("low_information", [7], "")
