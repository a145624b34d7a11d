"""Which record TensorFlow died on."""

from tfdebug.codecs.decoding import tensorflow_decodes
from tfdebug.pipeline.reading.reader import Reader
from tfdebug.runtime.pool import CrashError


def blamed(crash: CrashError, reader: Reader, rows: list[int]) -> CrashError:
    """The crash with its record: the only one, or the one whose image crashes the decoder on its own."""
    table = reader.dataset.table

    def naming(row: int) -> CrashError:
        return CrashError(crash.how, f"record {table.number(row)} ({table.location(row)})")

    if len(rows) == 1:
        return naming(rows[0])
    images = [feature for feature in reader.features if feature.is_encoded_image]
    for record in reader.dataset.read(rows):
        for feature in images:
            values = (value for value in record.values.get(feature.key, ()) if isinstance(value, bytes))
            if any(tensorflow_decodes(feature.reading.unwrap(value)).has_crashed for value in values):
                known_crashes(reader)[record.row] = naming(record.row)
                return naming(record.row)
    return crash


def known_crashes(reader: Reader) -> dict[int, CrashError]:
    """By row, so that a class that opens the same batch does not wait for a new process each time."""
    names = tuple(feature.name for feature in reader.features)
    return reader.dataset.remember(("crashes", names), dict)
