"""Masks in files of their own."""

import io

import numpy as np
import pytest
from PIL import Image

import tfdebug
from tests.labels.joined import assert_reader_matches, encoded, folder, png
from tests.support import write
from tfdebug.labels.joining.format import paths_of

COLOURS = [(0, 0, 0), (128, 0, 0), (0, 128, 0), (10, 20, 250)]


def ids(seed, size=(12, 16)):
    mask = np.zeros(size, np.uint8)
    mask[: size[0] // 2, : size[1] // 2] = 1
    mask[size[0] // 2 :, : size[1] // 4] = 2
    mask[-1, -1 - seed % 8 :] = 3
    return mask


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/{}.png", "masks/{}.png"),
        ("imgs/a{}.jpg", "gt/a{}_mask.png"),
        ("input/{}.png", "alpha/{}.png"),
        ("cells/{}.png", "labels/{}.png"),
        ("train/images/{}.png", "train/annotations/trimaps/{}.png"),
        ("val/{}.png", "valannot/{}.png"),
        ("training/images/{}_training.png", "training/1st_manual/{}_manual1.png"),
        ("leftImg8bit/val/ulm/ulm_{}_leftImg8bit.png", "gtFine/val/ulm/ulm_{}_gtFine_labelIds.png"),
        ("images/image_{}.png", "Ground Truth/mask_{}.png"),
        ("tiles/{}_sat.png", "tiles/{}_mask.png"),
        ("tiles/{}.png", "tiles/{}_mask.png"),
        ("case{}/image.png", "case{}/mask.png"),
        ("train_images/img/{}.png", "train_masks/img/{}.png"),
        ("segmentation/imgs/{}.png", "segmentation/gt/{}.png"),
        ("tiles/{}.jpg", "tiles/{}.png"),
    ],
)
def test_masks_are_paired_under_any_usual_name(tmp_path, image, mask):
    numbers = range(8, 14)
    masks = {mask.format(number): encoded(ids(number)) for number in numbers}
    dataset = assert_reader_matches(folder(tmp_path, map(image.format, numbers), masks))
    assert [(name, own.role_name) for name, own in dataset.features.items()] == [("image", "image"), ("mask", "mask")]
    stored = {
        dataset.source.relative(file.path): record
        for file, record in zip(dataset.source.files, dataset.read(range(6)), strict=True)
    }
    assert [stored[image.format(number)].values[dataset.feature("mask").key][0] for number in numbers] == [
        *masks.values()
    ]
    assert not dataset.not_checked and "LEFT_OUT" not in tfdebug.code(dataset)


def test_splits_with_the_same_names_and_classes_keep_their_own_masks(tmp_path):
    places = [f"{split}/{kind}" for split in ("train", "val") for kind in ("cat", "dog")]
    masks = {f"{place}/masks/1.png": encoded(ids(seed)) for seed, place in enumerate(places)}
    dataset = assert_reader_matches(folder(tmp_path, [f"{place}/images/1.png" for place in places], masks))
    assert [record.values[dataset.feature("mask").key][0] for record in dataset.read(range(4))] == [*masks.values()]
    assert dataset.labels.names == ["cat", "dog"]


def test_cityscapes_has_three_masks_an_image_and_its_cities_are_no_classes(tmp_path):
    places = [f"{city}/{city[-3:]}_00000{n}_000019" for city in ("train/ulm", "train/hof", "val/aue") for n in (1, 2)]
    kinds = {"labelIds": "mask", "color": "mask/gtFine_color", "instanceIds": "mask/gtFine_instanceIds"}
    files = {f"gtFine/{place}_gtFine_{kind}.png": encoded(ids(0)) for place in places for kind in kinds}
    dataset = assert_reader_matches(folder(tmp_path, [f"leftImg8bit/{own}_leftImg8bit.png" for own in places], files))
    assert set(dataset.features) == {"image", *kinds.values()}
    for kind, feature in kinds.items():
        assert [path.endswith(f"{kind}.png") for path in paths_of(dataset.source, feature)] == [True] * 6


def test_panoptic_masks_are_not_taken_for_classes(tmp_path):
    data = folder(tmp_path, ["val2017/1.png"], {"annotations/panoptic_val2017/1.png": encoded(ids(0))})
    assert list(tfdebug.load(data).features) == ["image", "mask/panoptic"]


def test_a_class_of_photos_called_mask_stays_a_class(tmp_path):
    dataset = tfdebug.load(folder(tmp_path, [f"{name}/{n}.png" for name in ("bare", "mask") for n in (1, 2)], {}))
    assert (dataset.records, dataset.source.classes) == (4, ("bare", "mask"))


@pytest.mark.parametrize(
    ("mask", "classes"),
    [
        (encoded(ids(0)), {"classes.txt": "void\nroad\ncar\nsky\n"}),
        (encoded(ids(0), COLOURS), {"class_names.txt": "void\nroad\ncar\nsky\n"}),
        (
            encoded(np.array(COLOURS, np.uint8)[ids(0)]),
            {"labelmap.txt": "# label:rgb\nvoid:0,0,0::\nroad:128,0,0::\ncar:0,128,0::\nsky:10,20,250::"},
        ),
    ],
    ids=["grey", "palette", "colour"],
)
def test_the_reader_gives_the_class_of_each_pixel(tmp_path, mask, classes):
    dataset = tfdebug.load(folder(tmp_path, ["images/1.png"], {"masks/1.png": mask} | classes))
    module = {}
    exec(tfdebug.code(dataset), module)
    assert next(module["make_dataset"]().as_numpy_iterator())["mask"].tolist() == ids(0)[..., None].tolist()
    assert list(dataset.feature("mask").classes.values())[:4] == ["void", "road", "car", "sky"]
    assert not dataset.not_checked


def blended(mask):
    return np.asarray(Image.fromarray(mask).resize((37, 29), Image.BICUBIC).resize(mask.shape[::-1], Image.BICUBIC))


def test_odd_masks_are_found_and_a_repair_keeps_the_pairs(tmp_path):
    size = (40, 48)
    masks = {number: ids(number, size) for number in range(16)}
    masks |= {1: masks[1] * 85, 2: masks[2] * 0, 3: blended(masks[3] * 85), 4: np.where(masks[4] == 3, 40, masks[4])}
    masks[5] = np.where(masks[5] == 3, 255, masks[5])  # to be ignored, and sound
    files = {f"masks/{number:02}.png": encoded(mask) for number, mask in masks.items()}
    files |= {f"images/{number:02}.png": png(number, size) for number in range(17) if number != 15}
    report = tfdebug.scan(folder(tmp_path / "data", [], files))
    found = [(f.code, f.rows.tolist()) for f in report.findings if "mask" in f.code or f.code == "unannotated"]
    expected = [("mask_values", [3]), ("mask_values", [1]), ("mask_values", [4]), ("empty_mask", [2])]
    assert sorted(found) == sorted([*expected, ("unannotated", [15])])
    assert any(
        "masks/01.png, has 0, 85, 170 and 255, and the others have 0, 1, 2, 3" in f.message for f in report.findings
    )
    pixels = np.stack([np.asarray(Image.open(io.BytesIO(own))) for name, own in files.items() if "images" in name])
    assert report.features[0].statistics["channel_mean"] == pytest.approx(pixels.mean((0, 1, 2)), rel=1e-3)
    shares = report.dataset.mask_values("mask").shares
    assert shares[2] == pytest.approx((np.stack([masks[number] for number in range(15)]) == 2).mean(), abs=1e-3)

    tfdebug.repair(report.dataset, tmp_path / "out", ["mask_values", "empty_mask", "unannotated"])
    names = [sorted(path.name for path in (tmp_path / "out" / kind).iterdir()) for kind in ("images", "masks")]
    assert names == [[f"{number:02}.png" for number in (0, *range(5, 15))]] * 2


def test_scaled_palette_masks_are_found_and_masks_that_are_all_blended_are_kept(tmp_path):
    palette = [(index, 255 - index, 7) for index in range(256)]
    size = (40, 48)
    files = {f"images/{n}.png": png(n, size) for n in range(6)}
    files |= {f"masks/{n}.png": encoded(ids(n, size), palette) for n in range(2, 6)}
    files |= {"masks/0.png": encoded(ids(0, size) * 85), "masks/1.png": encoded(ids(1, size) * 85, palette)}
    files |= {f"outlines/{n}.png": encoded(ids(n, size) * 0) for n in range(2, 6)}
    files |= {f"outlines/{n}.png": encoded(blended(ids(n, size).clip(0, 2) * 127)) for n in range(2)}
    report = tfdebug.scan(folder(tmp_path, [], files))
    found = [(f.feature, f.rows.tolist(), "repair" in f.fix) for f in report.findings if f.code == "mask_values"]
    assert found == [("mask", [0, 1], True), ("mask/outlines", [0, 1], False)]


def test_sound_masks_of_any_sort_pass_and_a_minority_scale_does_not(tmp_path):
    def masks(number):
        binary = (ids(number) == 1).astype(np.uint8)
        return {
            "one_class_mask": binary * (number + 1),
            "scaled_mask": ids(number) * 85,
            "colour_mask": np.array(COLOURS, np.uint8)[ids(number)],
            "nuclei_mask": (np.arange(192).reshape(12, 16) % (3 + number**2 // 3)).astype(np.uint8),
            "binary_mask": binary * (1 if number == 7 else 255),
        }

    records = [{"image": png(n)} | {name: encoded(own) for name, own in masks(n).items()} for n in range(20)]
    report = tfdebug.scan(write(tmp_path / "a.tfrecord", records))
    found = [(f.feature, f.rows.tolist()) for f in report.findings if f.code in ("mask_values", "empty_mask")]
    assert found == [("binary_mask", [7])]
