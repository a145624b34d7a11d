"""What is drawn of an epoch, against what tf.data gives."""

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import write
from tests.tools.patches.test_patches import made_by
from tfdebug.render.html import fragment
from tfdebug.tools.batches.real_batch import run_batch
from tfdebug.tools.batches.views.one_batch import BatchImage, Remedies
from tfdebug.tools.batches.views.strip import MOST_CELLS, EpochStrip

SIZES = [(20, 30)] * 4 + [(20, 30), (40, 20), (20, 30), (10, 44), (40, 20), (22, 30)]


def ramp(height, width):
    """Red rises downwards and green across, so a wrong crop shows. No value is zero, so zeros are padding."""
    down, across = np.meshgrid(np.linspace(9, 255, height), np.linspace(9, 255, width), indexing="ij")
    return tf.io.encode_png(np.dstack([down, across, np.full_like(down, 200)]).astype(np.uint8)).numpy()


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    records = [{"image": ramp(*size)} for size in SIZES]
    return tfdebug.load(write(tmp_path_factory.mktemp("ramps") / "a.tfrecord", records))


def cells(strip):
    return [cell for own in strip.splits.values() for cell in own]


@pytest.mark.parametrize("choice", ["padded", "ragged", "bucket", "resize stretch", "resize pad", "resize crop"])
def test_the_strip_the_hatching_and_the_foreseen_batch_are_true(dataset, choice):
    strategy, fit, *_ = *choice.split(), "stretch"
    report = tfdebug.batch(dataset, size=4, strategy=strategy, fit=fit, resize_to=32, buckets=2)
    batches = [getattr(batch["image"], "flat_values", batch["image"]).numpy() for batch in made_by(report.code)]
    padding = [(batch == 0).mean() for batch in batches]
    assert [cell.padding for cell in cells(EpochStrip(report.epoch, report.plan, 0))] == pytest.approx(padding)

    real = BatchImage(report.epoch, report.plan, 1, run_batch(report.epoch, report.plan, 1)).group.elements
    foreseen = BatchImage(report.epoch, report.plan, 1).group.elements
    assert np.mean([(each.pixels[..., 3] < 255).mean() for each in real]) == pytest.approx(padding[1], abs=0.02)
    for ours, theirs in zip(foreseen, real, strict=True):
        assert np.abs(ours.pixels.astype(int) - theirs.pixels).mean() < 4


def test_a_failing_batch_marks_those_unlike_the_first_and_each_remedy_leads_to_the_same_records(dataset):
    report = tfdebug.batch(dataset, size=4)
    assert report.telling_batch == tfdebug.batch(dataset, size=4, strategy="padded").telling_batch == 1
    elements = BatchImage(report.epoch, report.plan, 1).group.elements
    assert [each.number for each in elements if each.is_at_fault] == [5, 7]
    remedies = list(Remedies(report, 1, {"size": "4"}).remedies)
    assert [each.plan.strategy for each in remedies if each.fails] == ["plain"]
    for each in remedies[1:]:
        real = run_batch(report.epoch, each.plan, int(each.link.query["batch"]))
        assert 4 in real.rows and each.link.query["size"] == "4"
        assert each.plan.strategy == "bucket" or each.shape == str(list(real.components[0].shape))


def test_one_failure_in_100_000_batches_has_a_cell_that_leads_to_it(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((154_321, 3), np.uint8))
    np.save(tmp_path / "b.npy", np.ones((45_679, 4), np.uint8))
    report = tfdebug.batch(tmp_path, size=2)
    drawn = cells(EpochStrip(report.epoch, report.plan, 0))
    assert len(drawn) <= MOST_CELLS and sum(len(cell.batches) for cell in drawn) == 100_000
    assert [cell.link.query["batch"] for cell in drawn if cell.failing] == [77_160]
    assert "Cannot batch" in run_batch(report.epoch, report.plan, 77_160).error


def test_a_large_batch_shows_its_odd_one_and_one_that_does_not_decode(tmp_path):
    records = [{"image": ramp(4, 4)}] * 98 + [{"image": ramp(4, 6)}, {"image": b"no image"}]
    report = tfdebug.batch(write(tmp_path / "a.tfrecord", records), "image", size=100)
    image = BatchImage(report.epoch, report.plan, 0)
    assert [each.shape for each in image.group.elements[-2:]] == ["[4, 6, 3]", "does not decode"]
    assert "64 of its 100 are drawn" in fragment([image]) and "1 of 1 fail" in report._repr_html_()
