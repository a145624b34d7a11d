"""Downloads that work on another machine, though their data was generated on this one."""

import base64
import io
import zipfile
from pathlib import Path
from typing import Any

from tfdebug.lessons.demo import generated_root
from tfdebug.redaction import redacted, renamed

UNPACK = """\
if not os.path.exists({name!r}):
    zipfile.ZipFile(io.BytesIO(base64.urlsafe_b64decode({data!r}))).extractall()
"""


def portable(text: str, file_name: str) -> str:
    """The text of a download, redacted. It names a generated folder by its last name, and code brings that along."""
    used = []
    if generated_root().name in text:
        for folder in sorted(generated_root().glob("*")):
            if (moved := renamed(text, str(folder), folder.name)) != text:
                used.append(folder)
                text = moved
    text = redacted(text)
    if used and file_name.endswith(".py"):
        return f"{_unpacking(used)}\n{text}"
    if used and file_name.endswith(".ipynb"):
        return _with_first_cell(text, _unpacking(used))
    return text


def zipped(folder: Path) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return file.getvalue()


def _unpacking(folders: list[Path]) -> str:
    steps = [UNPACK.format(name=folder.name, data=base64.urlsafe_b64encode(zipped(folder))) for folder in folders]
    return "\n".join(["# The example's data, unpacked on the first run", "import base64, io, os, zipfile\n", *steps])


def _with_first_cell(notebook: str, code: str) -> str:
    import nbformat

    v4: Any = nbformat.v4
    document = v4.reads(notebook)
    document.cells.insert(0, v4.new_code_cell(code, metadata={"jupyter": {"source_hidden": True}}))
    return str(v4.writes(document))
