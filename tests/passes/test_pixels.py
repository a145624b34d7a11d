"""The pixel pass, and the findings that need it."""

import io
import shutil
import struct
import sys
import zlib
from concurrent.futures import CancelledError

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import tfdebug
from tests.photos import blurred, encoded, found, levels, photos, records
from tests.support import write
from tfdebug.codecs.decoding import refusal_message
from tfdebug.codecs.reading import Reading
from tfdebug.errors import ReadError
from tfdebug.passes.job import Job
from tfdebug.passes.pixels import work
from tfdebug.passes.pixels.pixel_pass import PixelPass
from tfdebug.runtime import isolation
from tfdebug.table import on_disk
from tfdebug.table.pixel_columns import measures_dtype
from tfdebug.tools.review.checks.duplicates import similar
from tfdebug.tools.review.checks.duplicates.groups import joined


@pytest.fixture
def scan(tmp_path):
    return lambda stored, **options: tfdebug.scan(write(tmp_path / "data.tfrecord", stored), **options)


def test_sound_photos_are_quiet(scan):
    report = scan(records())
    assert (report.findings, report.images_decoded, report.pixels_checked) == ([], 20, True)


@pytest.mark.parametrize(
    ("code", "plant"),
    [
        ("dark", lambda photo: levels(photo, 0.15)),
        ("light", lambda photo: levels(photo, 0.2, 204)),
        ("blurry", blurred),
        ("low_information", lambda photo: Image.new("RGB", photo.size, (*photo.getpixel((0, 0))[:1], 128, 128))),
        ("grayscale", lambda photo: photo.convert("L").convert("RGB")),
    ],
)
def test_planted_quality_faults(scan, code, plant):
    changed = {f"r{n}": {"image": encoded(plant(photos()[n]))} for n in (1, 6, 10, 17)}
    assert found(scan(records(**changed))) == {code: [1, 6, 10, 17]}


def test_near_duplicates(scan):
    copies = [
        encoded(photos()[0].resize((120, 90)), quality=70),
        encoded(photos()[5], quality=30),
        encoded(levels(photos()[10], 1.15)),
        encoded(photos()[16].resize((600, 450)), "PNG"),
    ]
    report = scan(
        [*records(), *({"image": copy, "label": label} for copy, label in zip(copies, (0, 1, 2, 3), strict=True))]
    )
    groups = {finding.code: [rows.tolist() for rows in finding.groups] for finding in report.findings if finding.groups}
    assert groups == {"near_duplicate": [[0, 20], [5, 21], [10, 22], [16, 23]], "conflicting_labels": [[16, 23]]}


def test_equal_pixels_in_different_files_are_exact_duplicates(scan):
    lossless = {"r3": {"image": encoded(photos()[3], "PNG")}, "r7": {"image": encoded(photos()[3], "BMP")}}
    stored = records(**lossless, r4={"image": encoded(photos()[0], comment="a copy")})
    assert found(scan(stored)) == {"exact_duplicate": [0, 3, 4, 7]}
    assert found(scan(stored, quick=True)) == {}


def test_the_search_compares_a_linear_number_of_pairs(monkeypatch):
    random, count = np.random.default_rng(0), 6000
    patterns = random.normal(0, 24, (count, 256))
    patterns[:3000], patterns[-100:] = patterns[0], patterns[3000:3100]
    measures = np.zeros(count, measures_dtype(Reading("jpeg", "uint8", (None, None, 3))))
    measures["pattern"], measures["spread"] = (patterns + random.normal(0, 0.5, patterns.shape)).clip(-127, 127), 50
    compared, distances = [], similar._distances
    monkeypatch.setattr(similar, "_distances", lambda pairs, *rest: compared.extend(pairs) or distances(pairs, *rest))
    leaders = similar.near_leaders(
        similar.Thumbnails.of(measures, np.full((count, 2), 500), 0, 255), np.arange(count), 0.05
    )
    assert leaders.tolist() == [0] * 3000 + [*range(3000, 5900), *range(3000, 3100)]
    assert len(compared) < 3 * count


@pytest.mark.parametrize("threshold", [0.03, 0.08, 0.12, 0.2])
def test_another_threshold_gives_what_a_search_of_its_own_would(threshold):
    random, count = np.random.default_rng(0), 600
    originals = random.normal(0, 24, (count // 6, 256)).repeat(6, axis=0)
    measures = np.zeros(count, measures_dtype(Reading("jpeg", "uint8", (None, None, 3))))
    measures["pattern"] = originals + random.normal(0, random.uniform(0.1, 3, (count, 1)), originals.shape)
    measures["spread"] = 50
    images, among = similar.Thumbnails.of(measures, np.full((count, 2), 500), 0, 255), np.arange(count)
    leaders = similar.near_leaders(images, among, threshold).tolist()
    assert leaders == similar._search(images, among, threshold)[0].tolist()
    assert leaders != similar.near_leaders(images, among, similar.USUAL).tolist()


def test_measures_on_disk_give_the_same_report(scan, monkeypatch):
    faults = {"r1": levels(photos()[1], 0.15), "r2": blurred(photos()[2]), "r3": photos()[4].resize((600, 450))}
    stored = records(
        **{name: {"image": encoded(image)} for name, image in faults.items()}, r5={"image": b"\xff\xd8\xff"}
    )
    in_memory = scan(stored)
    monkeypatch.setattr(on_disk, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(on_disk, "BYTES_A_SEEK", 300)
    report = scan(stored)
    assert isinstance(report.dataset.pixels["image"].values, on_disk.ArrayOnDisk)
    assert isolation._child.process.poll() is not None
    assert found(report) == found(in_memory) and {"dark", "blurry", "near_duplicate"} <= set(found(report))
    assert report.features == in_memory.features
    assert report.dataset.to_pandas().equals(in_memory.dataset.to_pandas())


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=14))
def test_joined_sets_are_the_connected_components(pairs):
    sets = [{n} for n in range(12)]
    for one, other in pairs:
        for member in (union := sets[one] | sets[other]):
            sets[member] = union
    left, right = np.array(pairs, int).reshape(-1, 2).T
    assert joined(np.arange(12), left, right).tolist() == [min(members) for members in sets]


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_undecodable_images_carry_tensorflows_message(tmp_path, compression):
    large = encoded(photos()[0].resize((1000, 750)))
    broken = {2: large[: len(large) // 2], 5: b"", 9: b"<html>404</html>", 14: encoded(photos()[1], "PNG")[:-900]}
    stored = records(**{f"r{n}": {"image": value} for n, value in broken.items()})
    report = tfdebug.scan(write(tmp_path / "data", stored, compression))
    finding = report.findings[0]
    assert (finding.code, finding.rows.tolist(), report.images_decoded) == ("undecodable_image", list(broken), 16)
    for row, value in broken.items():
        with pytest.raises(tf.errors.InvalidArgumentError) as refusal:
            tf.io.decode_image(value)
        assert len(finding.detail(row)) > 10 and finding.detail(row) in refusal.value.message


def test_an_image_past_the_pixel_limit_is_not_decoded(scan):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    bomb = b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + struct.pack(">I", zlib.crc32(header))
    finding = scan(records(r3={"image": bomb})).findings[0]
    assert finding.rows.tolist() == [3] and "not tried" in finding.message


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


SIZE = {"height": 30, "width": 40, "depth": 3}
STORED_FORMS = {
    "png": (lambda p: {"image": encoded(Image.fromarray(p), "PNG")}, 1, None),
    "raw": (lambda p: {"image": p.tobytes(), **SIZE}, 1, None),
    "planes": (lambda p: {"image": p.transpose(2, 0, 1).tobytes()}, 1, "raw uint8 30x40x3 channels_first"),
    "floats": (lambda p: {"image": p / 255, **SIZE}, 1 / 255, None),
    "integers": (lambda p: {"image": p.astype(int), **SIZE}, 1, None),
    "tensor": (lambda p: {"image": tf.io.serialize_tensor(np.float32(p / 255)).numpy()}, 1 / 255, None),
    "npy": (lambda p: {"image": npy(p)}, 1, None),
    "arrays": (None, 1, None),
}


@pytest.mark.parametrize("form", STORED_FORMS)
def test_every_stored_form_is_measured_alike(tmp_path, form):
    store, unit, reading = STORED_FORMS[form]
    pixels = np.stack([np.asarray(photo.resize((40, 30))) for photo in photos()])
    pixels[4] //= 8
    if store:
        write(tmp_path / "data.tfrecord", map(store, pixels))
    else:
        np.save(tmp_path / "image.npy", pixels)
    report = tfdebug.scan(tmp_path, read_as={"image": reading} if reading else None)
    statistics = next(feature.statistics for feature in report.features if feature.name == "image")
    np.testing.assert_allclose(statistics["channel_mean"], pixels.mean(axis=(0, 1, 2)) * unit, rtol=1e-3)
    np.testing.assert_allclose(statistics["channel_std"], pixels.std(axis=(0, 1, 2)) * unit, rtol=1e-3)
    assert found(report)["dark"] == [4]


def test_statistics_of_large_jpegs_and_splits_are_close_to_tensorflows(tmp_path):
    values = {"train": [encoded(photo.resize((600, 450))) for photo in photos()[:6]], "val": [encoded(photos()[9])]}
    for split, images in values.items():
        write(tmp_path / f"{split}.tfrecord", [{"image": image, "label": n % 3} for n, image in enumerate(images)])
    train, val = tfdebug.scan(tmp_path).split_comparison
    pixels = np.stack([tf.io.decode_jpeg(image) for image in values["train"]])
    np.testing.assert_allclose(train.channels.mean, pixels.mean(axis=(0, 1, 2)), rtol=1e-3)
    np.testing.assert_allclose(train.channels.std, pixels.std(axis=(0, 1, 2)), rtol=1e-3)
    assert (train.median_size, val.median_size, val.class_shares) == ((450, 600), (150, 200), {"0": 1, "1": 0, "2": 0})


@pytest.mark.parametrize("shape", [(12, 16, 3), (40,)])
def test_non_finite_values_inside_bytes(scan, shape):
    tensors = np.random.default_rng(0).random((10, *shape), np.float32)
    tensors[3].flat[5], tensors[8].flat[-1] = np.nan, np.inf
    report = scan([{"x": tf.io.serialize_tensor(tensor).numpy()} for tensor in tensors])
    assert found(report)["non_finite"] == [3, 8]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint64", "float16", "bfloat16", "float64", "complex64"])
def test_tensors_of_any_type_are_measured(scan, dtype):
    tensors = tf.cast(np.random.default_rng(0).integers(0, 9, (3, 8, 8), np.int32), dtype)
    report = scan([{"image": tf.io.serialize_tensor(tensor).numpy()} for tensor in tensors])
    assert report.ok and report.images_decoded == 3


def test_a_refusal_that_quotes_binary_bytes():
    with pytest.raises(UnicodeDecodeError) as refusal:
        tf.strings.to_number(b"\x80")
    assert refusal_message(refusal.value) == "StringToNumberOp could not correctly convert string: \\x80"


def test_masks_are_decoded_but_not_judged_as_photos(scan):
    masks = [encoded(Image.fromarray(np.uint8(np.asarray(photo)[..., 0] > 128)), "PNG") for photo in photos()]
    masks[6] = masks[6][:60]
    report = scan([{**record, "mask": mask} for record, mask in zip(records(), masks, strict=True)])
    assert found(report) == {"undecodable_image": [6]}


def test_a_stopped_pass_resumes_and_a_changed_shard_redoes_only_itself(tmp_path):
    def shard(number, shade):
        write(tmp_path / f"{number}.tfrecord", [{"image": encoded(levels(photos()[number], 1, shade))}])

    def units_measured():
        (job := Job(PixelPass(tfdebug.load(tmp_path)))).run()
        return job.fresh_units

    for number in range(4):
        shard(number, 3)
    stopped = Job(PixelPass(tfdebug.load(tmp_path)))
    with pytest.raises(CancelledError):
        stopped.run(lambda progress: progress.records == 2 and stopped.cancel())
    assert (units_measured(), units_measured()) == (2, 0)
    shard(1, 9)
    assert units_measured() == 1


def test_a_read_error_is_not_blamed_on_the_images(tmp_path):
    dataset = tfdebug.load(write(tmp_path / "gone" / "data.tfrecord", [{"image": encoded(levels(photos()[0], 1, 7))}]))
    shutil.rmtree(tmp_path / "gone")
    with pytest.raises(ReadError, match="vanished"):
        Job(PixelPass(dataset)).run()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_crash_in_the_decoder_costs_one_image(scan, monkeypatch):
    from tests import crashing

    monkeypatch.setattr(work, "_in_child", crashing.in_child)
    report = scan(records(r11={"image": encoded(photos()[11]) + crashing.POISON}))
    assert found(report) == {"undecodable_image": [11]} and report.images_decoded == 19
    assert "Segmentation fault" in report.findings[0].message


def test_real_datasets(shared):
    def findings(*names):
        return tfdebug.scan([shared / "data/tfrecords" / name for name in names]).findings

    bridge = {finding.code: finding for finding in findings("tfds-bridge-rlds")}
    assert set(bridge) == {"split_leak", "exact_duplicate", "dark", "low_information"}
    assert (len(bridge["split_leak"].groups), bridge["dark"].feature) == (25, "steps/observation/image_3")
    assert [len(f.groups) for f in findings("tfx-cifar10", "tfx-cifar10-tiny") if f.groups] == [100]
    assert [(f.code, f.count) for f in findings("datumaro-roboflow")] == [("undecodable_image", 2)]
    assert [(f.code, f.count) for f in findings("deepvariant")] == [("missing_shard", 2)]
    assert [(f.code, f.severity, f.count) for f in findings("roboflow-chess")] == [("stray_file", "warning", 1)]
    assert findings("tfx-mnist-float") == findings("tfx-squad") == []
    for name in ("tfx-flowers", "imagenet-style-fake", "tfx-taxi", "tfx-taxi-seq", "tfrecorder-base64"):
        assert all(finding.severity != "error" and not finding.groups for finding in findings(name)), name


def test_awkward_images_fail_exactly_where_tensorflow_does(shared):
    report = tfdebug.scan(shared / "data/images")
    refused = []
    for row, file in enumerate(report.dataset.source.files):
        try:
            tf.io.decode_image(tf.io.read_file(file.path), expand_animations=False)
        except tf.errors.InvalidArgumentError:
            refused.append(row)
    assert found(report)["undecodable_image"] == refused
