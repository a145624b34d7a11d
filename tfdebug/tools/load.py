"""From the names of the sources to a `Dataset`."""

import os
from collections.abc import Mapping, Sequence

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.formats.source import Source
from tfdebug.labels.joining.opening import open_source
from tfdebug.passes.job import Job
from tfdebug.passes.progress import OnProgress
from tfdebug.passes.structure import StructurePass

Path = str | os.PathLike[str]
Sources = Dataset | Path | Sequence[Path]


def load(
    sources: Sources,
    *,
    labels: Path | Sequence[Path] = (),
    columns: Mapping[str, str] | None = None,
    read_as: Mapping[str, str] | None = None,
    schema: Path | None = None,
    sample: int | None = None,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
) -> Dataset:
    """Run the structure pass, or take it from the cache. Every other function accepts the result in place of a path.

    Args:
        sources: Files, folders, patterns or URLs, or a dataset that is already loaded.
        labels: The label files or folders to read with an image folder, or `"none"`. By default they are found.
        columns: A table's columns by what they hold, as in `{"file": "id", "label": "breed"}`.
        read_as: A reading, a role or both for some features, as in `{"depth": "raw uint16 480x640 role=mask"}`.
        schema: A file written by `dataset.schema.save`. `read_as` wins over it.
        sample: Read only about this many records, spread over the dataset.
        scheduler: The address of a Dask scheduler to run the pass on.
        on_progress: Called as the pass goes on.

    Returns:
        The record table with each feature's reading and role.

    >>> from tfdebug.lessons.demo import demo_folder
    >>> dataset = load(demo_folder())
    >>> dataset.schema.label.name
    'label'
    >>> load(dataset, read_as={"grey_raw": "role=mask"}).feature("grey_raw").is_mask
    True
    """
    if isinstance(sources, Dataset):
        if sample is not None:
            raise TfdebugError("A loaded dataset cannot be sampled. Give the sample size when you load it.")
        if labels or columns:
            raise TfdebugError("A loaded dataset keeps its labels. Choose them when you load it.")
        dataset = sources
    else:
        dataset = Job(StructurePass(source_of(sources, labels, columns), sample), scheduler).run(on_progress)
    if schema is not None:
        dataset = dataset.with_saved_schema(os.fspath(schema))
    for name, text in (read_as or {}).items():
        dataset = dataset.declare(name, text)
    return dataset


def source_of(
    names: Path | Sequence[Path],
    labels: Path | Sequence[Path] = (),
    columns: Mapping[str, str] | None = None,
    inside_only: bool = False,
) -> Source:
    return open_source(_texts(names), _texts(labels), columns or {}, inside_only)


def _texts(paths: Path | Sequence[Path]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
