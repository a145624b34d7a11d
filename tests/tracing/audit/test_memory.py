"""The property `memory`, on a machine of 1 MB and elements of 10 kB."""

import psutil
import pytest
import tensorflow as tf

import tfdebug
from tests.tracing.audit.judged import judged
from tfdebug.tracing.audit.checks import memory
from tfdebug.tracing.budget import Budget
from tfdebug.tracing.capture import buffers
from tfdebug.tracing.capture.running import probed
from tfdebug.tracing.handover.watching import Watch, watching
from tfdebug.tracing.script.recording import recording

Dataset = tf.data.Dataset
real_memory = memory.machine_memory


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setattr(memory, "machine_memory", lambda: 1_000_000)


def decoded(count):
    return Dataset.range(count).map(lambda number: tf.fill([1250], number))


def unknown_length(count):
    return Dataset.from_generator(lambda: range(count), tf.int64).map(lambda number: tf.fill([1250], number))


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: decoded(200).cache(), "200 elements of 10.0 kB, which is 2.0 MB"),
        (lambda: unknown_length(200).cache(), "200 elements of 10.0 kB"),
        (lambda: decoded(10).repeat().shuffle(150), "150 elements"),
        (lambda: decoded(10).repeat().cache(), "never ends"),
        (lambda: decoded(400).batch(4).prefetch(50), "50 elements of 40.0 kB"),
        (lambda: (decoded(60).cache(), decoded(60).cache()), "With the other buffers it is 1.2 MB"),
        (lambda: unknown_length(10).repeat(20).shuffle(10_000), "200 elements"),
        (lambda: unknown_length(10).repeat(5).shuffle(10_000), None),
        (lambda: decoded(60).shuffle(10_000), None),
        (lambda: decoded(60).cache().shuffle(60).prefetch(tf.data.AUTOTUNE), None),
        (lambda: decoded(200).cache("a file"), None),
    ],
)
def test_buffers_are_projected_to_full_size(build, words):
    findings, verdict = judged(build, memory, elements=16)
    assert [words in finding.message for finding in findings] == ([True] if words else [])
    assert words or (verdict.measured and not verdict.gaps)


def test_the_fix_shuffles_before_decoding():
    def build():
        return Dataset.range(200).map(lambda number: tf.fill([1250], number)).shuffle(200).batch(4)

    [finding] = tfdebug.trace(build).findings
    assert finding.cause == "memory" and "range(200).shuffle(200).map(" in finding.remedy.changes[0].after


def test_a_script_that_looks_at_its_data_does_not_fill_the_buffer(monkeypatch):
    monkeypatch.setattr(buffers, "HELD_BYTES", 500_000)
    with watching(Watch()):
        too_large, small = (decoded(count).shuffle(count, seed=1) for count in (1000, 40))
    firsts = [[int(row[0]) for row in dataset.take(20)] for dataset in (too_large, small)]
    assert max(firsts[0]) < 30 and firsts[1] == [int(row[0]) for row in decoded(40).shuffle(40, seed=1).take(20)]
    [finding], _ = judged(lambda: too_large, memory, elements=16)
    assert "holds 1,000 elements" in finding.message


def test_the_probes_give_up_early_on_a_buffer_that_cannot_fill(monkeypatch):
    monkeypatch.setattr("tfdebug.tracing.capture.limits.HELD_BYTES", 500_000)
    with recording() as record:
        [tried] = probed(lambda: decoded(200).shuffle(200).batch(4), record, Budget(100))
    assert not tried.error and 8 <= tried.probes("map")[0].count <= 12 and tried.root.count >= 2


@pytest.mark.parametrize(("limit", "expected"), [("5000\n", 5000), ("max\n", psutil.virtual_memory().total)])
def test_a_container_has_its_own_limit(limit, expected, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "memory.max", tmp_path / "absent"])
    assert real_memory() == expected
