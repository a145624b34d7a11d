"""A command or code that a report prints runs as it stands, and does what the report shows."""

import html
import shlex

import numpy as np
import pytest

import tfdebug
from tests.photos import blurred, encoded, levels, photos, records
from tests.support import cli, cli_json, write
from tfdebug import redaction
from tfdebug.tools.review.export import report_html
from tfdebug.tools.review.views.findings import scan_code


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = records(
        r1={"image": encoded(levels(photos()[1], 0.05))},
        r2={"image": encoded(levels(photos()[2], 0.25))},
        r5={"image": encoded(blurred(photos()[5]))},
        r6={"image": encoded(photos()[6])[:900]},
        r9={"image": encoded(photos()[13].resize((120, 90)))},
        r10={"image": encoded(photos()[11])},
        r18={"image": encoded(photos()[14])},
    )
    write(tmp_path / "it's  my $data/train.tfrecord", stored[:16])
    write(tmp_path / "it's  my $data/val.tfrecord", stored[16:])
    return tmp_path / "it's  my $data"


def command_of(finding):
    _, program, arguments = finding["fix"].partition("tfdebug repair ")
    return ["repair", *shlex.split(arguments)] if program else None


def run_all(*arguments):
    """Runs each repair that a scan prints, and checks it against its finding. Returns the findings by code."""
    advised = {}
    for finding in filter(command_of, cli_json("scan", *arguments)[1]["findings"]):
        status, report = cli_json(*command_of(finding))
        assert status == 0, report
        gone = [{key: entry[key] for key in ("file", "record", "offset")} for entry in report["dropped"]]
        if "groups" in finding:
            assert f"drops {len(gone)}." in finding["message"] and all(place in finding["locations"] for place in gone)
        else:
            assert gone == finding["locations"]
        advised[finding["code"]] = finding
    return advised


def test_each_repair_drops_what_its_finding_shows(source):
    expected = {"undecodable_image", "dark", "blurry", "split_leak", "conflicting_labels", "near_duplicate"}
    assert run_all(source).keys() >= expected
    assert run_all(source, "--quick").keys() >= {"exact_duplicate", "conflicting_labels"}


def test_a_repair_of_loose_uploaded_files_runs_in_their_folder(source, monkeypatch):
    monkeypatch.setattr(redaction, "_aliases", {})
    monkeypatch.setattr(redaction, "_paths", None)
    folder = source.rename(source.with_name("upload"))
    redaction.alias_paths({str(folder): ".", str(folder.parent): ".."})
    command = next(finding.command for finding in tfdebug.scan(folder, quick=True).findings if finding.command)
    monkeypatch.chdir(folder)
    assert cli_json(*shlex.split(redaction.redacted(command))[1:])[0] == 0


def test_moved_thresholds_and_the_settings_file_go_along(source, tmp_path, monkeypatch):
    assert run_all(source)["dark"]["count"] == 2
    assert run_all(source, "--threshold", "dark=0.1")["dark"]["count"] == 1
    (tmp_path / "mine.toml").write_text("[thresholds]\ndark = 0.1")
    assert run_all(source, "--config", "mine.toml")["dark"]["count"] == 1
    assert run_all(source, "--config", "mine.toml", "--threshold", "dark=0.31")["dark"]["count"] == 2
    assert "CODE=VALUE" in cli("scan", source, "--threshold", "dark")[2]


def test_the_output_is_outside_the_source_wherever_one_stands(source, monkeypatch):
    monkeypatch.chdir(source)
    assert run_all(".", "--quick") and run_all("*.tfrecord", "--quick") and run_all("train.tfrecord", "--quick")


def test_a_damaged_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write(tmp_path / "a.tfrecord", [{"x": n + 0.5} for n in range(9)])
    path.write_bytes(path.read_bytes()[:-3])
    assert list(run_all(path)) == ["truncated_file"]


def test_stray_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = {f"{name}/{n}.jpg": encoded(photos()[n + len(name)]) for name in ("cat", "horse") for n in range(2)}
    stored |= {"cat/._0.jpg": b"from a Mac", "cat/.ipynb_checkpoints/0.jpg": encoded(photos()[9])}
    for name, content in stored.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(content)
    findings = cli_json("scan", "data", "--quick")[1]["findings"]
    for finding in findings:
        dropped = {entry["file"] for entry in cli_json(*command_of(finding))[1]["dropped"]}
        assert dropped == {place["file"] for finding in findings for place in finding["locations"]}
    assert [finding["code"] for finding in findings] == ["stray_file"] * 2


def test_a_reading_and_the_feature_go_along(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = [{"a b": np.full(3, n + 0.5, np.float32).tobytes(), "c": [n + 0.5] * 3} for n in range(30)]
    stored[4]["a b"], stored[7]["c"] = np.full(3, np.nan, np.float32).tobytes(), [np.nan] * 3
    arguments = [write(tmp_path / "a.tfrecord", stored), "--read-as", "a b=raw float32 3"]
    assert len(list(filter(command_of, cli_json("scan", *arguments)[1]["findings"]))) == 2
    assert "--read-as 'a b=raw float32 3'" in run_all(*arguments)["non_finite"]["fix"]


@pytest.mark.parametrize(("is_bad", "emptied"), [(lambda n: True, "the dataset"), (lambda n: n % 2, "the class 1")])
def test_a_repair_that_would_be_refused_is_not_advised(tmp_path, is_bad, emptied):
    stored = [{"x": [np.inf if is_bad(n) else 0.5, n + 0.5], "label": n % 2} for n in range(12)]
    [finding] = tfdebug.scan(write(tmp_path / "a.tfrecord", stored)).findings
    assert "tfdebug repair" not in finding.fix and emptied in finding.fix


def test_the_terminal_and_html_show_the_same_command(source):
    report = tfdebug.scan(source, quick=True)
    command = next(f.fix[f.fix.index("tfdebug repair") :] for f in report.findings if "tfdebug repair" in f.fix)
    assert f"    {command}" in repr(report).splitlines() and command in html.unescape(report_html(report))


@pytest.mark.parametrize(
    "options",
    [
        {"thresholds": {"dark": 0.1}, "ignore": ["blurry"]},
        {"quick": True, "sample": 8},
        {"quick": True, "read_as": {"image": "opaque"}},
        {"config": "mine.toml", "thresholds": {"dark": 0.31}},
    ],
)
def test_show_code_gives_the_same_report(source, options):
    (source.parent / "mine.toml").write_text("[thresholds]\ndark = 0.1\nblurry = 0")
    report, names = tfdebug.scan(source, **options), {}
    exec(scan_code(report), names)
    assert names["report"].to_dict() | {"config": None} == report.to_dict() | {"config": None}
