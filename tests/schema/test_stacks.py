"""Volumes and videos: their axes, and their slices with the mask on."""

import json

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import write
from tests.tools.review.test_photos_only import npy, png
from tfdebug.errors import TfdebugError
from tfdebug.render.images.slices import Stack

Z, Y, X = np.ogrid[:12, :24, :24]
VOLUME = np.float32(100 + 50 * np.sin(Z / 3) + 40 * np.cos(Y / 4) + X)
MASK = np.uint8((Z - 8) ** 2 + (Y - 6) ** 2 + (X - 15) ** 2 < 9)
SIZES = {"depth": 12, "height": 24, "width": 24}


def loaded(tmp_path, record, **options):
    return tfdebug.load(write(tmp_path / "data.tfrecord", [record] * 2), **options)


@pytest.mark.parametrize(
    ("name", "shape", "axes"),
    [
        ("x", (20, 48, 48), "depth height width"),
        ("x", (16, 16, 16), "depth height width"),
        ("x", (48, 48, 40), "height width depth"),
        ("mri", (48, 48, 10), "height width depth"),
        ("x", (48, 48, 10), "height width channel"),
        ("image", (48, 48, 24), "height width depth"),
        ("bands", (48, 48, 24), "height width channel"),
        ("x", (20, 24, 24, 1), "depth height width channel"),
        ("x", (24, 24, 20, 4), "height width depth channel"),
        ("x", (2, 20, 24, 24), "channel depth height width"),
        ("x", (8, 24, 32, 3), "frame height width channel"),
        ("video", (8, 24, 32), "frame height width"),
    ],
)
def test_the_axes(tmp_path, name, shape, axes):
    dataset = loaded(tmp_path, {name: npy(np.ones(shape))})
    assert dataset.feature(name).axes == tuple(axes.split())
    assert dataset.feature(name).is_image == (axes == "height width channel")
    assert "<img" in tfdebug.show(dataset, 0)._repr_html_()


@pytest.mark.parametrize(("name", "is_image"), [("x", False), ("image", True)])
def test_a_long_plane_of_floats_is_steps_unless_it_is_named_an_image(tmp_path, name, is_image):
    dataset = loaded(tmp_path, {name: npy(np.ones((412, 80, 1)))})
    assert dataset.feature(name).is_image == is_image
    assert ("412 vectors from left to right" in tfdebug.show(dataset, 0)._repr_html_()) != is_image


STORED = {
    "npy": lambda: {"x": npy(VOLUME), "mask": npy(MASK)},
    "serialized": lambda: {"x": tf.io.serialize_tensor(VOLUME[..., None]).numpy(), "mask": npy(MASK)},
    "raw": lambda: {"x": VOLUME.tobytes(), "mask": MASK.tobytes(), **SIZES},
    "depth last": lambda: {
        "x": np.moveaxis(VOLUME, 0, 2).tobytes(),
        "mask": np.moveaxis(MASK, 0, 2).tobytes(),
        **SIZES,
    },
    "numbered sizes": lambda: {"x": VOLUME.tobytes(), "mask": MASK.tobytes(), "dim0": 12, "dim1": 24, "dim2": 24},
    "lists": lambda: {"x": VOLUME, "label": MASK, "shape": [12, 24, 24]},
    "PNGs": lambda: {"x": list(map(png, VOLUME)), "mask": list(map(png, MASK))},
}


@pytest.mark.parametrize("encoding", STORED)
def test_a_slice_has_the_mask_where_it_lies(tmp_path, encoding):
    dataset = loaded(tmp_path, STORED[encoding]())
    stack = Stack(dataset, dataset.read([0])[0], dataset.feature("x"))
    assert (dataset.main_feature.name, len(stack)) == ("x", 12)
    assert np.allclose(stack.plane(8).squeeze(), VOLUME[8], atol=1)
    is_painted = np.ptp(stack.tile(8, 160).pixels[..., :3], axis=2) > 0
    assert np.array_equal(is_painted, MASK[8])
    if encoding != "PNGs":
        assert stack.best == 8
        sideways = Stack(dataset, stack.record, stack.feature, "width")
        assert sorted(sideways.plane(15).ravel()) == sorted(VOLUME[..., 15].ravel())
        assert sideways.best == 15


def test_axes_are_declared_and_saved(tmp_path):
    record = {"x": npy(np.ones((24, 24, 10)))}
    dataset = loaded(tmp_path, record, read_as={"x": "axes=height,width,depth"})
    assert dataset.declarations == {"x": "axes=height,width,depth"}
    dataset.schema.save(tmp_path / "schema.json")
    assert loaded(tmp_path, record, schema=tmp_path / "schema.json").feature("x").axes == ("height", "width", "depth")
    with pytest.raises(TfdebugError, match="depth or frame"):
        dataset.declare("x", "axes=height,depth,width")


@pytest.mark.parametrize(
    ("shape", "entry"),
    [
        ((12, 24, 24), {"role": "image", "axes": ["height", "width", "channel"]}),
        ((12, 24, 24), {"role": "mask", "axes": ["height", "width", "channel"]}),
        ((12, 24, 24, 1), {"axes": ["frame", "height", "width", "channel"]}),
    ],
)
def test_a_schema_keeps_the_axes_that_it_was_saved_with(tmp_path, shape, entry):
    entry = {"reading": f"npy float32 {','.join(map(str, shape))}", **entry}
    (tmp_path / "schema.json").write_text(json.dumps({"format_version": 1, "features": {"x": entry}}))
    feature = loaded(tmp_path, {"x": npy(np.ones(shape))}, schema=tmp_path / "schema.json").feature("x")
    assert (list(feature.axes), feature.role_name) == (entry["axes"], entry.get("role", ""))


def test_a_mask_with_a_slice_too_few(tmp_path):
    records = [{"x": npy(VOLUME + n), "mask": npy(MASK[: 11 if n == 2 else 12])} for n in range(4)]
    report = tfdebug.scan(write(tmp_path / "data.tfrecord", records), quick=True)
    [finding] = [finding for finding in report.findings if finding.code == "mask_size"]
    assert finding.rows.tolist() == [2] and "11 × 24 × 24 for an image of 12 × 24 × 24" in finding.message


def test_patches_are_cut_from_each_slice(tmp_path):
    report = tfdebug.patches(loaded(tmp_path, {"x": npy(VOLUME)}), size=8, verify=True)
    assert report.ok and report.images == 2 * 12
