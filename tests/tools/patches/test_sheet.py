"""The sheet of one image's patches, and the grid beside it."""

import numpy as np
import pytest
import tensorflow as tf

import tfdebug
from tests.support import write
from tfdebug.tools.patches.views.one_image import ImageView


def cells(view):
    """The pixels of each cell, by patch."""
    sheet = view.sheet
    pixels = view.panels().panels[1].pixels
    corners = np.argwhere(sheet.layout >= 0) * (sheet.cell + sheet.gap)
    height, width = sheet.cell
    return {patch: pixels[y : y + height, x : x + width] for patch, (y, x) in zip(sheet.patches, corners, strict=True)}


@pytest.mark.parametrize(("side", "chosen", "is_whole"), [(40, 0, True), (400, 7654, False)])
def test_each_cell_is_its_patch_and_a_click_finds_it(tmp_path, side, chosen, is_whole):
    rows, columns = np.indices((side, side)) // 4
    np.save(tmp_path / "a.npy", np.dstack([rows, columns, rows])[None].astype(np.uint8))
    view = ImageView(tfdebug.patches(tmp_path / "a.npy", size=4).image(), chosen)
    drawn = cells(view)
    assert chosen in drawn and (len(drawn) == (side // 4) ** 2) == is_whole
    assert all(tuple(cell[5, 5, :2]) == divmod(patch, side // 4) for patch, cell in drawn.items())
    assert (f"{len(drawn):,} of 10,000" in view.panels().panels[1].caption) != is_whole
    assert [view.patch_at(1, place, place) for place in (0, 1)] == [min(drawn), max(drawn)]


def test_hatching_is_where_tensorflow_pads_and_red_where_it_takes_nothing(tmp_path):
    np.save(tmp_path / "a.npy", np.full((1, 30, 50, 3), 90, np.uint8))
    image = tfdebug.patches(tmp_path / "a.npy", size=20, padding="SAME").image()
    zeros = [(patch == 0).mean() for patch in image.real.tensors[image.feature.name]]
    hatched = [(cell[..., 3] < 255).mean() for cell in cells(ImageView(image)).values()]
    assert hatched[1:] == pytest.approx(zeros[1:], abs=0.03)  # the first has the frame of the chosen one
    report = tfdebug.patches(tmp_path / "a.npy", size=20)
    grid = ImageView(report.image()).panels().panels[0].pixels.astype(int)
    assert (grid[..., 0] > grid[..., 1] + 60).mean() == pytest.approx(1 - 2 * 20 * 20 / (30 * 50), abs=0.01)


def test_a_mask_and_a_box_are_drawn_on_their_own_patches_only(tmp_path):
    mask = np.zeros((40, 60, 1), np.uint8)
    mask[20:, 40:] = 1
    grey = tf.io.encode_png(np.full((40, 60, 3), 90, np.uint8)).numpy()
    box = {"ymin": [0.1], "xmin": [0.7], "ymax": [0.5], "xmax": [1.0]}
    path = write(tmp_path / "a.tfrecord", [{"image": grey, "mask": tf.io.encode_png(mask).numpy(), **box}] * 2)
    drawn = cells(ImageView(tfdebug.patches(path, "image", size=20).image()))
    painted = {patch: (cell[..., :3] != 90).any(axis=2).mean() for patch, cell in drawn.items() if patch}
    assert painted[5] == 1 and 0 < painted[2] < 0.1 and painted[1] == painted[3] == painted[4] == 0
