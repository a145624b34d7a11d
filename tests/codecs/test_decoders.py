"""What tfdebug says of each image format, against the TensorFlow that is installed, whichever that is."""

import struct
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import tfdebug
from tests.photos import encoded, found, photos
from tests.support import cli, write
from tfdebug.codecs import JXL, installed, registry
from tfdebug.codecs.registry import read_header
from tfdebug.passes.job import Job
from tfdebug.passes.pixels import pixel_pass, units
from tfdebug.runtime import isolation


def pixels(channels, number=0, size=(24, 40)):
    rgba = np.asarray(photos()[number].resize(size[::-1]))[..., [0, 1, 2, 0]]
    return rgba[..., 0].copy() if channels == 1 else rgba[..., :channels].copy()


def image_file(kind, channels, number=0):
    if kind == "JXL":
        return bytes(imagecodecs.jpegxl_encode(pixels(channels, number)))
    return encoded(Image.fromarray(pixels(channels, number)), kind)


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return imagecodecs.jpegxl_encode_jpeg(encoded(Image.fromarray(pixels(3)), exif=exif))


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def contained(*boxes):
    return box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ") + b"".join(boxes)


def jpeg_xl_files():
    """Each with the shape that it was made from."""
    encode = imagecodecs.jpegxl_encode
    for channels in (1, 2, 3, 4):
        source, shape = pixels(channels), (24, 40, channels)
        yield encode(source), shape
        yield encode(source, distance=2, lossless=False, usecontainer=True), shape
        yield encode(source.astype(np.uint16) * 257), shape
        yield encode(np.float16(source / 255)), shape
        yield encode(np.float32(source / 255)), shape
    for size in [(30, width) for width in (30, 36, 40, 45, 53, 37, 60, 31)] + [(1, 1), (256, 8), (513, 3), (2, 8200)]:
        yield encode(pixels(3, size=size), effort=1), (*size, 3)
    for orientation in range(1, 9):
        yield turned(orientation), (24, 40, 3) if orientation < 5 else (40, 24, 3)
    yield encode(np.stack([pixels(4, 0), pixels(4, 1)])), (24, 40, 4)
    yield encode(np.stack([pixels(1, number) for number in range(5)]), planar=True), (24, 40, 1)
    bare = image_file("JXL", 2)
    yield contained(box(b"xml ", b" " * 9000), b"\0\0\0\0jxlc" + bare), (24, 40, 2)
    yield contained(struct.pack(">I4sQ", 1, b"jxlc", 16 + len(bare)) + bare), (24, 40, 2)
    yield contained(box(b"jxlp", b"\0\0\0\0" + bare[:3]), box(b"jxlp", b"\x80\0\0\1" + bare[3:])), (24, 40, 2)


def tensorflows_shape(value):
    try:
        return tuple(tf.io.decode_image(value, expand_animations=False).shape)
    except tf.errors.InvalidArgumentError:
        return None


def test_jpeg_xl_headers_give_tensorflows_shape():
    for value, shape in jpeg_xl_files():
        assert read_header(bytes(value))[:4] == (JXL, "uint8", shape, 0)
        assert tensorflows_shape(bytes(value)) == (shape if JXL.has_decoder else None)


def test_a_jpeg_xl_header_that_is_cut_short_gives_no_shape():
    for value, shortest in ((image_file("JXL", 4), 2), (contained(box(b"jxlc", image_file("JXL", 4))), 8)):
        headers = {read_header(value[:length])[::2][:2] for length in range(shortest, 80)}
        assert headers == {(JXL, None), (JXL, (24, 40, 4))}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP", "WEBP", "JXL", "TIFF"])
def test_every_command_knows_which_decoders_are_installed(tmp_path, kind):
    values = [image_file(kind, 3, number) for number in range(4)]
    decodes = tensorflows_shape(values[0]) is not None
    assert registry.named(kind).has_decoder == decodes
    path = write(tmp_path / "data.tfrecord", [{"image": value} for value in values])
    for quick in (True, False):
        errors = [finding for finding in tfdebug.scan(path, quick=quick).findings if finding.severity == "error"]
        assert [(finding.code, finding.count) for finding in errors] == ([] if decodes else [("undecodable_image", 4)])
        if not decodes and kind != "TIFF":
            assert f"{tf.__version__} has no {kind} decoder" in errors[0].message and "Upgrade" in errors[0].fix
    assert tfdebug.batch(path, size=2).unreadable == (0 if decodes else 4)
    status, out, _ = cli("patches", path, "--size", 8)
    assert (status, "60 patches" in out) == ((0, True) if decodes else (2, False))
    assert ("no header" in cli("reshape", path, "--shape", "24,40,3")[1]) != decodes


@pytest.mark.parametrize("code", ["wrong_extension", "mixed_channels"])
@pytest.mark.parametrize(
    ("kind", "channels"),
    [("PNG", 2), ("PNG", 4), ("BMP", 1), ("BMP", 4), ("WEBP", 4), ("JXL", 1), ("JXL", 2), ("JXL", 4)],
)
def test_the_advised_call_gives_rgb(tmp_path, code, kind, channels):
    values = [image_file("JPEG", 3, 1), image_file("JPEG", 3, 2), image_file(kind, channels)]
    (tmp_path / "cat").mkdir()
    for number, value in enumerate(values):
        (tmp_path / "cat" / f"{number}.jpg").write_bytes(value)
    report = tfdebug.scan(tmp_path, quick=True)
    if tensorflows_shape(values[2]) is None:
        assert found(report)["undecodable_image"] == [2]
        return
    advised = next(finding.fix for finding in report.findings if finding.code == code).partition(": ")[2]
    for value in values:
        names = {"tf": tf, "data": value}
        exec(f"image = {advised}", names)
        assert names["image"].shape == (24, 40, 3)


def test_an_animation_that_crashes_some_versions_is_the_only_image_blamed(tmp_path):
    frames = [Image.fromarray(pixels(3, number)) for number in (5, 6)]
    values = [image_file("PNG", 3, number) for number in range(4)]
    values[1] = encoded(frames[0], "WEBP", save_all=True, append_images=frames[1:])
    report = tfdebug.scan(write(tmp_path / "data.tfrecord", [{"image": value} for value in values]))
    failures = [(f.rows.tolist(), "Upgrade" in f.fix) for f in report.findings if f.code == "undecodable_image"]
    assert failures == ([([1], True)] if installed.is_older_than((2, 22)) else [])


def printed_by(program, **options):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, **options).stdout


VERSION = """
import sys
sys.path[:0] = {folders}
from tfdebug.codecs import installed, registry
decodable = [codec.label for codec in registry.image_formats() if codec.has_decoder]
print(installed.tensorflow_version(), *decodable[4:], "tensorflow" in sys.modules)
"""


def test_the_version_is_known_without_importing_tensorflow():
    version, *_, is_imported = printed_by(VERSION.format(folders=[])).split()
    assert (version, is_imported) == (tf.__version__, "False")


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        ("tensorflow_cpu-2.19.1", "2.19.1"),
        ("tensorflow-2.20.0rc0", "2.20.0rc0 WEBP"),
        ("tf_nightly-2.23.0.dev20270101", "2.23.0.dev20270101 WEBP JXL"),
        ("tensorflow_datasets-2.1.0", " WEBP JXL"),
    ],
)
def test_the_version_is_that_of_the_copy_that_would_be_imported(tmp_path, package, expected):
    name, version = package.split("-")
    for path, text in {
        "tensorflow/__init__.py": "",
        f"{package}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n",
    }.items():
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).write_text(text)
    assert printed_by(VERSION.format(folders=[str(tmp_path)])) == f"{expected} False\n"


def units_measured(path):
    job = Job(pixel_pass.PixelPass(tfdebug.load(path)))
    return job.run().pixels["image"].notices, job.fresh_units


def test_another_tensorflow_measures_again(tmp_path, monkeypatch):
    path = write(tmp_path / "data.tfrecord", [{"image": image_file("PNG", 3, 11)}])
    assert [units_measured(path), units_measured(path)] == [((), 1), ((), 0)]
    for module in (units, pixel_pass):
        monkeypatch.setattr(module, "tensorflow_version", lambda: "2.99.0")
    assert [units_measured(path), units_measured(path)] == [((), 1), ((), 0)]


def test_what_a_worker_with_another_tensorflow_measured_is_not_cached(tmp_path, monkeypatch):
    path = write(tmp_path / "data.tfrecord", [{"image": image_file("PNG", 3, 12)}])
    with monkeypatch.context() as worker:
        work = pixel_pass.PixelPass.work

        def elsewhere(*arguments):
            with monkeypatch.context() as there:
                there.setattr(pixel_pass, "tensorflow_version", lambda: "2.99.0")
                return work(*arguments)

        worker.setattr(pixel_pass.PixelPass, "work", staticmethod(elsewhere))
        assert "TensorFlow 2.99.0" in units_measured(path)[0][0]
    assert units_measured(path) == ((), 1)


def test_a_path_object_in_sys_path(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [tmp_path, *sys.path])
    child = isolation.Child("cpu")
    try:
        assert list(child.stream(range, 7, 8)) == [7]
    finally:
        child.stop()


# TensorFlow's own rules for devices, applied to two GPUs that are only listed.
MEMORY_LIMIT = """
import tensorflow as tf
from tensorflow.python.eager import context

gpus = [tf.config.PhysicalDevice(f"/physical_device:GPU:{number}", "GPU") for number in range(2)]
tf.config.list_physical_devices()
state = context.context()
state._physical_devices = state._visible_device_list = [*tf.config.list_physical_devices("CPU"), *gpus]
state._memory_growth_map = dict.fromkeys(gpus)
tf.config.set_logical_device_configuration(gpus[0], [tf.config.LogicalDeviceConfiguration(memory_limit=512)])
import tfdebug.runtime.tensorflow

print(state.config.gpu_options.experimental.virtual_devices[0].memory_limit_mb)
"""


def test_a_gpu_memory_limit_stands():
    assert printed_by(MEMORY_LIMIT) == "[512.0]\n"
