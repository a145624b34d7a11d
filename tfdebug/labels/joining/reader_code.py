"""The generated `read()` of a labelled folder. It reads the user's own label files, and matches them as tfdebug did."""

import inspect
import os
import re
from collections.abc import Iterator, Sequence

from tfdebug import storage
from tfdebug.formats.base import Lines, Order
from tfdebug.formats.cells import Stored
from tfdebug.formats.code import secret_code
from tfdebug.formats.code.file_code import download_lines, file_code, list_lines, loading_lines, root_of
from tfdebug.formats.code.splits import NO_SPLIT, Splits
from tfdebug.formats.folder.format import label_lines
from tfdebug.formats.source import File, Source
from tfdebug.labels.joining.features import Joined
from tfdebug.labels.joining.labels import labels_of
from tfdebug.labels.joining.matching import image_key
from tfdebug.runtime.code import indent, literal
from tfdebug.storage import credentials

LOCAL_FILES = """\
def read_bytes(name):
    with open(ROOT + "/" + name, "rb") as file:
        return file.read()


def find_files(pattern):
    return sorted(name.replace(os.sep, "/") for name in glob.glob(pattern, root_dir=ROOT + "/", recursive=True))"""
REMOTE_FILES = """\
def read_bytes(name):
    with {opening} as file:
        return file.read()


def find_files(pattern):
    system, root = fsspec.core.url_to_fs(ROOT)
    return sorted({name} for path in system.glob(glob.escape(root) + "/" + pattern))"""
READ_LABELS = '''\
def read_labels(names):
    """The features of each image. Where an image is listed twice, the first counts."""
    annotations = [{{}} for _ in names]
    for entries, folder, depth, spelling, split in [
{sets}
    ]:
        inside = [(name, own) for name, own in zip(names, annotations) if name.startswith(folder)]
        by_key = {{}}
        for image, features in entries if inside else ():
            by_key.setdefault(image_key(image, depth, spelling), {{"split": split, **features}} if split else features)
        for name, own in inside:
            for feature, value in by_key.get(image_key(name, depth, spelling), {{}}).items():
                if own.get(feature) in (None, ""):
                    own[feature] = value
    return annotations'''
COLUMN = '''\
def column(annotations, feature, dtype, convert, default=None):
    """A feature of every image: a list each, or given a default, one value each."""
    lists = [own.get(feature, []) for own in annotations]
    lists = [values if isinstance(values, (list, tuple)) else [values] for values in lists]
    if default is not None:
        return tf.constant([convert(values[0]) if values else default for values in lists], dtype)
    flat = tf.constant([convert(value) for values in lists for value in values], dtype)
    return tf.RaggedTensor.from_row_lengths(flat, tf.constant([len(values) for values in lists], tf.int64))'''
TYPES = {
    Stored.INT: ("tf.int64", "int", "-1"),
    Stored.FLOAT: ("tf.float32", "float", 'float("nan")'),
    Stored.BYTES: ("tf.string", "str", '""'),
}


def read_lines(source: Source, files: Sequence[File], features: Sequence[Joined], order: Order) -> Lines:
    constants, lines = _finding_lines(source, files)
    columns = ['"image": tf.constant(paths, tf.string),']
    if source.classes:
        class_constants, class_lines = label_lines(source, files)
        constants += class_constants
        lines += class_lines
        columns.append('"label": tf.constant(labels, tf.int64),')
    lines += download_lines(source)
    for feature in features:
        if feature.classes and not feature.are_files:
            constants += _class_lines(feature)
        columns.append(f"{literal(feature.name)}: {_column(feature, bool(download_lines(source)))},")
    loaded = ['"image": tf.io.read_file(file["image"]),']
    for name in (literal(feature.name) for feature in features if feature.are_files):
        loaded.append(f'{name}: tf.cond(file[{name}] == "", lambda: "", lambda: tf.io.read_file(file[{name}])),')
    lines += ["files = tf.data.Dataset.from_tensor_slices({", *indent(columns), "})"]
    return [*constants, *_definitions(source)], [*lines, *loading_lines(loaded, order)]


def _finding_lines(source: Source, files: Sequence[File]) -> Lines:
    """Statements that set `names`, `paths` and `annotations`, which has the labels of each."""
    labels = labels_of(source)
    names = "[urllib.parse.unquote(name) for name in names]" if credentials.is_web(source.root) else "names"
    reading = f"annotations = read_labels({names})"
    splits = Splits.of(files)
    calls = [own.labels.code(root_of(source)).call for own in labels.taken if own.labels.holds_images]
    masks = " | ".join(f"{{mask for _, own in {call} for mask in own.values()}}" for call in calls)
    # Patterns tell splits apart only where each folder holds one.
    places = {(os.path.dirname(file.path), file.split) for file in files}
    if len(places) == len(dict(places)) or len(labels.other_splits) > 1:
        constants, lines = file_code(source, files, masks)
        return constants, [*lines, reading]
    constants, (*lines, paths) = file_code(source, [file._replace(split="") for file in files], masks)
    default = literal("".join(labels.other_splits) or NO_SPLIT)
    lines += [
        reading,
        f'is_in_split = [(own.get("split") or {default}) == split for own in annotations]',
        "names = list(itertools.compress(names, is_in_split))",
        "annotations = list(itertools.compress(annotations, is_in_split))",
    ]
    return ["import itertools", *constants, *list_lines("SPLITS = ", splits.names)], [*lines, paths]


def _constant(feature: Joined) -> str:
    return "CLASSES" if feature.role == "label" else re.sub(r"\W+", "_", feature.name.upper()) + "_CLASSES"


def _class_lines(feature: Joined) -> list[str]:
    if feature.is_numbered:
        return list_lines(f"{_constant(feature)} = ", list(feature.classes.values()))
    entries = (f"{number}: {literal(name)}," for number, name in sorted(feature.classes.items()))
    return [f"{_constant(feature)} = {{", *indent(entries), "}"]


def _column(feature: Joined, is_downloaded: bool) -> str:
    dtype, convert, default = TYPES[feature.kind]
    if feature.is_numbered:
        convert = f"lambda name: {_constant(feature)}.index(str(name))"
    elif feature.are_files:
        convert = 'lambda name: download(ROOT + "/" + name)' if is_downloaded else 'lambda name: ROOT + "/" + name'
    last = "" if feature.is_list else f", default={default}"
    return f"column(annotations, {literal(feature.name)}, {dtype}, {convert}{last})"


def _definitions(source: Source) -> Iterator[str]:
    """Their imports are lines of their own, which `read_code` moves to the top."""
    imports = {"import glob", "import os", "import re", "import unicodedata"}
    functions: dict[str, str] = {}
    sets = []
    for own in labels_of(source).taken:
        code = own.labels.code(root_of(source))
        imports.update(code.imports)
        name = code.call.partition("(")[0]
        if code.function not in functions:
            namesakes = sum(taken.partition("__")[0] == name for taken in functions.values())
            functions[code.function] = f"{name}__{namesakes + 1}" if namesakes else name
        folder, depth, spelling = own.match.rule
        call = functions[code.function] + code.call.removeprefix(name)
        sets.append(f"({call}, {literal(folder)}, {depth}, {literal(spelling)}, {literal(own.split)}),")
    texts = [text.replace(f"def {name.partition('__')[0]}(", f"def {name}(") for text, name in functions.items()]
    # Two layouts may bring the same helper.
    texts = [block for text in texts for block in text.strip().split("\n\n\n")]
    reading = READ_LABELS.format(sets="\n".join(indent(indent(sets))))
    yield from sorted(imports)
    for text in dict.fromkeys([_file_functions(source), *texts, inspect.getsource(image_key), reading, COLUMN]):
        yield f"\n\n{text.rstrip()}"


def _file_functions(source: Source) -> str:
    if not storage.is_remote(source.root):
        return LOCAL_FILES
    name = "urllib.parse.unquote(path[len(root) + 1 :])" if credentials.is_web(source.root) else "path[len(root) + 1 :]"
    if secret_code.has_secrets(source):
        return REMOTE_FILES.format(name=name, opening='open(download(ROOT + "/" + name), "rb")')
    return REMOTE_FILES.format(name=name, opening='fsspec.open(ROOT + "/" + name)')
