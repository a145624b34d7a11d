"""How many planted faults the image checks find, and how many sound photos they flag. Give it real, distinct photos."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

import tfdebug
from benchmarks.data import jpeg
from tfdebug.formats.tfrecord.writer import write_shard


def levels(image, gain, lift=0.0):
    return image.point([min(255, max(0, round(level * gain + lift))) for level in range(256)] * 3)


def resized(image, factor, method=Image.Resampling.BILINEAR):
    return image.resize([round(side * factor) for side in image.size], method)


def blurred(image, radius):
    """`radius` is for a photo of 500 pixels, and grows with the photo."""
    return image.filter(ImageFilter.GaussianBlur(radius * max(image.size) / 500))


def washed_out(image, contrast):
    return levels(image, contrast, 255 * (1 - contrast))


def gamma(image, power):
    return image.point([round(255 * (level / 255) ** power) for level in range(256)] * 3)


def boxed(image, across, down):
    return image.filter(ImageFilter.BoxBlur((across, down)))


def moved(image, pick):
    reach = pick(7, 15)
    return boxed(image, reach, 0) if pick(0, 1) < 0.5 else boxed(image, 0, reach)


FAULTS = {
    "dark, 5 to 30% of the light": ("dark", lambda image, pick: jpeg(levels(image, pick(0.05, 0.3)))),
    "dark, 150 to 200 levels less": ("dark", lambda image, pick: jpeg(levels(image, 1, -pick(150, 200)))),
    "dark, gamma 5": ("dark", lambda image, _: jpeg(gamma(image, 5))),
    "washed out, 5 to 45% of the contrast": ("light", lambda image, pick: jpeg(washed_out(image, pick(0.05, 0.45)))),
    "washed out, 140 to 200 levels more": ("light", lambda image, pick: jpeg(levels(image, 1, pick(140, 200)))),
    "grey haze, 10 to 20% of the contrast": (
        "light",
        lambda image, pick: jpeg(ImageEnhance.Contrast(image).enhance(pick(0.1, 0.2))),
    ),
    "overexposed 3 to 5 times": ("light", lambda image, pick: jpeg(levels(image, pick(3, 5)))),
    "washed out, gamma 0.2": ("light", lambda image, _: jpeg(gamma(image, 0.2))),
    "blurred, radius 3 to 25, JPEG quality 50 to 90": (
        "blurry",
        lambda image, pick: jpeg(blurred(image, pick(3, 25)), round(pick(50, 90))),
    ),
    "blurred, radius 2": ("blurry", lambda image, _: jpeg(blurred(image, 2), 85)),
    "blurred by 3 pixels at any size": ("blurry", lambda image, _: jpeg(image.filter(ImageFilter.GaussianBlur(3)), 75)),
    "box blur of 4 pixels at any size": ("blurry", lambda image, _: jpeg(boxed(image, 4, 4), 75)),
    "motion blur of 15 to 31 pixels": ("blurry", lambda image, pick: jpeg(moved(image, pick), 75)),
    "almost blank, up to 2% of the contrast": (
        "low_information",
        lambda image, pick: jpeg(levels(image, pick(0, 0.02), pick(0, 250))),
    ),
    "halved, nearest neighbour": (
        "near_duplicate",
        lambda image, _: jpeg(resized(image, 0.5, Image.Resampling.NEAREST), 75),
    ),
    "resized to 30 to 90%": ("near_duplicate", lambda image, pick: jpeg(resized(image, pick(0.3, 0.9)), 80)),
    "JPEG quality 20 to 70": ("near_duplicate", lambda image, pick: jpeg(image, round(pick(20, 70)))),
    "brightness 80 to 120%": ("near_duplicate", lambda image, pick: jpeg(levels(image, pick(0.8, 1.2)), 80)),
    "resized, recompressed and brightened": (
        "near_duplicate",
        lambda image, pick: jpeg(resized(levels(image, pick(0.85, 1.15)), pick(0.4, 0.8)), 60),
    ),
}


def flagged(images):
    """By code, the indices of the images in its findings."""
    with tempfile.TemporaryDirectory() as folder:
        write_shard(Path(folder, "photos.tfrecord"), ({"image": image} for image in images))
        return {finding.code: finding.rows for finding in tfdebug.scan(folder).findings}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="+", type=Path)
    parser.add_argument("--side", type=int, default=500, help="larger photos are shrunk to this")
    parser.add_argument("--every", type=int, default=1, help="take only every so many of the photos")
    options = parser.parse_args()
    photos = [Image.open(path).convert("RGB") for path in options.photos[:: options.every]]
    for photo in photos:
        photo.thumbnail((options.side, options.side), Image.Resampling.LANCZOS)
    sound, pick = [jpeg(photo) for photo in photos], np.random.default_rng(0).uniform
    alone = flagged(sound)
    for code in ("dark", "light", "blurry", "low_information", "near_duplicate"):
        print(f"sound photos flagged {code}: {len(alone.get(code, ()))} of {len(photos)}")
    for name, (code, plant) in FAULTS.items():
        rows = flagged(sound + [plant(photo, pick) for photo in photos]).get(code, np.zeros(0))
        print(f"{name}: {np.count_nonzero(rows >= len(photos))} of {len(photos)} found as {code}")


if __name__ == "__main__":
    main()
