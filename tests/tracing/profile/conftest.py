"""Nothing here is timed: the measurement is told which edits win."""

import subprocess

import numpy as np
import pytest
from PIL import Image

import tfdebug
from tests.photos import photos
from tests.support import write
from tfdebug.tracing.profile import costs, profiler, timing, tuning
from tfdebug.tracing.profile.edits import threads
from tfdebug.tracing.profile.report import Rate

HEAD = """\
import glob
import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
DATA = "{data}"
paths = sorted(glob.glob(DATA + "/images/*/*"))
shards = sorted(glob.glob(DATA + "/*.tfrecord"))
SPEC = {{"pixels": tf.io.FixedLenFeature([], tf.string), "id": tf.io.FixedLenFeature([], tf.int64)}}


"""


@pytest.fixture(scope="package")
def data(tmp_path_factory):
    """Real photos, of which one is a PNG under a JPEG's name, and two shards of small records."""
    folder = tmp_path_factory.mktemp("profile")
    for number, photo in enumerate(list(photos())[:8]):
        path = folder / "images" / f"class{number % 2}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.asarray(photo)).resize((70 + number, 61)).save(path, "PNG" if number == 5 else "JPEG")
    for shard in range(2):
        ids = range(12 * shard, 12 * shard + 12)
        write(folder / f"{shard}.tfrecord", [{"pixels": bytes([n, 255, 7, 2 * n]), "id": n} for n in ids])
    return folder


@pytest.fixture
def every_edit_wins(monkeypatch):
    monkeypatch.setattr(timing.Race, "verdict", lambda runs, goal: True if runs.old else None)
    monkeypatch.setattr(profiler, "EPOCH_SHARE", 1e-9)
    monkeypatch.setattr(profiler, "REPEATS", 1)
    monkeypatch.setattr(profiler, "is_busy", lambda: False)
    monkeypatch.setattr(tuning, "READING_SHARE", 0)
    monkeypatch.setattr(threads, "cores", lambda: 2)


@pytest.fixture
def no_clock(monkeypatch):
    """Nothing is run for its time alone."""
    monkeypatch.setattr(timing.Stopwatch, "epoch", lambda *_: Rate(1000, 1, 0.01, 8, False))
    monkeypatch.setattr(costs, "_read", lambda *_: costs.Spent(0.01, 0.01))


@pytest.fixture
def tune(data, tmp_path, monkeypatch, every_edit_wins):
    """Profiles a script with only these edits, and patches it. Gives the profile, and the code before and after."""
    monkeypatch.chdir(tmp_path)

    def tune(code, *edits, target="train.py:make", saved=str.encode, audits=False):
        monkeypatch.setattr(tuning, "EDITS", edits)
        if not audits:
            monkeypatch.setattr(tuning.Tuner, "_passes_the_audit", lambda *_: True)
        script = tmp_path / "train.py"
        before = saved(HEAD.format(data=data) + code)
        script.write_bytes(before)
        profile = tfdebug.profile(target, seconds=1000)
        assert script.read_bytes() == before
        if profile.tuned:
            diff = profile.tuned.diff.encode(errors="surrogateescape")
            subprocess.run(["patch", "-p1", "--fuzz=0"], input=diff, check=True, capture_output=True)
        (tmp_path / "before.py").write_bytes(before)
        return profile, script.read_bytes()

    return tune
