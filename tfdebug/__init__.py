"""Find what breaks a tf.data input pipeline: in which record, why, and a fix that has been run on the data."""

import importlib
from typing import TYPE_CHECKING, Any

from tfdebug.errors import TfdebugError

if TYPE_CHECKING:
    from tfdebug.api.batch import batch
    from tfdebug.api.code import code
    from tfdebug.api.explain import explain
    from tfdebug.api.load import load
    from tfdebug.api.patches import patches
    from tfdebug.api.repair import repair
    from tfdebug.api.reshape import reshape
    from tfdebug.api.scan import scan
    from tfdebug.api.show import show
    from tfdebug.api.trace import trace

__all__ = ["TfdebugError", "batch", "code", "explain", "load", "patches", "repair", "reshape", "scan", "show", "trace"]


def __getattr__(name: str) -> Any:
    # Each function loads on first use, so that a scan worker or a quick command imports only what it needs.
    if name not in __all__:
        raise AttributeError(f"module 'tfdebug' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfdebug.api.{name}"), name)
