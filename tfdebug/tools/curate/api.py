import os
import pathlib
from collections.abc import Mapping, Sequence

from tfdebug import storage
from tfdebug.errors import TfdebugError
from tfdebug.passes.content import ContentPass
from tfdebug.passes.job import Job
from tfdebug.passes.progress import OnProgress
from tfdebug.runtime.device import Choice
from tfdebug.tools.curate.output import check_output
from tfdebug.tools.curate.report import RepairReport, repair_dataset
from tfdebug.tools.load import Path, Sources, load
from tfdebug.tools.review.checks import CHECKS, run_checks
from tfdebug.tools.review.config import read_config


def repair(
    sources: Sources,
    out: Path,
    drop: Sequence[str] = (),
    *,
    thresholds: Mapping[str, float] | None = None,
    quick: bool = False,
    allow_empty: bool = False,
    config: Path | None = None,
    device: Choice = "auto",
    on_progress: OnProgress | None = None,
) -> RepairReport:
    """Copy a dataset to the new folder `out`, without damaged records and those of the findings named in `drop`.

    Args:
        sources: Files, folders, patterns or URLs, or a loaded dataset.
        out: A local folder that is absent or empty, and outside the sources.
        drop: Each is a finding's code, or `CODE:FEATURE`.
        thresholds: They decide what is found, as in `scan`. So do `quick` and `config`.
        quick: Decode no image, so that nothing is dropped for its pixels.
        allow_empty: Go on where a drop would empty a class or a split, which is otherwise refused.
        config: The path of a `tfdebug.toml`.
        device: Where images are measured.
        on_progress: Called as the records are read and measured.

    Returns:
        How many records were kept, and an account of all that is not in the copy.

    >>> import tempfile
    >>> from tfdebug.lessons.demo import demo_folder
    >>> with tempfile.TemporaryDirectory() as out:
    ...     repair(demo_folder(), out).kept == load(demo_folder()).records
    True
    """
    choices = [drop] if isinstance(drop, str) else list(drop)
    codes = [choice.partition(":")[0] for choice in choices]
    droppable = sorted(code for code, check in CHECKS.items() if check.is_droppable)
    if unknown := [choice for choice, code in zip(choices, codes, strict=True) if code not in droppable]:
        names = ", ".join(droppable)
        raise TfdebugError(f"{unknown[0]!r} names no finding whose records can be dropped. Choose from: {names}.")
    if storage.is_remote(name := storage.normalise(os.fspath(out))):
        raise TfdebugError(f"{name} is remote. A repair is written to a local folder.")
    settings = read_config(config).amended(thresholds=thresholds)
    dataset = load(sources, on_progress=on_progress)
    folder = pathlib.Path(name)
    check_output(folder, dataset.source)  # before the pixel pass, which takes long
    for choice in choices:
        if ":" in choice:
            dataset.feature(choice.partition(":")[2])
    if quick:
        dataset = dataset.without_measures()
    elif any(CHECKS[code].needs_pixels for code in codes):
        dataset = Job(ContentPass(dataset, device)).run(on_progress)
    return repair_dataset(dataset, run_checks(dataset, settings.thresholds), choices, folder, allow_empty)
