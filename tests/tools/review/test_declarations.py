"""A check is one declaration, and the docs and everything else follow it."""

import re
from pathlib import Path

import numpy as np

import tfdebug
from tests.support import write
from tfdebug.tools.review.checks import CHECKS, THRESHOLDS
from tfdebug.tools.review.checks.check import Advice, Check, each_feature

ROOT = Path(__file__).parents[3]


def documented():
    """For each row of the tables of codes: the code, its mark for the pixel pass, and the rest of the row."""
    return re.findall(r"^\| `(\w+)` ?([●◐]?) \|(.*)$", (ROOT / "docs/findings.md").read_text("utf-8"), re.MULTILINE)


def test_the_docs_list_each_code_once_and_mark_those_that_need_pixels():
    declared = sorted((code, check.needs_pixels) for code, check in CHECKS.items())
    assert sorted((code, bool(mark)) for code, mark, _ in documented()) == declared


def test_the_docs_give_each_default_threshold():
    numbers = {code: re.findall(r"\d+(?:\.\d+)?", row) for code, _, row in documented()}
    assert [code for code, threshold in THRESHOLDS.items() if f"{threshold.default:g}" not in numbers[code]] == []


def test_each_page_exists_and_each_advised_drop_is_allowed():
    for check in CHECKS.values():
        assert not check.page or (ROOT / f"pages/{check.page.name}.py").exists()
        assert check.is_droppable or check.advice.repair != "drop"


def test_a_new_check_is_reported_ignored_and_repaired(tmp_path, monkeypatch):
    @Check("too_old", "Nobody lives that long.", Advice("Leave them out", "drop"))
    @each_feature(lambda feature: feature.name == "age")
    def too_old(evidence, feature):
        rows = np.flatnonzero(evidence.dataset.column(feature.name).numbers > 130)
        yield evidence.in_records("warning", rows, "over 130.", feature.name)

    monkeypatch.setitem(CHECKS, too_old.code, too_old)
    path = write(tmp_path / "data.tfrecord", [{"age": age} for age in (30, 999, 41)])
    report = tfdebug.scan(path)
    [finding] = report.findings
    assert (finding.message, finding.rows.tolist()) == ("age: over 130.", [1])
    assert finding.fix == f"Leave them out: {finding.command}" and finding.command.endswith("--drop too_old")
    assert "age: over 130  [too_old]" in repr(report)
    assert tfdebug.scan(path, ignore=["too_old"]).ignored == {"too_old": 1}
    assert tfdebug.repair(path, tmp_path / "out", ["too_old"]).kept == 2
