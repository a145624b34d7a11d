"""A record's id follows its content, and nothing else."""

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.labels.joined import folder
from tests.support import example, sequence_example, write
from tfdebug.lessons.scenes import encode, scene
from tfdebug.table.ids import record_ids

RECORDS = [
    {"x": 1, "y": 2},
    {"x": 2, "y": 1},
    {"x": 1},
    {"x": 1, "y": None},
    {"x": -1, "y": 2},
    {"x": 1 << 40, "y": 2},
    {"x": 1.0, "y": 2},
    {"x": [1, 2], "y": 2},
    {"x": [2, 1], "y": 2},
    {"x": [1, 300], "y": 2},
    {"x": list(range(500)), "y": 2},
    {"x": [*range(499), 0], "y": 2},
    {"x": 1, "y": 2, "text": ""},
    {"x": 1, "y": 2, "text": ["a", "b"]},
    {"x": 1, "y": 2, "text": "ab"},
    sequence_example({"x": 1}, {"steps": [[1, 2], [3]]}),
    sequence_example({"x": 1}, {"steps": [[1], [2, 3]]}),
    sequence_example({"x": 1}, {"steps": [[1]]}),
    b"\xff not an Example",
]


def ids(source):
    return record_ids(tfdebug.load(source).table).tolist()


@pytest.fixture
def expected(tmp_path):
    return ids(write(tmp_path / "first/data.tfrecord", RECORDS))


def test_each_difference_gives_another_id(expected):
    assert len(set(expected)) == len(RECORDS)


def test_ids_are_the_same_in_every_release(expected):
    assert expected[0] == 17266543583480307906


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
@pytest.mark.parametrize("per_shard", [1, 4, 100])
def test_ids_outlast_a_move_resharding_and_compression(tmp_path, expected, compression, per_shard):
    backwards = RECORDS[::-1]
    shards = [
        write(tmp_path / f"moved/{start:02}.tfrecord", backwards[start : start + per_shard], compression)
        for start in range(0, len(RECORDS), per_shard)
    ]
    assert ids(shards) == expected[::-1]


def test_the_order_of_the_keys_does_not_count(tmp_path):
    x, y = example({"x": 1}), example({"y": "a"})  # joined messages are one message with the fields of both
    assert tf.train.Example.FromString(x + y) == tf.train.Example.FromString(y + x)
    assert len(set(ids(write(tmp_path / "data.tfrecord", [x + y, y + x, {"x": 1, "y": "a"}])))) == 1


def test_an_image_file_keeps_its_id_in_any_class_and_under_any_name(tmp_path):
    first, second = (encode(scene(n, 16, 16)) for n in range(2))
    files = {"a/cat/1.png": first, "a/dog/2.png": second, "b/ant/7.png": second, "b/bee/8.png": first, "c/9.png": first}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(content)
    one, two = ids(tmp_path / "a")
    assert one != two
    assert (ids(tmp_path / "b"), ids(tmp_path / "c")) == ([two, one], [one])


def test_a_row_of_an_array_keeps_its_id_in_any_place(tmp_path):
    rows = np.arange(12.0).reshape(4, 3)
    np.savez(tmp_path / "plain.npz", x=rows)
    np.savez_compressed(tmp_path / "packed.npz", x=rows[:0:-1])
    assert len(set(ids(tmp_path / "plain.npz"))) == 4
    assert ids(tmp_path / "packed.npz") == ids(tmp_path / "plain.npz")[:0:-1]


def test_ids_of_each_kind_of_value_and_format_are_pinned(tmp_path, expected):
    """Decisions files hold them. A change here loses every decision that anyone has made."""
    assert [f"{expected[n]:016x}" for n in (3, 4, 6, 7, 10, 13, 15, 18)] == [
        "9553333809895869",
        "9acf418923c51b63",
        "a10132ac553ba288",
        "42b7570479529930",
        "90b116f59012d357",
        "1ae9ae9268968f2f",
        "d3a3ff2760d33117",
        "02df12ccb374c185",
    ]
    (tmp_path / "images").mkdir()
    (tmp_path / "images/a.gif").write_bytes(b"GIF89a\x01\x00\x01\x00\x00\x00\x00;")
    assert ids(tmp_path / "images") == [16428571799296372122]
    np.savez(tmp_path / "a.npz", x=np.arange(6, dtype=np.uint8).reshape(2, 3), size=[0.5, 2], name=["a", "b"], y=[0, 1])
    assert ids(tmp_path / "a.npz") == [7101749122583442947, 10873631945552523384]


def test_label_files_do_not_count(tmp_path):
    bare = ids(folder(tmp_path / "bare", ["1.png", "2.png"], {}))
    labelled = folder(tmp_path / "table", ["1.png", "2.png"], {"labels.csv": "file,label\n1.png,cat\n2.png,dog\n"})
    assert tfdebug.load(labelled).labels
    assert ids(labelled) == bare


def test_arrays_keep_their_ids_under_other_names_labels_shards_and_layouts(tmp_path):
    rows = np.arange(24.0).reshape(4, 2, 3)
    layouts = {
        "alone": {"images.npy": rows},
        "labelled": {"x_train.npy": rows, "y_train.npy": np.eye(4)},
        "sharded": {"part-0.npy": rows[:1], "part-1.npy": np.asfortranarray(rows[1:]).astype(">f8")},
    }
    for name, arrays in layouts.items():
        (tmp_path / name).mkdir()
        for file, array in arrays.items():
            np.save(tmp_path / name / file, array)
    assert ids(tmp_path / "alone") == ids(tmp_path / "labelled") == ids(tmp_path / "sharded")


def test_arrays_that_swap_their_values_are_other_records(tmp_path):
    np.savez(tmp_path / "a.npz", a=[0, 1, 0, 1], b=[1, 0, 0, 1])
    assert len(set(ids(tmp_path / "a.npz"))) == 4
