"""Real photos from scikit-image, and faults to plant in them."""

import functools
import io

import skimage.data
from PIL import Image, ImageFilter

NAMES = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry")


@functools.cache
def photos():
    """Twenty that share no pixel: the quarters of five."""
    whole = [Image.fromarray(getattr(skimage.data, name)()) for name in NAMES]
    corners = [(image, x * image.width // 2, y * image.height // 2) for image in whole for x in (0, 1) for y in (0, 1)]
    return [
        image.crop((x, y, x + image.width // 2, y + image.height // 2)).resize((200, 150)) for image, x, y in corners
    ]


def encoded(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **{"quality": 90, **options})
    return file.getvalue()


def levels(image, gain, lift=0):
    return image.point([min(255, round(level * gain + lift)) for level in range(256)] * 3)


def blurred(image, radius=4):
    return image.filter(ImageFilter.GaussianBlur(radius))


def records(**changed):
    """Sound records, but for those replaced as in `r3={"image": ...}`."""
    sound = [{"image": encoded(photo), "label": n % 4} for n, photo in enumerate(photos())]
    return [{**record, **changed.get(f"r{n}", {})} for n, record in enumerate(sound)]


def found(report):
    """By code, the rows of every finding."""
    rows = {}
    for finding in report.findings:
        rows.setdefault(finding.code, []).extend(finding.rows.tolist())
    return rows
