"""From an error message to its cause and, given the data, to the records that raise it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tfdebug.analysis.explain.cause import Cause, Clues
from tfdebug.analysis.explain.kinds import Kind, recognise
from tfdebug.analysis.explain.suspects import NOT_THE_DATA
from tfdebug.errors import TfdebugError
from tfdebug.results import Location, Result
from tfdebug.scanning.dataset import Dataset
from tfdebug.text import counted

__all__ = ["Cause", "Explanation", "explain_error"]

NOT_RECOGNISED = (
    "This error is not recognised. tfdebug knows errors from reading, parsing, decoding, shapes and batching."
)
NO_DATASET = "These causes are not confirmed, likeliest first. With the dataset, tfdebug can find the records."


@dataclass(frozen=True, repr=False)
class Explanation(Result):
    view = "explain"

    recognised: bool
    kind: str | None
    error: str
    """The words of the message that were recognised."""
    message: str
    causes: list[Cause]
    """Best first."""
    locations: Sequence[Location] = ()
    """The records that raise the error, under the first cause."""
    coverage: str | None = None
    dataset: Dataset | None = field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        return not self.locations


def explain_error(text: str, dataset: Dataset | None = None) -> Explanation:
    if not text.strip():
        raise TfdebugError("There is no error to explain. Give its message, or the whole traceback.")
    if not (match := recognise(text)):
        return Explanation(False, None, "", NOT_RECOGNISED, [])
    kind, clues = match
    suspects = list(kind.suspects(clues) if callable(kind.suspects) else kind.suspects)
    if dataset is None:
        return Explanation(True, kind.name, clues.words, NO_DATASET, suspects)
    causes = _investigate(kind, clues, dataset) if kind.investigate else suspects
    best = causes[0]
    return Explanation(True, kind.name, clues.words, best.message, causes, best.locations, dataset.coverage, dataset)


def _investigate(kind: Kind, clues: Clues, dataset: Dataset) -> list[Cause]:
    assert kind.investigate
    if found := sorted(kind.investigate(dataset, clues), key=lambda cause: not cause.confirmed):
        return found
    message = f"None of the {counted(dataset.records, 'record')} can raise this error: the records are fine."
    check = "Scan the whole dataset." if dataset.coverage else ""
    return [Cause("not_the_data", message, check, NOT_THE_DATA.fix, confirmed=not dataset.coverage)]
