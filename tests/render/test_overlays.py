"""What is drawn on a record's image lies where its numbers say, in the colour that the legend gives."""

import io

import numpy as np
from PIL import Image

import tfdebug
from tests.support import write
from tfdebug.render.blocks import Gallery
from tfdebug.render.html import fragment
from tfdebug.render.images.thumbnails import record_tile, thumbnails


def png(array):
    file = io.BytesIO()
    Image.fromarray(np.asarray(array, np.uint8)).save(file, "PNG")
    return file.getvalue()


BLACK = png(np.zeros((80, 160, 3)))


def tiles(dataset):
    return thumbnails(dataset, dataset.read(range(dataset.records)), None, ())


def boxed(*names):
    corners = {"ymin": 0.25, "xmin": 0.1, "ymax": 0.75, "xmax": 0.4}
    lists = {f"image/object/bbox/{name}": [value] * len(names) for name, value in corners.items()}
    return {"image/encoded": BLACK, "image/object/class/text": list(names), **lists}


def test_a_class_has_one_colour_in_every_record_and_the_legend_names_it(tmp_path):
    many = [f"class {number}" for number in range(9)]
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [boxed("<cat>"), boxed("dog", "<cat>"), boxed(*many)]))
    one, two, crowded = tiles(dataset)
    assert list(two.legend) == ["dog", "<cat>"] and two.legend["dog"] != two.legend["<cat>"] == one.legend["<cat>"]
    assert tuple(one.pixels[40, 16]) == one.legend["<cat>"] and not one.pixels[40, 40].any()
    assert list(crowded.legend) == [*many[:5], "and 4 more"]
    assert list(record_tile(dataset, dataset.read([2])[0], dataset.main_feature, 560).legend) == many
    assert f'rgb{one.legend["<cat>"]}"></i>&lt;cat&gt;' in fragment([Gallery(lambda: [one])])


def test_a_mask_has_a_legend_of_its_classes(tmp_path):
    mask = np.zeros((80, 160))
    mask[:, :20] = 1
    mask[:, 80:] = 7
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [{"image": png(np.eye(80, 160) * 9), "mask": png(mask)}]))
    (tile,) = tiles(dataset)
    assert list(tile.legend) == ["class 7", "class 1"]
    assert np.allclose(tile.pixels[0, 100, :3], np.array(tile.legend["class 7"]) * 130 / 255, atol=1)


def test_a_colour_mask_keeps_its_colours_unless_they_cannot_be_seen(tmp_path):
    mask = np.zeros((80, 160, 3))
    mask[:, :20] = 1
    mask[:, 80:] = (128, 0, 64)
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [{"image": png(np.eye(80, 160) * 9), "mask": png(mask)}]))
    (tile,) = tiles(dataset)
    assert tile.legend["#800040"] == (128, 0, 64) and max(tile.legend["#010101"]) > 200
    assert np.allclose(tile.pixels[0, 100, :3], np.array([128, 0, 64]) * 130 / 255, atol=1)


def test_visible_keypoints_are_drawn_however_they_are_stored(tmp_path):
    packed = {"image": BLACK, "keypoints": [120.0, 20, 2, 100, 60, 0]}
    apart = {"image": BLACK, "keypoint/x": [0.75], "keypoint/y": [0.25]}
    for number, record in enumerate((packed, apart)):
        (tile,) = tiles(tfdebug.load(write(tmp_path / f"{number}.tfrecord", [record])))
        assert np.argwhere(tile.pixels[..., :3].any(axis=2)).mean(axis=0).round().tolist() == [20, 120]
