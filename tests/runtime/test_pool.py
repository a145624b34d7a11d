"""The dashboard's TensorFlow, in real children that really die."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import tfdebug
from tests import crashing
from tests.photos import encoded
from tests.support import write
from tfdebug.errors import TfdebugError
from tfdebug.pipeline.steps import Step
from tfdebug.results import Location, Locations
from tfdebug.runtime import device, isolation, pool, startup
from tfdebug.storage import credentials
from tfdebug.tools.batches.real_batch import run_batch
from tfdebug.tracing.notebook import trace_steps

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")


@pytest.fixture(scope="module", autouse=True)
def dashboard():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(startup, "current", startup.Startup(is_dashboard=True))
        patch.setattr(isolation, "SERVER", crashing.__name__)
        yield
        while pool.pages._children:
            pool.pages._idle.get(timeout=120).stop()
            pool.pages._children -= 1


def in_child(function, *arguments):
    return pool.pages._call(lambda: function(*arguments))


def test_slow_work_does_not_hold_up_the_next_visitor(tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    with ThreadPoolExecutor() as visitors:
        slow = visitors.submit(in_child, lambda: (gate.read_text(), os.getpid()))
        with gate.open("w"):  # opens once the slow work has begun, and holds it there
            quick = in_child(os.getpid)
        assert len({quick, slow.result()[1], os.getpid()}) == 3
    pool.pages._end_spares()
    assert pool.pages._children == 1 and in_child(os.getpid) in (quick, slow.result()[1])


def test_work_that_is_stuck_is_stopped(monkeypatch):
    monkeypatch.setattr(pool.pages, "_seconds", 0.05)
    with pytest.raises(TfdebugError, match=r"no answer after 0.05 s"):
        in_child(signal.pause)


def test_a_crash_costs_one_answer_and_names_its_record(tmp_path):
    images = [encoded(Image.new("RGB", (8, 8), (10 * number,) * 3), "PNG") for number in range(8)]
    images[6] += crashing.POISON
    report = tfdebug.batch(write(tmp_path / "a.tfrecord", [{"image": image} for image in images]), size=4)
    with pytest.raises(pool.CrashError, match=r"died on record 6 \(.*a.tfrecord, .*\): Segmentation fault"):
        run_batch(report.epoch, report.plan, 1)
    assert run_batch(report.epoch, report.plan, 0).tensors["image"][:, 0, 0, 0].tolist() == [0, 10, 20, 30]
    survivor = in_child(os.getpid)
    with pytest.raises(pool.CrashError, match="record 6"):
        run_batch(report.epoch, report.plan, 1)
    assert in_child(os.getpid) == survivor


def test_errors_secrets_and_locations_cross_over(monkeypatch):
    with pytest.raises(TfdebugError, match="not a device"):
        in_child(device.check, "abacus")
    monkeypatch.setattr(credentials, "_secrets", {})
    name = credentials.set_aside("http://me:word@127.0.0.1:1/a.tfrecord")
    assert in_child(credentials.restore, name) == "http://me:word@127.0.0.1:1/a.tfrecord"
    many = in_child(lambda: Locations(np.arange(10**6), lambda row: Location(str(os.getpid()), row)))
    assert len(many) == 10**6 and many[5] == Location(str(in_child(os.getpid)), 5)


def test_shapes_and_reshape_outlive_a_crash(tmp_path):
    image = encoded(Image.new("RGB", (8, 8)), "PNG")
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [{"image": image}, {"image": image + crashing.POISON}]))
    with pytest.raises(pool.CrashError):
        trace_steps(dataset, [Step("parse"), Step("decode")])
    assert trace_steps(dataset, [Step("parse"), Step("batch"), Step("batch")]).trace.findings[0].code == "double_batch"
    assert "process died" in tfdebug.reshape(dataset, "image", "uint8", [8, 8, 3]).remedy.obstacle
