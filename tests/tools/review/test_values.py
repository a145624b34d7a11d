"""Bands, marks for no data, and records on another scale."""

import numpy as np
import pytest

import tfdebug
from tests.photos import found
from tests.support import write
from tests.tools.review.test_photos_only import colour, npy
from tfdebug.render.images.pixels import NOT_FINITE
from tfdebug.render.images.thumbnails import thumbnails


def test_bands_as_earth_engine_writes_them(tmp_path):
    scenes = np.float32(colour()[:8] / 255 * 0.3)
    scenes[2, :16] = scenes[5, :, :8] = -9999
    noise = np.random.default_rng(0).random((8, 64, 64))
    records = [
        {"B2": scene[..., 2], "B3": scene[..., 1], "B4": scene[..., 0], "QA": qa, "class": np.floor(qa * 3)}
        for scene, qa in zip(scenes, noise, strict=True)
    ]
    write(tmp_path / "export/patches.tfrecord.gz", records, "GZIP")
    (tmp_path / "export/patches-mixer.json").write_text('{"patchDimensions": [64, 64], "totalPatches": 8}')
    report = tfdebug.scan(tmp_path / "export")
    assert not report.not_checked
    dataset = report.dataset
    assert [band.name for band in dataset.schema.bands] == ["B2", "B3", "B4", "QA"]
    assert (dataset.feature("class").is_mask, dataset.feature("class").static_shape) == (True, (64, 64, 1))

    [finding] = report.findings
    assert (finding.code, finding.rows.tolist(), finding.command) == ("no_data", [2, 5], "")
    assert f"-9999 for no data. That is {3 * 24 * 64:,} of the {3 * 8 * 64 * 64:,} values" in finding.message
    red = scenes[..., 0][scenes[..., 0] > -1]
    statistics = next(feature.statistics for feature in report.features if feature.name == "B4")
    assert statistics["channel_mean"] + statistics["channel_std"] == pytest.approx([red.mean(), red.std()], 1e-3)

    [tile] = thumbnails(dataset, dataset.read([2]), None, ())
    assert "B4 B3 B2" in tile.caption
    assert (tile.pixels[:16] == NOT_FINITE).all()
    assert np.corrcoef(tile.pixels[16:, :, 0].ravel(), scenes[2, 16:, :, 0].ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("name", "values", "classes"),
    [
        ("class", [0, 1, 2, 1], {"0": 1, "1": 2, "2": 1}),
        ("landcover", [0, 1, 2, 1], {"0": 1, "1": 2, "2": 1}),
        ("class", [0, 0.5, 1.5, 2], {}),
        ("target", [0, 1, 2, 1], {}),
    ],
)
def test_a_float_class_of_whole_numbers_is_a_label(tmp_path, name, values, classes):
    path = write(tmp_path / "table.tfrecord", [{"B2": 0.1 * n, name: float(value)} for n, value in enumerate(values)])
    assert tfdebug.scan(path, quick=True).labels == classes


def test_a_value_among_its_like_is_no_mark(tmp_path):
    audio = [np.clip(np.arange(-40000, 40000, 500) + n, -32768, 32767) for n in range(6)]
    path = write(tmp_path / "audio.tfrecord", [{"audio": clip} for clip in audio])
    assert found(tfdebug.scan(path, quick=True)) == {}


TENSORS = {
    "list": lambda: list(np.random.default_rng(0).normal(size=(20, 32))),
    "vector in bytes": lambda: list(map(np.float32, np.random.default_rng(0).normal(size=(20, 32)))),
    "photo in bytes": lambda: list(np.float32(colour() / 255)),
    "volume in bytes": lambda: list(np.random.default_rng(0).random((20, 9, 9, 9), np.float32)),
}


@pytest.mark.parametrize("kind", TENSORS)
def test_records_on_another_scale(tmp_path, kind):
    tensors = TENSORS[kind]()
    tensors[3] = tensors[3] * 255
    tensors[11] = tensors[11] / 255
    path = write(tmp_path / "data.tfrecord", [{"x": npy(x) if "bytes" in kind else x} for x in tensors])
    codes = found(tfdebug.scan(path))
    assert codes["mixed_scales"] == [3, 11]
    assert "light" not in codes


def test_a_row_of_bands_on_another_scale_but_not_a_high_price(tmp_path):
    rows = np.random.default_rng(0).uniform(0.02, 0.3, (20, 2))
    rows[3, 0] = rows[5, 1] = 2500
    rows[7, 0] = -9999
    path = write(tmp_path / "table.tfrecord", [{"B4": float(band), "price": float(price)} for band, price in rows])
    assert found(tfdebug.scan(path, quick=True)) == {"mixed_scales": [3], "no_data": [7]}


def test_whole_readings_on_another_scale_but_not_a_rare_token(tmp_path):
    lists = np.random.default_rng(0).integers(0, 100, (20, 32))
    lists[3] *= 1000
    path = write(
        tmp_path / "data.tfrecord", [{"pressure": a, "input_ids": b} for a, b in zip(lists, lists[::-1], strict=True)]
    )
    assert found(tfdebug.scan(path, quick=True)) == {"mixed_scales": [3]}


def test_a_photo_from_minus_one_among_those_from_zero(tmp_path):
    images = colour() / 255
    images[4] = images[4] * 2 - 1
    assert found(tfdebug.scan(write(tmp_path / "a.tfrecord", [{"x": npy(x)} for x in images]))) == {"mixed_scales": [4]}


@pytest.mark.parametrize("records", [6, 12, 40, 400])
def test_sizes_that_vary_by_nature_are_on_one_scale(tmp_path, records):
    random = np.random.default_rng(0)
    loudness = random.lognormal(0, 1.5, (records, 20, 1))
    loudness[0] = 0
    signals = loudness * random.normal(size=(records, 20, 16))
    path = write(tmp_path / "data.tfrecord", [{f"x{n}": x for n, x in enumerate(record)} for record in signals])
    assert found(tfdebug.scan(path, quick=True)) == {}
