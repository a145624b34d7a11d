"""A pattern or a path that finds no file, and a pattern that takes in too much."""

import glob
import os
from collections.abc import Callable
from dataclasses import replace

from tfdebug import storage
from tfdebug.codecs import registry
from tfdebug.findings import Cause
from tfdebug.formats import names
from tfdebug.formats.tfrecord.format import ENDING
from tfdebug.formats.tfrecord.frames import HEADER, frame_length
from tfdebug.text import listed
from tfdebug.tools.explain.missing_files import with_nearest
from tfdebug.tools.explain.suspect import Clues, Suspect
from tfdebug.tracing.adapter.nodes import NodeKind
from tfdebug.tracing.failures.listings import Listing, listings
from tfdebug.tracing.failures.patterns import narrowed, nearest_patterns
from tfdebug.tracing.failures.raised import Raised, Verdict, certain
from tfdebug.tracing.failures.strings import IMAGE_DECODER
from tfdebug.tracing.fixes import rewrites
from tfdebug.tracing.fixes.rewrites import Suggestion

AUDIO_SUFFIXES = (".wav", ".mp3", ".flac", ".ogg", ".m4a")
CORRECT = "Correct the folder, the suffix and its case. A relative path starts at {}."


def unmatched(latest: int | None = None) -> Verdict | None:
    """For where a list of files turns out empty: the patterns that matched nothing, among so many of the latest."""
    empty = list({each.pattern: each for each in listings()[:latest] if not each.files}.values())
    if not empty:
        return None
    suspect = _with_nearest(f"No file matches {listed([each.pattern for each in empty])}.", empty[0].pattern)
    fixes = [fix for listing in empty[:1] for fix in nearest_patterns(listing)]
    return Verdict(replace(suspect, fix=fixes[0].advice) if fixes else suspect, fixes)


def _with_nearest(message: str, path: str) -> Suspect:
    suspect = Suspect(Cause.NO_FILES, message, fix=CORRECT.format(os.getcwd()), confirmed=True)
    return with_nearest(suspect, Clues({"path": path}), None, may_list=True)


def no_files(raised: Raised) -> Verdict | None:
    kind, clues = raised.known
    if kind == "no_match" and (verdict := unmatched(latest=1)):
        return verdict
    if _comes_from_an_empty_list(raised) and (verdict := unmatched()):
        return verdict
    named = getattr(raised.tried.error, "filename", None)
    path = _path_read(raised) or (named if isinstance(named, str) else clues.word("path").strip())
    if not raised.usual or raised.usual[0].cause is not Cause.NO_FILES or not path or storage.is_remote(path):
        return None
    if kind == "no_match" or os.path.exists(path):
        suspect = raised.usual[0]
        return Verdict(replace(_with_nearest(suspect.message, path), fix=suspect.fix))
    if glob.has_magic(path) and glob.glob(path):
        return _unexpanded(raised, path)
    return Verdict(_with_nearest(f"There is no file or folder {path}.", path))


def _comes_from_an_empty_list(raised: Raised) -> bool:
    """TensorFlow takes one for floats, which the code then cannot use as paths."""
    kind, clues = raised.known
    sources = raised.tried.probes(NodeKind.SOURCE) if raised.in_building else []
    empty = [part.dtype for source in sources if source.node.cardinality == 0 for part in source.parts]
    if kind == "slices_of_unequal_length":
        return 0 in (clues.number("one"), clues.number("other"))
    return kind == "empty_file_list" or "float32" in empty or (kind == "empty_shuffle" and bool(empty))


def _unexpanded(raised: Raised, pattern: str) -> Verdict:
    advice = "List the files first: this reader takes paths, and expands no pattern."
    readers = [call for call in rewrites.written(raised.tried.call) if raised.op is None]
    given = [(call, f"sorted(tf.io.gfile.glob({call.argument(0, 'filenames')}))") for call in readers]
    fix = Suggestion(advice, [call.with_argument(0, "filenames", files) for call, files in given], is_guess=True)
    return certain(Cause.NO_FILES, f"{pattern} is taken as the name of one file.", advice, [fix])


def _path_read(raised: Raised) -> str:
    """Of the file that a reader was at, or that `read_file` failed on."""
    blame = raised.tried.blame
    if blame and blame.probe.kind is NodeKind.READER and blame.reading:
        return os.fsdecode(blame.reading[0])
    return os.fsdecode(raised.given) if raised.callee.name == "ReadFile" and isinstance(raised.given, bytes) else ""


def stray(raised: Raised) -> Verdict | None:
    """A file that is neither named like the data nor holds it, beside others that are data."""
    name = raised.callee.name
    blame = raised.tried.blame
    files = [location.file for location in raised.locations]
    path = _path_read(raised) or (files[0] if len(files) == 1 else "")
    if not blame or not path or storage.is_remote(path) or not os.path.exists(path):
        return None
    if blame.probe.node.name == "TFRecordDataset":
        return _among(path, "TFRecord file", _is_shard)
    if name == "ReadFile" and os.path.isdir(path):
        return _only_folders(path) or _among(path, "file", os.path.isfile)
    if not isinstance(raised.given, bytes) or len(raised.given) != os.path.getsize(path):
        return None
    if IMAGE_DECODER.match(name) and not registry.read_header(raised.given).codec.is_image_file:
        return _among(path, "image", lambda file: _ends_in(file, names.IMAGE_SUFFIXES))
    if name == "DecodeWav" and not raised.given.startswith(b"RIFF"):
        return _among(path, "clip", lambda file: _ends_in(file, AUDIO_SUFFIXES))
    return None


def _listing_of(path: str) -> Listing | None:
    name = names.name_of(path)
    return next((each for each in listings() if name in map(names.name_of, map(os.fsdecode, each.files))), None)


def _only_folders(path: str) -> Verdict | None:
    listing = _listing_of(path)
    if not listing or not all(map(os.path.isdir, listing.files)):
        return None
    message = f"The pattern {listing.pattern} matches only folders, and no file."
    return certain(Cause.NO_FILES, message, "Add /* and the files' suffix to it.", nearest_patterns(listing))


def _ends_in(path: str, suffixes: tuple[str, ...]) -> bool:
    return path.lower().endswith(suffixes) and not names.is_hidden(names.name_of(path))


def _is_shard(path: str) -> bool:
    name = names.name_of(path)
    if names.is_hidden(name) or not os.path.isfile(path):
        return False
    if ENDING.search(name.lower()) or name.endswith((".gz", ".zlib")):
        return True
    with open(path, "rb") as file:
        return frame_length(file.read(HEADER)) is not None


def _among(path: str, noun: str, is_data: Callable[[str], bool]) -> Verdict | None:
    name = names.name_of(path)
    listing = _listing_of(path)
    beside = listing.files if listing else glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*"))
    files = list(map(os.fsdecode, beside))
    data = list(filter(is_data, files))
    if is_data(path) or not data:
        return None
    strays = [name, *sorted(set(map(names.name_of, set(files) - set(data))) - {name})] if listing else [name]
    taker = f"The pattern {listing.pattern}" if listing else "The list of files"
    message = f"{taker} takes in {listed(strays)}, which {'is no' if len(strays) == 1 else 'are no'} {noun}"
    message += "." if len(strays) == 1 else "s."
    advice = "Narrow the pattern, or move what is not data out of the folder."
    return certain(Cause.STRAY_FILE, message, advice, narrowed(listing, data) if listing else ())
