"""Finding the clips that tf.audio.decode_wav refuses, from their headers."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfdebug.codecs import registry
from tfdebug.dataset import Dataset
from tfdebug.results import once_each
from tfdebug.schema.clips import refusals
from tfdebug.text import share
from tfdebug.tools.explain.suspect import Clues, Suspect


def refused(dataset: Dataset, clues: Clues) -> Iterator[Suspect]:
    advice = clues.suspects[0]
    for feature in dataset.features.values():
        if not any(registry.named(label).is_audio for label in feature.summary.formats):
            continue
        column = dataset.column(feature.name)
        bad = refusals(column)
        if not any(re.search(fault.error, clues.words) for fault in bad.faults):
            continue
        clips = feature.summary.values["bytes"]
        message = f"{feature.name}: {share(len(bad.indices), clips, 'clip')} not the whole 16-bit PCM file "
        message += f"that decode_wav needs: {bad.tally}."
        found = replace(advice, message=message, check="", confirmed=True, feature=feature.name)
        if 2 * len(bad.indices) < clips:
            skip = "dataset = dataset.ignore_errors(log_warning=True)  # right after the map that decodes"
            found = replace(found, fix=f"{advice.fix} Until then, leave them out.", line=skip)
        yield replace(found, locations=dataset.locations(once_each(column.value_rows[bad.indices])))
        return
    yield advice  # the records may hold only the paths of the clips
