from tfdebug.analysis.overview import ScanReport, overview
from tfdebug.api.load import Sources, load


def scan(sources: Sources, *, quick: bool = False) -> ScanReport:
    """What the dataset holds, and what is wrong with it."""
    return overview(load(sources))
