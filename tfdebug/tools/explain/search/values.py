"""Finding the values that a decoder refuses."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tfdebug.codecs import SERIALIZED_TENSOR, registry
from tfdebug.codecs.codec import Codec
from tfdebug.codecs.decoding import tensorflow_decodes
from tfdebug.codecs.dtypes import DTYPE_NUMBERS
from tfdebug.dataset import Dataset
from tfdebug.findings import Cause
from tfdebug.formats.cells import Payload
from tfdebug.formats.folder.keras_rules import keras_view
from tfdebug.formats.tfrecord.bare import is_in_strings
from tfdebug.passes.job import Job
from tfdebug.results import Array, once_each
from tfdebug.schema.feature import Feature
from tfdebug.table.column import Column
from tfdebug.table.fetch import bytes_values, sample_values
from tfdebug.text import counted
from tfdebug.tools.explain import usual_suspects as usual
from tfdebug.tools.explain.search import files
from tfdebug.tools.explain.suspect import Clues, Suspect, confirmed, is_data, unfixable
from tfdebug.tools.fix import Proposal, not_empty
from tfdebug.tools.review.checks import folders

DECODED_SINGLY = 200


def unknown_format(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    length = clues.number("length")
    named = clues.word("formats").upper()  # another version of TensorFlow reads other formats than this one
    for feature, column in _binary(dataset):
        is_read = registry.which(
            column["format"], lambda codec: _is_named(codec, named) if named else codec.has_decoder
        )
        sized = column["length"] > 0 if length is None else column["length"] == length
        if not _holds_files(feature):
            if cause := _holds_something_else(dataset, feature, sized, "image files"):
                yield cause
                break
        elif (odd := sized & ~is_read).any():
            index, value = next(iter(sample_values(column, np.flatnonzero(odd)[:1]).items()))
            found = registry.numbered(column["format"][index])
            first = f"The first is {found.label}." if found.has_header else f"The first starts with {value[:16]!r}."
            if found.has_decoder:
                yield _for_another_decoder(dataset, feature, odd & (column["format"] == found.number), found.name)
            else:
                yield _bad_images(dataset, feature, odd, f"in no format that TensorFlow decodes. {first}")
            break
    yield from files.strays_among_images(dataset, is_empty=False)


def empty(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    for feature, column in _binary(dataset):
        if not _holds_files(feature) and feature.summary.length:
            continue
        # An absent value becomes an empty one under default_value="".
        absent = np.flatnonzero(column["count"] == 0) if not feature.parsed else np.zeros(0, int)
        if len(rows := np.union1d(column.value_rows[column["length"] == 0], absent)):
            name = feature.name
            message = f"{name} is empty in {len(rows):,} of {counted(dataset.records, 'record')}."
            if feature.parsed or not feature.summary.length:
                yield unfixable(Cause.EMPTY, message, "Write those records again.", dataset.locations(rows), name)
            else:
                yield confirmed(Cause.EMPTY, message, rows, Proposal(dataset, name, keep=not_empty(name)))
            break
    yield from files.strays_among_images(dataset, is_empty=True)


def broken(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    length = clues.number("length")
    for feature, column in _binary(dataset, lambda feature: feature.is_encoded_image):
        suspects = column["format"] > 0 if length is None else column["length"] == length
        if (name := clues.word("format").upper()) and length is None:
            suspects &= column["format"] == registry.named(name).number
        if errors := _decoding_errors(dataset, feature, np.flatnonzero(suspects)):
            bad = np.isin(np.arange(len(suspects)), list(errors))
            yield _bad_images(dataset, feature, bad, f"cut short or corrupt. TensorFlow says: {errors[min(errors)]}")
            return
    # TensorFlow 1's decode_jpeg says the same of raw pixels, and of other formats.
    if length is not None:
        yield from unknown_format(dataset, replace(clues, groups={**clues.groups, "formats": clues.word("format")}))


def other_decoder(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    name = clues.word("format").upper()
    for feature, column in _binary(dataset, lambda feature: name in feature.summary.formats):
        yield _for_another_decoder(dataset, feature, column["format"] == registry.named(name).number, name)
        return


def gifs(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    for suspect in other_decoder(dataset, Clues({"format": "GIF"})):
        fact = f"{suspect.feature} is GIF in {counted(len(suspect.locations), 'record')}."
        yield replace(suspect, message=f"{fact} {clues.suspects[0].message}")


def any_bad_image(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    """Whatever fails to decode, in any words. Versions of TensorFlow word one fault in several ways."""
    if any(map(_holds_files, dataset.features.values())):
        for search in (empty, unknown_format, broken):
            yield from search(dataset, Clues({}))


def tensor_type(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    stored = clues.dtype("stored")
    inner = next(filter(is_in_strings, dataset.features), "")
    if stored == "string" and inner and len(rows := np.flatnonzero(dataset.table.payload == Payload.TENSOR)):
        fact = "Each record is a serialized tensor of strings. Parse it as tf.string first, and then each string."
        yield confirmed(Cause.DTYPE, fact, rows, Proposal(dataset, inner))
        return
    for feature, column in _binary(dataset, lambda feature: feature.reading.codec is SERIALIZED_TENSOR):
        if len(rows := once_each(column.value_rows[column["dtype"] == DTYPE_NUMBERS.get(stored, -1)])):
            fact = f"{feature.name} was serialized as {stored} in {counted(len(rows), 'record')}."
            yield confirmed(Cause.DTYPE, f"{fact} {usual.TENSOR_DTYPE.message}", rows, Proposal(dataset, feature.name))
            return


def not_a_tensor(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    for feature, column in _binary(dataset):
        others = (column["format"] != SERIALIZED_TENSOR.number) & (column["length"] > 0)
        if cause := _holds_something_else(dataset, feature, others, "serialized tensors"):
            yield cause
            return


def base64_alphabet(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    for feature, column in _binary(dataset, lambda feature: feature.reading.is_base64):
        values = bytes_values(column, np.arange(len(column["length"])))
        if (standard := np.array([b"+" in value or b"/" in value for value in values])).any():
            rows = once_each(column.value_rows[standard])
            message = f"{feature.name} has + or / in {counted(len(rows), 'record')}. TensorFlow decodes only - and _."
            converting = dataset.with_reading(feature.name, replace(feature.reading, web_safe=False))
            yield confirmed(Cause.BASE64, message, rows, Proposal(converting, feature.name))
            return


def _binary(dataset: Dataset, where: Callable[[Feature], bool] = lambda _: True) -> list[tuple[Feature, Column]]:
    """Image files first, since those are what a decoder is most likely given."""
    features = [f for f in dataset.features.values() if f.is_bytes and is_data(dataset, f) and where(f)]
    features.sort(key=lambda feature: (not _holds_files(feature), -feature.stored_bytes))
    return [(feature, dataset.column(feature.name)) for feature in features]


def _is_named(codec: Codec, formats: str) -> bool:
    return codec.has_decoder and codec.name.upper() in formats


def _for_another_decoder(dataset: Dataset, feature: Feature, values: Array, format: str) -> Suspect:
    rows = once_each(dataset.column(feature.name).value_rows[values])
    message = f"{feature.name} is {format} in {counted(len(rows), 'record')}, and the decoder is for another format."
    return confirmed(Cause.BAD_IMAGE, message, rows, Proposal(dataset, feature.name))


def _holds_files(feature: Feature) -> bool:
    return feature.is_encoded_image and not feature.reading.is_base64


def _holds_something_else(dataset: Dataset, feature: Feature, values: Array, expected: str) -> Suspect | None:
    # A short hash or a nested message beside good images is not what was decoded.
    if not values.any() or not (feature.has_pixels or feature == dataset.main_feature):
        return None
    codec = registry.named(feature.reading.encoding)
    message = f"{feature.name} holds {codec.holds}, not {expected}. {feature.evidence}"
    rows = once_each(dataset.column(feature.name).value_rows[values])
    if feature.reading.dtype == "string":
        advice = "Store the file's bytes, not its path or str()." if codec.is_text else usual.RAW_NOT_ENCODED.fix
        return unfixable(codec.cause, message, advice, dataset.locations(rows), feature.name)
    return confirmed(codec.cause, message, rows, Proposal(dataset, feature.name))


def _bad_images(dataset: Dataset, feature: Feature, bad: Array, what: str) -> Suspect:
    rows = once_each(dataset.column(feature.name).value_rows[bad])
    if np.isin(rows, folders.rows_of(dataset, keras_view(dataset.source).hidden_images)).all():
        paths = [location.file for location in dataset.locations(rows)]
        return files.strays_in_a_class(dataset.source, paths, what.rstrip("."))
    message = f"{feature.name}: {counted(int(bad.sum()), 'image is', 'images are')} {what}"
    repair = "To leave such images out for good: tfdebug repair SOURCE --out DIR --drop undecodable_image"
    return confirmed(Cause.BAD_IMAGE, f"{message} {repair}", rows, Proposal(dataset, feature.name, skips_errors=True))


def _decoding_errors(dataset: Dataset, feature: Feature, indices: Array) -> dict[int, str]:
    """Only decoding shows a cut in the pixels. Many images go through the pixel pass, which is cached."""
    if len(indices) <= DECODED_SINGLY or feature.reading.is_base64:
        values = bytes_values(dataset.column(feature.name), indices)
        errors = (tensorflow_decodes(feature.reading.unwrap(value)).error for value in values)
        return {index: error for index, error in zip(indices.tolist(), errors, strict=True) if error}
    from tfdebug.passes.pixels.pixel_pass import PixelPass

    suspects = set(indices.tolist())
    measures = Job(PixelPass(dataset)).run().pixels[feature.name]
    return {index: error for index, error in measures.errors.items() if index in suspects}
