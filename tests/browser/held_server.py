"""The dashboard, with passes that wait while the folder `$HOLDS` has a file named `scan` or `pixels`.

While it has one named `hour`, that much time has passed for the uploads.
"""

import os
import time
from pathlib import Path

from tfdebug.cli import main
from tfdebug.passes.pixels import pixel_pass
from tfdebug.passes.structure import StructurePass
from tfdebug.ui.server import uploads


def measure_when_allowed(images, advance, measure=pixel_pass.measure_images):
    while Path(os.environ["HOLDS"], "pixels").exists():
        advance(0)
        time.sleep(0.05)
    return measure(images, advance)


def take_when_allowed(scan, *arguments, take=StructurePass.take):
    """The first unit goes through, so that the page has records to show."""
    while scan._taken and Path(os.environ["HOLDS"], "scan").exists():
        time.sleep(0.05)
    return take(scan, *arguments)


def sweep_in_time(sweep=uploads.sweep):
    sweep(0 if Path(os.environ["HOLDS"], "hour").exists() else uploads.KEPT_SECONDS)


if __name__ == "__main__":
    pixel_pass.measure_images = measure_when_allowed
    StructurePass.take = take_when_allowed
    uploads.sweep = sweep_in_time
    uploads.SWEEP_SECONDS = 0.1
    main()
