"""The dropped records as a list, and the lines that leave them out in tf.data, for data that stays as it is."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.code.file_code import name_of, root_of
from tfdebug.runtime.code import literal
from tfdebug.tools.curate.decisions.decided import Decided

LIST_NAME = "excluded.json"
LOOKUP = """
with open(LIST) as file:
    keys = [f"{ROOT}/{entry['file']}:{entry.get('split', '')}:{entry.get('record', 0)}" for entry in json.load(file)]
keys = tf.constant([key.encode(errors="surrogateescape") for key in keys], tf.string)
EXCLUDED = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, tf.ones(len(keys), tf.int32)), 0)


def is_kept(path, record=0, split=""):
    start = tf.strings.substr(path, 0, tf.strings.length(ROOT + "/"))
    tf.debugging.assert_equal(start, ROOT + "/", "A path does not begin with ROOT, so nothing would be excluded.")
    return EXCLUDED.lookup(tf.strings.join([path, split, tf.as_string(record)], ":")) == 0

"""
FOR_FILES = """
# Filter your dataset of paths, in any order, before they are read:
#     files = files.filter(is_kept)
"""
FOR_SHARDS = """
def read_shard(path, compression={compression}):
    records = tf.data.TFRecordDataset(path, compression).enumerate()
    return records.filter(lambda number, _: is_kept(path, number)).map(lambda _, record: record)


# Records are counted within each shard, so use this in place of TFRecordDataset. Any shuffling may follow:
#     dataset = files.interleave(read_shard)
"""
FOR_EXAMPLES = """
def without_excluded(examples, path, split=""):
    return examples.enumerate().filter(lambda number, _: is_kept(path, number, split)).map(lambda _, example: example)


# Give it the examples of one file and split in stored order, before any shuffling:
#     dataset = without_excluded(dataset, ROOT + {name}, {split})
"""


def exclusion_list(dataset: Dataset, decided: Decided) -> str:
    """JSON with an entry a line: the `file` from the dataset's root, and where it holds several, which `record`."""
    source = dataset.source
    rows = np.flatnonzero(~decided.stays)
    lines = []
    for index, record in zip(dataset.table.file[rows], dataset.table.record_numbers(rows).tolist(), strict=True):
        file = source.files[index]
        entry: dict[str, str | int] = {"file": name_of(source, file.path)}
        if not source.format.is_file_a_record:
            # One .npz may hold several splits, each counted from 0.
            entry |= {"record": record} if source.format.stores_examples else {"split": file.split, "record": record}
        lines.append(f"\n  {json.dumps(entry)}")
    return f"[{','.join(lines)}\n]\n"


def is_exclusion_list(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'\[\s+(\]|\{"file": )', file.read(32)))


def exclusion_code(dataset: Dataset, list_path: str = LIST_NAME) -> str:
    """A module without tfdebug, which reads the list."""
    source = dataset.source
    if source.format.is_file_a_record:
        use = FOR_FILES
    elif source.format.stores_examples:
        ((compression, _),) = Counter(file.compression for file in source.files).most_common(1)
        use = FOR_SHARDS.format(compression=literal(compression))
    else:
        first = source.files[0]
        use = FOR_EXAMPLES.format(name=literal(f"/{name_of(source, first.path)}"), split=literal(first.split))
    constants = f"ROOT = {literal(root_of(source))}  # as your paths begin\nLIST = {literal(list_path)}\n"
    return f"import json\n\nimport tensorflow as tf\n\n{constants}{LOOKUP}{use}"
