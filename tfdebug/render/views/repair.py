import os
from collections import Counter
from collections.abc import Iterator

from tfdebug.analysis.repair import LIST_NAME, RepairReport
from tfdebug.render.blocks import Block, Table, Text, Verdict
from tfdebug.text import counted


def view(report: RepairReport) -> Iterator[Block]:
    wrote = f"Wrote {counted(report.kept, 'record')} to {report.out}, and dropped {len(report.dropped):,}."
    yield Verdict("success" if report.kept else "warning", wrote)
    if others := report.not_copied:
        yield Verdict("warning", f"Not copied: {counted(len(others), 'file')} without records, such as {others[0]}.")
    counts = Counter(entry.code for entry in report.dropped)
    yield Table(
        [{"code": code, "dropped": count, "why": " ".join(report.reasons[code])} for code, count in counts.items()]
    )
    yield Text(f"{os.path.join(report.out, LIST_NAME)} lists each dropped record.", quiet=True)
