"""Where a trace stops, so that an endless or a huge pipeline ends."""

from dataclasses import dataclass

from tfdebug.errors import TfdebugError

ELEMENTS = 256
MOST_ELEMENTS = 20_000
"""That the Shapes page offers."""
SECONDS = 30.0
HELD_BYTES = 1_500_000_000
"""In shuffle buffers and caches together."""


@dataclass(frozen=True)
class Budget:
    elements: int = ELEMENTS
    """That the probes see from any one stage."""
    seconds: float = SECONDS
    runs_the_rest: bool = True
    """Without probes, in the time that they leave."""
    previews: bool = True
    """A few records are followed through the stages, and images are made of them and of a real batch."""
    tries_fixes: bool = True
    """Edits of the source, each in a run of its own."""

    def __post_init__(self) -> None:
        if self.elements < 1 or not self.seconds > 0:
            raise TfdebugError(f"A trace needs a budget above 0, not {self.elements} elements in {self.seconds} s.")
