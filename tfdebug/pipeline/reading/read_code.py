"""The TensorFlow that opens a source: a function `read` that returns the stored elements of a split, in order."""

import re
import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfdebug.dataset import Dataset
from tfdebug.formats.base import Order
from tfdebug.formats.cells import Payload
from tfdebug.formats.code import secret_code
from tfdebug.formats.code.file_code import SHUFFLING_FILES, root_of
from tfdebug.formats.code.splits import Splits
from tfdebug.formats.source import File, Source
from tfdebug.pipeline.expressions import definition
from tfdebug.runtime.code import literal
from tfdebug.table.table import Table
from tfdebug.text import counted

STANDARD_IMPORTS = {"import glob": "glob.", "import os": "os.sep", "import urllib.parse": "urllib.parse."}
OTHER_IMPORTS = {"import fsspec": "fsspec.", "import numpy as np": "np.load("}


@dataclass(frozen=True)
class ReadCode:
    preamble: str
    """Imports and constants."""
    function: str
    call: str
    splits: Splits


_written: "weakref.WeakKeyDictionary[Table, dict[Order, ReadCode]]" = weakref.WeakKeyDictionary()
"""Kept by table, since patterns are checked against the folder, and no reading changes them."""


def read_code(dataset: Dataset, order: Order) -> ReadCode:
    source = dataset.source
    written = _written.setdefault(dataset.table, {})
    if order not in written:
        files = source.format.files_to_read(source)
        hidden = len(source.files) - len(files)
        notes = [f"# Left out: {counted(hidden, f'hidden {source.format.noun}')}."] if hidden else []
        written[order] = _code(source, without_logs(dataset.table, files), notes, order)
    return written[order]


def read_one_file(source: Source, file: File) -> ReadCode:
    return _code(source, [file._replace(split="")], [], Order())


def without_logs(table: Table, files: Sequence[File]) -> Sequence[File]:
    """A TensorBoard log beside the shards holds records too, but no Examples."""
    others = np.bincount(table.file[table.payload == Payload.OTHER], minlength=len(table.file_rows))
    logs = {table.source.files[index].path for index in np.flatnonzero((others > 0) & (others == table.file_rows))}
    return [file for file in files if file.path not in logs] or files


def _code(source: Source, files: Sequence[File], notes: list[str], order: Order) -> ReadCode:
    splits = Splits.of(files)
    constants, body = source.format.read_lines(source, files, order)
    root = f"ROOT = {literal(root_of(source))}  # the one line to edit if the data moves"
    imports = [line for line in constants if line.startswith(("import ", "from "))]
    constants = [line for line in constants if line not in imports]
    definitions = [line for line in constants if line.startswith("\n")]
    preamble = "\n".join([*_imports(source, [*definitions, *body], imports), "", root, *notes, *constants])
    if secret_code.has_secrets(source):
        preamble += f"\n\n\n{secret_code.download_code(source)}"
    takes_shuffle = SHUFFLING_FILES[0] in body
    parameters = ", ".join(filter(None, [splits.parameter, "shuffle=False" if takes_shuffle else ""]))
    arguments = ", ".join(filter(None, [splits.argument, "shuffle" if takes_shuffle else ""]))
    function = definition(f"read({parameters})", [*splits.check_lines(), *body])
    return ReadCode(preamble, function, f"read({arguments})", splits)


def _imports(source: Source, body: list[str], asked: list[str]) -> list[str]:
    text = "\n".join(body)
    needed = {line for line, use in (STANDARD_IMPORTS | OTHER_IMPORTS).items() if use in text}
    needed.update(asked)
    needed.update(secret_code.IMPORTS if secret_code.has_secrets(source) else ())
    standard = sorted(line for line in needed if re.split(r"[ .]", line)[1] in sys.stdlib_module_names)
    others = [*sorted(needed - set(standard)), "import tensorflow as tf"]
    return [*standard, "", *others] if standard else others
