"""Where a dataset's decisions are kept: with the project, so that a moved dataset finds them and git takes them."""

import os
from pathlib import Path

from tfdebug import storage
from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.source import Source
from tfdebug.text import counted
from tfdebug.tools.curate.decisions.decided import Decided
from tfdebug.tools.curate.decisions.store import DecisionsFile
from tfdebug.tools.curate.output import check_outside, enclosing_source
from tfdebug.tools.review.config import Config, read_config

FILE_NAME = "tfdebug-decisions.jsonl"
NO_FILE = "none"
Named = str | os.PathLike[str] | None


def decisions_file(source: Source, path: Named = None, config: Config | None = None) -> DecisionsFile:
    """The file to save decisions to: the one named, else that of the settings, else the default."""
    file = _file(source, path, config or read_config())
    check_outside(file.path, source)
    return file


def read_decisions(dataset: Dataset, path: Named = None, config: Config | None = None) -> Decided:
    """The decisions of that same file. One that is named must exist, and `none` names no file."""
    if path == NO_FILE:
        return Decided(dataset)
    file = _file(dataset.source, path, config or read_config())
    if path and not file.path.exists():
        raise TfdebugError(f"There is no decisions file {file.path}.")
    return file.read(dataset)


def unapplied(dataset: Dataset, config: Config) -> list[str]:
    """The notice for a copy that is written without the decisions that a scan goes by."""
    decided = read_decisions(dataset, config=config)
    if not (count := sum(decided.counts.values())):
        return []
    return [f"Not applied: {counted(count, 'decision')} in {decided.path}. To apply them, name it with --decisions."]


def _file(source: Source, path: Named, config: Config) -> DecisionsFile:
    if not (name := os.fspath(path or config.decisions or "")):
        return DecisionsFile(_default(source, config))
    if storage.is_remote(name) or name == NO_FILE:
        raise TfdebugError(f"Decisions are kept in a local file, and {name} is not one.")
    return DecisionsFile(Path(name).expanduser())


def _default(source: Source, config: Config) -> Path:
    """The nearest that exists, from the settings' folder or the working folder up. A new one goes in the first."""
    beside_settings = [Path(config.path).absolute().parent] if config.path else []
    paths = [folder / FILE_NAME for folder in (*beside_settings, Path.cwd(), *Path.cwd().parents)]
    # A new file among shards would be taken in by `folder/*`, even where the shards were named one by one.
    with_shards = source.folders if source.format.has_shards and len(source.files) > 1 else ()
    choices = [*filter(os.path.isfile, paths), *(path for path in paths if str(path.parent) not in with_shards)]
    return next((path for path in choices if not enclosing_source(path, source)), Path.home() / FILE_NAME)
