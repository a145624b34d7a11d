"""An id in two splits, and values that splits share by nature."""

import numpy as np
import pytest

import tfdebug
from tests.support import write

APART = np.repeat(range(100, 116), 3).tolist(), np.repeat(range(116, 120), 3).tolist()
LEAKING = APART[0], [*APART[1], 103]
AT_RANDOM = np.repeat(range(12), 4).tolist(), [*range(12)]
RESTARTING = np.repeat(range(16), 3).tolist(), np.repeat(range(4), 3).tolist()


def as_text(splits):
    return [[f"scene_{number}" for number in ids] for ids in splits]


def written(tmp_path, splits, *names):
    random = np.random.default_rng(0)
    for split, ids in zip(("train", "val"), splits, strict=True):
        write(
            tmp_path / "data" / f"{split}.tfrecord", [{"x": random.random(40)} | dict.fromkeys(names, n) for n in ids]
        )
    return tmp_path / "data"


def leaks(path):
    return [finding for finding in tfdebug.scan(path, quick=True).findings if finding.code == "split_leak"]


@pytest.mark.parametrize(
    ("name", "splits", "severity", "records"),
    [
        ("patient_id", LEAKING, "error", 4),
        ("PatientID", AT_RANDOM, "error", 60),
        ("scene_id", as_text(LEAKING), "error", 4),
        ("scene", as_text(LEAKING), "warning", 4),
        ("scene", as_text(AT_RANDOM), "warning", 60),
        ("pid", AT_RANDOM, "warning", 60),
        ("StudyInstanceUID", as_text(LEAKING), "error", 4),
        ("farm_id", [list(map(float, ids)) for ids in LEAKING], "warning", 4),
    ],
)
def test_an_id_in_two_splits(tmp_path, name, splits, severity, records):
    [finding] = leaks(written(tmp_path, splits, name))
    assert (finding.feature, finding.severity, finding.count) == (name, severity, records)


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["patient_id"], APART),
        (["patient_id"], [[*ids, -1, -1] for ids in APART]),
        (["scene_id", "episode_id", "id"], RESTARTING),
        (["scene_id"], as_text(RESTARTING)),
        (["user_id", "camera_id", "frame_id"], AT_RANDOM),
        (["scene", "site_id"], [[n % 4 for n in ids] for ids in AT_RANDOM]),
        (["class_id", "height", "patient_age", "year"], LEAKING),
        (["speaker_id", "label"], AT_RANDOM),
    ],
)
def test_what_splits_may_share(tmp_path, names, splits):
    assert not leaks(written(tmp_path, splits, *names))


def test_the_repair_keeps_the_id_in_the_held_out_split(tmp_path):
    tfdebug.repair(written(tmp_path, LEAKING, "patient_id"), tmp_path / "out", drop=["split_leak"])
    assert not leaks(tmp_path / "out")
    assert tfdebug.scan(tmp_path / "out", quick=True).splits == {"train": 45, "val": 13}
