from tfdebug.analysis.record import RecordReport, show_record
from tfdebug.api.load import Sources, load


def show(sources: Sources, record: int) -> RecordReport:
    """One record's location and features. Records count from 0 through all files, damaged ones included."""
    return show_record(load(sources), record)
