"""A million records with 100,000 decisions: each step, and as a multiple of parsing the file's lines with `json`."""

import json
import tempfile
from pathlib import Path

import numpy as np

import tfdebug
from benchmarks.timing import timed
from tfdebug.tools.curate.decisions.store import DecisionsFile
from tfdebug.tools.review.report import overview

RECORDS, DECISIONS = 1_000_000, 100_000


def main(folder):
    random = np.random.default_rng(0)
    inputs = random.random((RECORDS, 8), np.float32)
    inputs[1::50] = inputs[::50]  # copies take the slow way
    np.savez(folder / "data.npz", x=inputs, y=random.integers(0, 10, RECORDS))
    dataset, reopened = (tfdebug.load(folder / "data.npz") for _ in range(2))
    findings = overview(dataset).findings
    file = DecisionsFile(folder / "decisions.jsonl")
    rows = random.choice(RECORDS, DECISIONS, replace=False)

    def decide_one(row):
        file.decide(dataset, [row], "keep", findings=findings)
        overview(dataset, decided=file.read(dataset))

    seconds = {
        "drop 100,000 at once": timed(lambda: file.decide(dataset, rows, "drop")),
        "decide one more, and report": np.median([timed(lambda row=row: decide_one(row)) for row in range(5)]),
        "read and match after a restart": timed(lambda: file.read(reopened)),
    }
    parsing = timed(lambda: list(map(json.loads, file.content().splitlines())))
    for step, taken in seconds.items():
        print(f"{step}: {taken:.2f} s, {taken / parsing:.1f} times json.loads of the lines")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
