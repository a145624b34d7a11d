from tfdebug.api.load import Sources, load
from tfdebug.pipeline.standalone import standalone_module


def code(sources: Sources) -> str:
    """A standalone module whose `make_dataset()` yields one decoded element a record. It does not import tfdebug."""
    return standalone_module(load(sources))
