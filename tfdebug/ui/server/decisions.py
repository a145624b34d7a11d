"""Where a visitor's decisions go."""

import functools
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from tfdebug import redaction
from tfdebug.formats.source import Source
from tfdebug.lessons.demo import generated_root
from tfdebug.table.leases import Lease, lease_of
from tfdebug.tools.curate.decisions.place import FILE_NAME, decisions_file
from tfdebug.tools.curate.decisions.store import DecisionsFile
from tfdebug.ui.server import privacy
from tfdebug.ui.server.visitors import this_visitor


def is_the_projects(source: Source) -> bool:
    """False where the decisions last only as long as the server: for visitors, uploads, the demo and the examples."""
    is_generated = Path(source.root).is_relative_to(generated_root())
    return not (privacy.in_force().shared or is_generated or lease_of(source.names))


def file_for(source: Source) -> DecisionsFile:
    if is_the_projects(source):
        return decisions_file(source)
    owner = xxh3_128_hexdigest(ascii((this_visitor(), source.names)).encode())
    file = DecisionsFile(Path(_temporary_folder(), owner, FILE_NAME))
    if file.path.exists():
        _show_as_downloaded(file.path)
    return file


@functools.cache
def _show_as_downloaded(path: Path) -> None:
    """So that the commands on a page work beside a download of it."""
    redaction.alias_paths({str(path): FILE_NAME})


@functools.cache
def _temporary_folder() -> str:
    return Lease("tfdebug-decisions-").folder
