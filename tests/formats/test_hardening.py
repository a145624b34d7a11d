"""Inputs past the limits, under a memory cap; and a dataset's text in each place where it is written."""

import struct
import subprocess
import sys
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest

import tfdebug
from tests.support import cli, write
from tfdebug.formats.tfrecord.frames import frame
from tfdebug.formats.tfrecord.writer import example
from tfdebug.lessons.scenes import encode, scene
from tfdebug.runtime.loading import loaded

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
import tfdebug
try:
    print(eval(sys.argv[1], {"tfdebug": tfdebug, "path": sys.argv[2]}))
except tfdebug.TfdebugError as error:
    print(error)
"""


def capped(expression, path):
    """The cap holds for child processes too. Decoding any of these inputs whole would pass it."""
    if sys.platform != "linux":
        pytest.skip("the memory cap needs Linux")
    return subprocess.run(
        [sys.executable, "-c", CAPPED, expression, path], capture_output=True, text=True, check=True
    ).stdout


def gzipped(path, piece, repeats):
    packer = zlib.compressobj(wbits=31)
    member = packer.compress(piece) + packer.flush()
    path.write_bytes(member * repeats)
    return path


def test_a_header_that_claims_60000_by_60000_pixels(tmp_path):
    png, jpeg = bytearray(encode(scene(0, 8, 8), "PNG")), bytearray(encode(scene(0, 8, 8)))
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 60_000, 60_000)
    for name, content in {"huge.png": png, "huge.jpg": jpeg, "fine.jpg": encode(scene(1, 64, 64))}.items():
        (tmp_path / name).write_bytes(content)
    calls = "tfdebug.scan(path), tfdebug.show(path, 1), tfdebug.show(path, 2), tfdebug.scan(path)._repr_html_()[:0]"
    printed = capped(calls, tmp_path)
    assert "huge.png" in printed
    assert printed.count("250,000,000") >= 3
    for call in (
        "tfdebug.batch(path, size=2, strategy='resize', run=1)",
        "tfdebug.patches(path, size=4096).image(1).real",
    ):
        assert "limit" in capped(call, tmp_path)


@pytest.mark.parametrize(
    ("piece", "repeats"),
    [(bytes(1 << 24), 600), (frame(b"") * (1 << 20), 600), (frame(example({"x": [b""] * 4_500_000})), 1)],
    ids=["zeros", "empty records", "empty strings"],
)
def test_a_gzip_stream_that_expands_without_end(tmp_path, piece, repeats):
    printed = capped("tfdebug.load(path)", gzipped(tmp_path / "bomb.tfrecord.gz", piece, repeats))
    assert "bomb.tfrecord.gz" in printed
    assert "limit" in printed


def test_a_1_by_1_patch_of_a_4k_image(tmp_path):
    (tmp_path / "large.png").write_bytes(encode(np.zeros((2160, 3840, 3), np.uint8), "PNG"))
    printed = capped("print((report := tfdebug.patches(path, size=1)).patches) or report.image().real", tmp_path)
    assert printed.startswith(f"{2160 * 3840}\n")
    assert "large.png" in printed
    assert "The limit is 65,536" in printed


@pytest.mark.parametrize(
    "records",
    [[{f"name{n}": 1 for n in range(10_001)}], [{f"name{n % 2000}": 1} for n in range(20_000)]],
    ids=["wide", "sparse"],
)
def test_too_many_features(tmp_path, records):
    (tmp_path / "wide.tfrecord").write_bytes(b"".join(frame(example(record)) for record in records))
    status, _, message = cli("scan", tmp_path)
    assert (status, "wide.tfrecord" in message, "The limit is" in message) == (2, True, True)


HOSTILE = "\x1b[2J[bold]a[/bold] <script>b</script> {{7*7}} \"\"\"'''\\\n)import os#$\\x$"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    records = [
        {HOSTILE: encode(scene(n, 32 + n, 32)), "label": HOSTILE[5:-15] + str(n % 2), HOSTILE + "2": 1.0}
        for n in range(4)
    ]
    return write(
        tmp_path_factory.mktemp("text") / "<blink>\x1b[1m'\".tfrecord", [*records, {HOSTILE: b"junk", "label": "x"}]
    )


COMMANDS = [
    ["scan"],
    ["show"],
    ["batch", "--size", "2"],
    ["patches"],
    ["reshape", "--shape", "4,4"],
    ["show", "--record", "9"],
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_text_stays_text_on_the_terminal(hostile, command):
    _, out, message = cli(command[0], hostile, *command[1:])
    assert "\x1b" not in out + message
    assert "\\x1b[2J[bold]a[/bold]" in out or "<blink>\\x1b[1m" in message


def test_text_stays_text_in_html(hostile):
    class Tags(HTMLParser):
        def handle_starttag(self, tag, _):
            assert tag not in ("script", "blink")

    for result in (tfdebug.scan(hostile), tfdebug.show(hostile, 0), tfdebug.batch(hostile), tfdebug.patches(hostile)):
        Tags().feed(html := result._repr_html_())
        assert "&lt;script&gt;b&lt;/script&gt; {{7*7}}" in html


def test_text_stays_text_in_generated_code(hostile):
    batches, patches = tfdebug.batch(hostile, size=2, strategy="padded").code, tfdebug.patches(hostile, size=8).code
    for code in (str(tfdebug.code(hostile)), batches, patches):
        with loaded(code) as names:
            assert HOSTILE in next(iter(names["make_dataset"]()))
