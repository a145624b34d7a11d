"""What a shared server hides and forgets. The browser tests show the same from a visitor's side."""

import gc
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from tests.support import write
from tfdebug import redaction
from tfdebug.table import cache, leases
from tfdebug.text import printable
from tfdebug.ui.server import jobs
from tfdebug.ui.server.settings import Settings


@pytest.fixture(autouse=True)
def own_state(monkeypatch, tmp_path):
    monkeypatch.setattr(redaction, "_aliases", {})
    monkeypatch.setattr(redaction, "_paths", None)
    monkeypatch.setattr(redaction, "_others", redaction.NOTHING)
    monkeypatch.setenv("TFDEBUG_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("options", "shared"),
    [({}, False), ({"host": "::1"}, False), ({"host": "0.0.0.0"}, True), ({"host_names": ("127.0.0.1",)}, True)],
)
def test_which_options_make_a_server_shared(options, shared):
    assert Settings(**options).shared == shared


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('ROOT = "/usr/a [b]/course"', 'ROOT = "course"'),
        ('glob("/usr/a [[]b]/course/*.jpg")', 'glob("course/*.jpg")'),
        ("2 files under /usr/a [b]/course.", "2 files under course."),
        ('File "/usr/lib/python/x.py", line 3', 'File "…/x.py", line 3'),
        ("No such file: /usr/nothing/here", "No such file: …/here"),
        (
            r'"a = \"/usr/lib/x\"\n", "\"https://h/a?sig=1\"\n", "if A:\n"',
            r'"a = \"…/x\"\n", "\"https://h/a?***\"\n", "if A:\n"',
        ),
        (r"C:\Users\me\x.py", "…/x.py"),
        ("image/usr/x https://host/usr/x /m/01 a / b", "image/usr/x https://host/usr/x /m/01 a / b"),
    ],
)
def test_paths_are_shown_by_their_last_name(text, shown):
    assert printable(text) == redaction.without_secrets(text)
    redaction.hide_paths({"/usr/a [b]/course": "course"})
    assert printable(text) == shown


def test_an_uploads_scan_leaves_the_cache_and_the_memory_with_it(tmp_path):
    def scanned(path):
        scan = jobs.open_scan((str(write(path, [{"x": b"abcd"}]).parent),), Settings())
        scan.wait(120)
        return weakref.ref(jobs.with_readings(scan.dataset(), (("x", "raw uint8 4"),)).table)

    kept = scanned(tmp_path / "course/a.tfrecord")
    before = set(cache.folder().iterdir())
    lease = leases.Lease("upload")
    table = scanned(Path(lease.folder, "Pets/a.tfrecord"))
    assert set(cache.folder().iterdir()) > before
    lease.end()
    cache.save(cache.key_of("work that was under way"), [b"late"], [f"{lease.folder}/Pets"])
    gc.collect()
    assert set(cache.folder().iterdir()) == before
    assert (table(), kept() is None, Path(lease.folder).exists()) == (None, False, False)


def test_an_uploads_scan_goes_when_the_server_stops():
    script = """
from tfdebug.table import cache, leases
cache.save(cache.key_of("work"), [b"part"], [leases.Lease("upload").folder])
assert cache.load(cache.key_of("work"))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not list(cache.folder().iterdir())
