import collections
import itertools
import json

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdebug
from tests.support import cli, cli_json, sequence_example, write
from tests.tools.patches.test_patches import made_by, numbered
from tfdebug import crops
from tfdebug.errors import LimitError
from tfdebug.tools.batches.buckets import choose_buckets
from tfdebug.tools.batches.shuffling import Shuffle, mixing, reading_orders, through_buffer
from tfdebug.tools.batches.views.one_batch import BatchImage

RANDOM = np.random.default_rng(0)


def white(height, width, channels=3):
    """No pixel is zero, so that zeros in a batch are padding."""
    return tf.io.encode_png(np.full((height, width, channels), 255, np.uint8)).numpy()


def drawn(real):
    return BatchImage(real.epoch, real.plan, real.batch, real).group.elements


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    sizes = [(12, 12)] * 5 + RANDOM.integers(3, 30, (14, 2)).tolist() + [(9, 20)] * 4
    records = [
        {"image": white(*size), "tokens": [7] * int(RANDOM.integers(1, 60)), "label": row}
        for row, size in enumerate(sizes)
    ]
    return tfdebug.load(write(tmp_path_factory.mktemp("mixed") / "a.tfrecord", records))


@settings(max_examples=35)
@given(
    st.sampled_from(
        [*itertools.product(["image", "tokens"], ["padded", "ragged", "bucket", "single"]), *[("image", "resize")] * 2]
    ),
    st.integers(1, 12),
    st.booleans(),
    st.integers(1, 5),
    st.sampled_from(["stretch", "pad", "crop"]),
)
def test_predictions_equal_the_real_epoch(mixed, choice, size, drop, buckets, fit):
    name, strategy = choice
    report = tfdebug.batch(mixed, name, size, strategy, drop_remainder=drop, buckets=buckets, fit=fit)
    pipeline = made_by(report.code)
    batches = list(pipeline)
    tensors = [batch[name] for batch in batches]
    flat = [np.ravel(getattr(tensor, "flat_values", tensor)) for tensor in tensors]
    cut = report.epoch.cut(report.plan)
    assert [batch["label"].numpy().tolist() for batch in batches] == [
        cut.rows[cut.places(number)].tolist() for number in range(report.batches)
    ]
    assert report.runs and report.static_shape == tuple(pipeline.element_spec[name].shape)
    assert report.last_batch == (tensors[-1].shape[0] if tensors else 0)
    shapes = collections.Counter(tuple(tensor.shape) for tensor in tensors)
    assert report.distinct_shapes == len(shapes)
    assert all(shapes[row["shape"]] == row["batches"] for row in report.dynamic_shapes)
    if drop:
        assert report.remainder == mixed.records - sum(tensor.shape[0] for tensor in tensors)
    if flat:
        assert report.padding_fraction == pytest.approx((np.concatenate(flat) == 0).mean())
        assert report.peak_bytes == max(values.nbytes for values in flat)
        assert report.mean_bytes == round(np.mean([values.nbytes for values in flat]))


@pytest.mark.parametrize("size", [1, 2, 4, 5, 19, 100])
def test_plain_batches_fail_where_tensorflow_does(mixed, size):
    report, errors = tfdebug.batch(mixed, "image", size), {}
    iterator = iter(made_by(report.code))
    for number in range(report.batches):
        try:
            next(iterator)
        except tf.errors.InvalidArgumentError as error:
            errors[number] = error.message
    assert next(iterator, None) is None and report.failing_batches == len(errors)
    if failure := report.first_failure:
        assert failure.batch == min(errors)
        assert f"element {failure.element} had shape {failure.shapes[1]}".replace(", ", ",") in errors[failure.batch]


@pytest.mark.parametrize("target", [(40, 40), (31, 90)])
def test_pixels_lost_and_distortion_equal_those_of_a_real_resize(mixed, target):
    """The targets enlarge every image, so that each pixel that is kept shows in the result."""
    images = [numbered(*shape[:2]) for shape in mixed.shapes("image")]
    kept = sum(len(np.unique(crops.resize(tf.constant(image), target, "crop", "nearest"))) for image in images)
    stretch, _, crop = tfdebug.batch(mixed, "image", resize_to=target).comparison[4:7]
    assert crop.cropped_fraction == pytest.approx(1 - kept / sum(image.size for image in images))
    scales = [np.divide(crops.resize(tf.constant(image), target).shape[:2], image.shape[:2]) for image in images]
    assert stretch.distortion == pytest.approx(np.mean([max(scale) / min(scale) - 1 for scale in scales]))


def test_swapped_sides_are_scrambled_by_a_fused_map_and_batch(tmp_path):
    images = [white(4, 6), white(6, 4)]
    report = tfdebug.batch(write(tmp_path / "a.tfrecord", [{"image": image} for image in images]), run=0)
    (fused,) = tf.data.Dataset.from_tensor_slices(images).map(tf.io.decode_png).batch(2)
    assert fused.shape[0] == 2 and report.scrambled_batches == 1
    assert "Cannot batch tensors with different shapes" in report.real.error


@pytest.mark.parametrize("strategy", ["padded", "bucket"])
def test_a_record_that_does_not_decode_stops_the_epoch_where_predicted(tmp_path, strategy):
    records = [{"image": white(4 + row % 2 * 9, 8)} for row in range(9)]
    records[7] = {"other": 1}
    report, good = tfdebug.batch(write(tmp_path / "a.tfrecord", records), "image", 2, strategy), 0
    with pytest.raises(tf.errors.InvalidArgumentError):
        for _ in made_by(report.code.replace("dataset = dataset.filter(", "(")):
            good += 1
    assert (report.first_failure.batch, report.first_failure.cause) == (good, "missing_feature")
    assert [location.record for location in report.locations] == [7]
    assert sum(len(batch["image"]) for batch in made_by(report.code)) == 8


@pytest.mark.parametrize(("strategy", "fit"), [("padded", "stretch"), ("resize", "pad"), ("resize", "crop")])
def test_boxes_and_masks_stay_on_their_object(tmp_path, strategy, fit):
    def record(height, width, boxes):
        mask = np.zeros((height, width, 1), np.uint8)
        mask[height // 4 : height // 2, width // 2 : width * 3 // 4] = 1
        corners = {"ymin": [0.25] * boxes, "xmin": [0.5] * boxes, "ymax": [0.5] * boxes, "xmax": [0.75] * boxes}
        return {"image": white(height, width), "mask": tf.io.encode_png(mask).numpy(), "label": [3] * boxes, **corners}

    path = write(tmp_path / "a.tfrecord", [record(40, 80, 1), record(64, 48, 2)])
    real = tfdebug.batch(path, "image", 2, strategy, resize_to=32, fit=fit, run=0).real
    assert real.tensors["label"].tolist() == [[3, -1], [3, 3]]
    for mask, boxes in zip(real.tensors["mask"], real.tensors["boxes"], strict=True):
        painted = np.argwhere(mask[..., 0])
        np.testing.assert_allclose(boxes[0], [*painted.min(axis=0), *painted.max(axis=0) + 1], atol=1)
    assert len({image.pixels.shape for image in drawn(real)}) == 1


def test_mixed_channels_fail_plain_batches_and_resizing_mends_them(tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"image": white(6, 8, channels)} for channels in (3, 1, 4, 2)])
    report = tfdebug.batch(path)
    assert (report.first_failure.cause, report.recommended.strategy) == ("channels", "resize")
    resized = tfdebug.batch(path, strategy="resize", run=0)
    assert resized.runs and resized.real.components[0].static_shape == resized.static_shape == (None, 6, 8, 3)


def test_sequences_of_frames_and_steps(tmp_path):
    records = [
        sequence_example({}, {"frames": [white(5, 4 + steps)] * steps, "speed": [[1.5, 2.5]] * steps})
        for steps in (2, 5, 3)
    ]
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", records))
    for name, strategy in (("frames", "padded"), ("speed", "bucket"), ("speed", "ragged")):
        report = tfdebug.batch(dataset, name, 3, strategy, buckets=1, run=0)
        assert report.real.components[0].shape == report.dynamic_shapes[0]["shape"]
        assert len(drawn(report.real)) == 3


@given(st.lists(st.integers(0, 40), min_size=2, max_size=9, unique=True), st.integers(1, 4), st.randoms())
def test_length_buckets_are_the_best_there_are(lengths, most, random):
    counts = [random.randint(1, 9) for _ in lengths]

    def held(bounds):
        return sum(count * min(b for b in bounds if b >= n) for n, count in zip(lengths, counts, strict=True))

    chosen = [bound for (bound,) in choose_buckets(np.array(lengths)[:, None], np.array(counts), most).bounds]
    every = itertools.combinations_with_replacement(lengths, most - 1)
    assert len(chosen) <= most and held(chosen) == min(held([*bounds, max(lengths)]) for bounds in every)


def test_the_default_buckets_halve_the_padding_of_mixed_photos(tmp_path):
    records = [{"image": white(*size, 1)} for size in RANDOM.integers(20, 120, (600, 2))]
    report = tfdebug.batch(write(tmp_path / "a.tfrecord", records), size=16, strategy="bucket")
    assert 0 < report.padding_fraction <= report.comparison[1].padding_fraction / 2


@pytest.fixture(scope="module")
def sorted_shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sorted")
    for label, count in enumerate([300, 0, 340, 280, 320]):
        write(folder / f"{label}.tfrecord", [{"label": label, "value": 1000 * label + n} for n in range(count)])
    return tfdebug.load(folder)


@pytest.mark.parametrize("interleave", [2, 3, 9])
def test_interleaving_is_exact(sorted_shards, interleave):
    report = tfdebug.batch(sorted_shards, "value", 2000, interleave=interleave)
    (real,) = made_by(report.code)
    (order,) = reading_orders(sorted_shards, Shuffle(interleave=interleave))
    np.testing.assert_array_equal(real["value"], sorted_shards.column("value").numbers[order])


@pytest.mark.parametrize("buffer", [2, 50, 1500])
def test_the_simulated_buffer_moves_records_as_far_as_the_real_one(buffer):
    (real,), stored = tf.data.Dataset.range(6000).shuffle(buffer, seed=0).batch(6000), np.arange(6000)
    simulated = through_buffer(stored, buffer, 0)
    assert sorted(simulated) == stored.tolist()
    assert (simulated - stored).max() == (real.numpy() - stored).max() == buffer - 1
    assert abs(simulated - stored).mean() == pytest.approx(abs(real.numpy() - stored).mean(), rel=0.06)


def test_sorted_shards_score_low_until_they_are_mixed(sorted_shards):
    unmixed = mixing(sorted_shards, 32)
    assert unmixed.score < 0.05 and not unmixed.mixes_well
    assert not mixing(sorted_shards, 32, Shuffle(100, files=True)).mixes_well
    assert mixing(sorted_shards, 32, Shuffle(unmixed.smallest_buffer)).mixes_well
    assert mixing(sorted_shards, 32, Shuffle(interleave=5)).smallest_buffer == 1


def test_a_huge_batch_is_predicted_but_not_run(mixed):
    assert tfdebug.batch(mixed, "image", 4, "resize", resize_to=10**6).peak_bytes == 4 * 10**12 * 3 * 4
    with pytest.raises(LimitError, match=r"a\.tfrecord.*The limit is"):
        tfdebug.batch(mixed, "image", 4, "resize", resize_to=10**6, run=0)


def test_the_command(tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"image": white(8, width), "label": 0} for width in (8, 8, 8, 24, 8)])
    status, out = cli_json("batch", path, "--feature", "image", "--size", 2, "--strategy", "plain")
    assert (status, out["batches"], out["last_batch"], out["failing_batches"]) == (1, 3, 1, 1)
    assert (out["first_failure"]["batch"], out["first_failure"]["element"]) == (1, 1)
    status, out = cli_json("batch", path, "--size", 2, "--strategy", "padded")
    assert (status, out["first_failure"], out["padding_fraction"]) == (0, None, pytest.approx(16 / 72))
    assert "element 1 (record 3) is [8, 24, 3]" in cli("batch", path, "--size", 2)[1]
    for wrong in (["--size", 0], ["--strategy", "x"], ["--feature", "label", "--strategy", "resize"], ["--run", 9]):
        status, _, error = cli("batch", path, *wrong)
        assert status == 2 and "Traceback" not in error
    assert cli("batch", write(tmp_path / "empty.tfrecord", []))[0] == 2


@pytest.mark.parametrize(
    ("name", "shown"), [("word", "café"), ("words", "third"), ("count", "4711"), ("prose", "x" * 60 + "…")]
)
def test_text_and_single_numbers_are_listed_and_not_drawn(tmp_path, name, shown):
    records = [{"word": "café", "words": ["a", "b", "third"][:n], "count": 4711, "prose": "x" * 90} for n in (1, 3)]
    real = tfdebug.batch(write(tmp_path / "a.tfrecord", records), name, 2, "ragged", run=0).real
    assert shown in real._repr_html_()
    assert "<figure" not in real._repr_html_()


def test_a_batch_of_real_text_shows_its_values(shared):
    real = tfdebug.batch(shared / "data/tfrecords/tfx-taxi", "company", run=0).real
    company = next(value for value in real.tensors["company"] if value.replace(b" ", b"").isalpha())
    assert company.decode() in real._repr_html_()
    assert "no image" not in real._repr_html_()


@pytest.mark.parametrize(
    ("held", "promised", "words"),
    [([2, 2], None, ""), ([2], None, "1 more shard"), ([2, 2], [2, 2], ""), ([2, 0], [2, 2], "2 more records")],
)
def test_records_that_are_promised_and_absent_are_named_as_not_checked(tmp_path, held, promised, words):
    for index, count in enumerate(held):
        write(tmp_path / f"toy-train.tfrecord-{index:05}-of-00002", [{"image": white(8, 8)}] * count)
    if promised:
        info = {"name": "toy", "splits": [{"name": "train", "shardLengths": list(map(str, promised))}]}
        (tmp_path / "dataset_info.json").write_text(json.dumps(info))
    for report in (tfdebug.batch(tmp_path, size=2), tfdebug.patches(tmp_path, size=4)):
        said = report.not_checked.get("the missing records", "")
        assert bool(said) == bool(words)
        assert words in said
