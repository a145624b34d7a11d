"""What a conversion wrote, and an account of all that it did not."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from tfdebug.formats.beside import READER, REPAIR_REPORT
from tfdebug.render.blocks import Block, Sheet, Text, Verdict
from tfdebug.render.result import Result, claim
from tfdebug.text import counted, listed, size_text
from tfdebug.tools.curate.report import Dropped


@dataclass(frozen=True)
class WrittenSplit:
    records: int
    share: float
    """Of all that were written."""
    shards: list[str]
    bytes: int


@dataclass(frozen=True, repr=False)
class Conversion(Result):
    out: str
    written: int
    splits: dict[str, WrittenSplit]
    keys: list[str]
    reader: str
    decisions: str | None
    """The file that was applied."""
    relabelled: int
    undecodable: int
    """Records that were written with an image that TensorFlow cannot decode."""
    counts: dict[str, int]
    """What is not in the output, by the code in `dropped`."""
    dropped: list[Dropped]
    not_copied: list[str]
    """The source's other files."""
    notices: list[str]
    verified: list[str] = field(repr=False)
    left_out: dict[str, str] = field(repr=False)

    @property
    def checked(self) -> list[str]:
        return self.verified

    @property
    def not_checked(self) -> dict[str, str]:
        return self.left_out

    def blocks(self) -> Iterator[Block]:
        shards = counted(sum(len(split.shards) for split in self.splits.values()), "shard")
        changes = f", {self.relabelled:,} of them relabelled," if self.relabelled else ""
        headline = f"Wrote {counted(self.written, 'record')}{changes} to {shards} in {self.out}, and read them back."
        yield from claim(self, "warning" if self.undecodable else "success", headline)
        if self.decisions:
            yield Text(f"Applied the decisions in {self.decisions}.")
        if self.counts:
            counts = ", ".join(f"{count:,} as {code}" for code, count in self.counts.items())
            yield Text(f"Left out: {counts}. {os.path.join(self.out, REPAIR_REPORT)} lists each.")
        yield from (Verdict("warning", notice) for notice in self.notices)
        if self.not_copied:
            yield Verdict("warning", f"Not copied: {listed(self.not_copied)}.")
        yield Sheet([_row(name, split) for name, split in self.splits.items()])
        yield Text(f"Keys: {listed(self.keys, 20) or 'none'}.", quiet=True)
        yield Text(f"{READER}, beside the shards, reads them. For (x, y) batches, run tfdebug code --train on them.")


def _row(name: str, split: WrittenSplit) -> dict[str, object]:
    sizes = {"shards": len(split.shards), "size": size_text(split.bytes)}
    return {"split": name, "records": split.records, "share": f"{split.share:.1%}", **sizes}
