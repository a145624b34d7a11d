"""Dark, washed-out and blurry photos in their several forms, and images that only look like them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

import tfdebug
from tests.photos import blurred, encoded, found, levels, photos, records
from tests.support import write

PLANTED = [1, 6, 10, 17]


@pytest.fixture
def flagged(tmp_path):
    def scan(images):
        rows = found(tfdebug.scan(write(tmp_path / "data.tfrecord", [{"image": image} for image in images])))
        return {code: rows[code] for code in ("dark", "light", "blurry", "low_information") if code in rows}

    return scan


def with_planted(plant):
    return [plant(photos()[n]) if n in PLANTED else record["image"] for n, record in enumerate(records())]


def gamma(photo, power):
    return photo.point([round(255 * (level / 255) ** power) for level in range(256)] * 3)


def on_backdrop(photo, colour):
    (backdrop := Image.new("RGB", photo.size, colour)).paste(photo.resize((64, 48)), (70, 50))
    return encoded(backdrop)


def label_map(n, level=1):
    ImageDraw.Draw(mask := Image.new("L", (200, 150))).ellipse((n, 20, n + 60, 90), fill=level)
    return encoded(mask, "PNG")


def under_a_bright_sky(photo):
    dark = gamma(ImageOps.equalize(photo), 2).point(lambda level: max(level * 0.4 - 4, 0))
    dark.paste("white", (0, 0, photo.width, photo.height // 5))
    dark.paste("black", (0, photo.height * 7 // 8, photo.width, photo.height))
    return encoded(dark)


FAULTS = {
    "30% of the light": ("dark", lambda photo: encoded(levels(photo, 0.3))),
    "black but for a lamp": (
        "dark",
        lambda photo: encoded(photo.point(lambda v: 255 if v > np.percentile(photo, 98) else 6)),
    ),
    "lost shadows under a bright sky": ("dark", under_a_bright_sky),
    "overexposed": ("light", lambda photo: encoded(levels(photo, 4))),
    "gamma": ("light", lambda photo: encoded(gamma(photo, 0.15))),
    "lifted": ("light", lambda photo: encoded(levels(photo, 1, 140))),
    "blended with white": ("light", lambda photo: encoded(levels(photo, 0.45, 140))),
    "haze": ("light", lambda photo: encoded(ImageEnhance.Contrast(photo).enhance(0.15))),
    "heavy blur in a coarse JPEG": ("blurry", lambda photo: encoded(blurred(photo, 12), quality=50)),
    "box blur": ("blurry", lambda photo: encoded(photo.filter(ImageFilter.BoxBlur(4)), quality=75)),
    "motion across": ("blurry", lambda photo: encoded(photo.filter(ImageFilter.BoxBlur((8, 0))), quality=75)),
    "motion down": ("blurry", lambda photo: encoded(photo.filter(ImageFilter.BoxBlur((0, 8))), quality=75)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_form_of_a_fault(flagged, fault):
    code, plant = FAULTS[fault]
    assert flagged(with_planted(plant))[code] == PLANTED


@pytest.mark.parametrize("colour", ["white", "black"])
def test_objects_on_a_backdrop_among_photos_are_quiet(flagged, colour):
    assert flagged(with_planted(lambda photo: on_backdrop(photo, colour))) == {}


def test_an_object_on_white_may_touch_the_edges(flagged):
    def cropped_tight(photo):
        ImageDraw.Draw(shape := Image.new("L", photo.size)).line((0, 0, 200, 150), 255, 36)
        return encoded(Image.composite(photo, Image.new("RGB", photo.size, "white"), shape))

    assert flagged(with_planted(cropped_tight)) == {}


@pytest.mark.parametrize(("paper", "ink"), [(235, 0), (8, 255)])
def test_a_dataset_that_is_mostly_pale_or_black_is_quiet(flagged, paper, ink):
    def page(n):
        draw = ImageDraw.Draw(sheet := Image.new("L", (200, 150), paper))
        for line in range(4):
            draw.text((5, 5 + 35 * line), f"line {n * 7919 + line} of a page", ink, font_size=14)
        return encoded(sheet, "PNG")

    assert flagged(map(page, range(12))) == {}


def test_label_maps_among_photos_are_not_dark_but_a_black_photo_is(flagged):
    maps = [label_map(n * 9, level) for n, level in enumerate([0, 1, 1, 2, 3, 20, 1, 1, 5, 1])]
    black = encoded(Image.new("RGB", (200, 150)), "PNG")
    assert flagged([black, *maps, *(record["image"] for record in records()[:10])]) == {
        "dark": [0],
        "low_information": [0],
    }


def test_dark_grey_photos_are_not_label_maps(flagged):
    assert flagged(encoded(levels(photo, 0.15).convert("L"), "PNG") for photo in photos()[:8])["dark"] == [*range(8)]


def only_finding(tmp_path, images, code):
    report = tfdebug.scan(write(tmp_path / "data.tfrecord", [{"image": image} for image in images]))
    [finding] = [finding for finding in report.findings if finding.code == code]
    return finding


TRAITS = {
    "dark": lambda photo: levels(photo, 0.2),
    "light": lambda photo: levels(photo, 0.45, 140),
    "blurry": blurred,
    "low_information": lambda photo: levels(ImageOps.autocontrast(photo.convert("L")).convert("RGB"), 0.016, 120),
}


@pytest.mark.parametrize("code", TRAITS)
@pytest.mark.parametrize(("count", "severity"), [(10, "warning"), (17, "info")])
def test_what_most_images_share_is_no_reason_to_drop_them(tmp_path, code, count, severity):
    images = [encoded(TRAITS[code](photo) if n < count else photo) for n, photo in enumerate(photos())]
    finding = only_finding(tmp_path, images, code)
    assert (finding.rows.tolist(), finding.severity) == ([*range(count)], severity)
    assert (f"--drop {code}" in finding.fix) == (severity == "warning")


@pytest.mark.parametrize("code", ["dark", "low_information"])
@pytest.mark.parametrize("count", [17, 20])
def test_a_blank_dataset_is_a_warning_that_no_drop_mends(tmp_path, code, count):
    images = [encoded(levels(photo, 0) if n < count else photo) for n, photo in enumerate(photos())]
    finding = only_finding(tmp_path, images, code)
    assert (finding.count, finding.severity) == (count, "warning")
    assert "repair" not in finding.fix


def test_a_dataset_that_is_faint_throughout_is_a_warning(tmp_path):
    images = [encoded(TRAITS["low_information"](photo)) for photo in photos()]
    assert only_finding(tmp_path, images, "low_information").severity == "warning"


def test_microscope_photos_pass(shared):
    report = tfdebug.scan(
        shared / "data/labelled/voc-blood-cells", fail_on="warning", ignore=["bad_box", "class_imbalance"]
    )
    assert report.ok and [(finding.code, finding.command) for finding in report.findings] == [("light", "")]


def test_a_threshold_that_cuts_through_like_images_advises_no_drop(shared, tmp_path):
    def light(images):
        path = write(tmp_path / f"{len(images)}.tfrecord", [{"image": image} for image in images])
        [finding] = [f for f in tfdebug.scan(path, thresholds={"light": 0.68}).findings if f.code == "light"]
        assert 2 < finding.count < len(images) / 2 and not finding.command
        return finding

    cells = [path.read_bytes() for path in sorted((shared / "data/labelled/voc-blood-cells").rglob("*.jpg"))]
    assert light(cells).severity == "info"
    finding = light([encoded(levels(photos()[0], 0.2, 204)), *cells])
    assert (finding.severity, finding.worst[0]) == ("warning", 0)
