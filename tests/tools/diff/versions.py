"""Small versions of a dataset."""

import io

import numpy as np
from PIL import Image

import tfdebug
from tests.support import write

KINDS = ("added", "removed", "relabelled", "changed", "moved")


def pixels(seed, side=12):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), np.uint8)


def encoded(array, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(array).save(file, kind, **options)
    return file.getvalue()


def png(seed, side=12):
    return encoded(pixels(seed, side))


def folder(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def compared(root, old, new, pixels=False, **options):
    return tfdebug.diff(write(root / "a.tfrecord", old), write(root / "b.tfrecord", new), pixels=pixels, **options)


def counts(report):
    return {kind: getattr(report, kind).count for kind in KINDS if getattr(report, kind).count}


def codes(report):
    return sorted(finding.code for finding in report.findings)
