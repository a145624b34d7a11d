import os
import pathlib
from collections.abc import Sequence

from tfdebug.analysis.repair import WHOLE_DATASET_CODES, RepairReport, repair_dataset
from tfdebug.api.load import Path, Sources, load
from tfdebug.checks import CODES, PIXEL_CODES, run_checks
from tfdebug.checks.config import read_config
from tfdebug.errors import TfdebugError
from tfdebug.pipeline.device import Choice
from tfdebug.pixels.scan import PixelScan
from tfdebug.scanning.output import check_output
from tfdebug.scanning.progress import OnProgress
from tfdebug.sources import storage


def repair(
    sources: Sources,
    out: Path,
    drop: Sequence[str] = (),
    *,
    config: Path | None = None,
    device: Choice = "auto",
    on_progress: OnProgress | None = None,
) -> RepairReport:
    """Copy a dataset to the new folder `out`, without damaged records and those of the findings named in `drop`."""
    codes = [drop] if isinstance(drop, str) else list(drop)
    droppable = sorted(set(CODES) - set(WHOLE_DATASET_CODES))
    if unknown := [code for code in codes if code not in droppable]:
        raise TfdebugError(
            f"{unknown[0]!r} names no finding whose records can be dropped. Choose from: {', '.join(droppable)}."
        )
    if storage.is_remote(name := storage.normalise(os.fspath(out))):
        raise TfdebugError(f"{name} is remote. A repair is written to a local folder.")
    thresholds = read_config(config).thresholds
    dataset, folder = load(sources, on_progress=on_progress), pathlib.Path(name)
    check_output(folder, dataset.source)  # before the pixel pass, which takes long
    pixels = PixelScan(dataset, device).run(on_progress) if PIXEL_CODES.intersection(codes) else None
    return repair_dataset(dataset, run_checks(dataset, pixels, thresholds), codes, folder)
