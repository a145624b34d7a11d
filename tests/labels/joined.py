"""Small labelled folders, and running the reader that tfdebug writes for one against its table."""

import io

import numpy as np
from PIL import Image

import tfdebug
from tfdebug.formats.cells import Stored


def png(seed=0, size=(12, 16)):
    """Noise, so that it is no mask and no copy of another."""
    return encoded(np.random.default_rng(seed).integers(0, 256, (*size, 3), np.uint8))


def encoded(pixels, palette=None):
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette([level for colour in palette for level in colour])
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def folder(root, images, files):
    """`images` are names, and `files` maps names to text or bytes."""
    for name, content in ({name: png(seed) for seed, name in enumerate(images)} | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def labels_by_image(dataset):
    names = (dataset.source.relative(file.path) for file in dataset.source.files)
    return {name: dataset.labels.of(row) for row, name in enumerate(names)}


def assert_reader_matches(source, **options):
    """`read(split)` yields every record of the table, in order, and `make_dataset` decodes them."""
    dataset = tfdebug.load(source, **options)
    text = tfdebug.code(dataset)
    assert "tfdebug" not in " ".join(line for line in text.splitlines() if "import" in line)
    module = {}
    exec(text, module)
    splits = dataset.splits
    for code, split in enumerate([[name] for name in splits.names] if splits else [[]]):
        rows = np.flatnonzero(splits.codes == code) if splits else np.arange(dataset.records)
        for record, element in zip(dataset.read(rows), module["read"](*split).as_numpy_iterator(), strict=True):
            for name, feature in dataset.features.items():
                default = {Stored.INT: -1, Stored.FLOAT: np.nan, Stored.BYTES: b""}[feature.kind]
                values = record.values.get(feature.key, [] if feature.parsed else [default])
                expected = np.array(values, object) if feature.is_bytes else values
                np.testing.assert_array_equal(
                    np.ravel(np.array(element[name], object if feature.is_bytes else None)), expected, name
                )
                assert np.ndim(element[name]) == len(feature.parsed), name
        assert list(module["make_dataset"](*split).take(8))
    return dataset
