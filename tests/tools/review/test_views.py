import re

import numpy as np
import pytest
from PIL import Image

import tfdebug
from tests.photos import blurred, encoded, levels, photos, records
from tests.support import write
from tfdebug.render.blocks import Facts, Section, Sheet
from tfdebug.render.html import fragment
from tfdebug.tools.browse.filters import Filters, matching_rows
from tfdebug.tools.review.views import charts
from tfdebug.tools.review.views.case import case_named, cases
from tfdebug.tools.review.views.findings import worst_rows
from tfdebug.tools.review.views.review import FindingCards, review


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    stored = records(
        r2={"image": encoded(levels(photos()[2], 0.1))},
        r3={"image": encoded(photos()[3].convert("L"))},
        r4={"image": encoded(photos()[4].convert("L"))},
        r5={"image": encoded(photos()[5])[:2000]},
        r6={"image": encoded(blurred(photos()[6]).resize((210, 160)))},
    )
    return tfdebug.scan(write(tmp_path_factory.mktemp("views") / "data.tfrecord", stored))


def only(kind, blocks):
    return [block for block in blocks if isinstance(block, kind)]


def records_behind(dataset, link):
    return len(matching_rows(dataset, Filters(**link.query)))


def test_a_title_is_words_with_the_code_beside_it(report):
    titles = {section.tag: section.title for section in only(Section, review(report))}
    assert titles["mixed_channels"] == "2 of 20 images are grey, and the rest colour"
    assert titles["undecodable_image"] == "1 of 20 images fails to decode"
    assert "2 of 20 images are grey, and the rest colour  [mixed_channels]" in repr(report)


def test_the_summary_counts_each_record_once_and_leads_to_each_finding(report):
    blocks = list(review(report))
    warned = {row for finding in report.findings if finding.severity == "warning" for row in finding.rows.tolist()}
    assert only(Facts, blocks)[0].items == {
        "Records": "20",
        "With an error": "1",
        "With only warnings": str(len(warned - {5})),
    }
    [summary] = only(FindingCards, blocks)
    assert [card.link.query["finding"] for card in summary.cards] == [finding.code for finding in report.findings]
    assert "<img" in fragment([summary])
    every_case = cases(report.dataset, report.findings)
    for card, finding in zip(summary.cards, report.findings, strict=True):
        case = case_named(every_case, card.link.query["finding"], card.link.query.get("feature"))
        assert case.listing.rows.tolist() == worst_rows(finding).tolist()


def test_every_bar_and_point_leads_to_as_many_records_as_it_shows(report):
    dataset = report.dataset
    labels, sizes = charts.charts(report)
    scores = [charts.histogram(dataset.feature("image"), *each, 0.5) for each in dataset.scores("image").items()]
    for chart in (labels, sizes, *scores):
        data = chart.data()
        counts = list(data.get("z", data["y"]))
        assert sum(counts) >= 18  # a broken image has no score, and a dark one no sharpness
        assert [records_behind(dataset, link) for link in data["links"]] == counts


def test_sizes_that_share_a_point_are_all_behind_it(tmp_path, monkeypatch):
    monkeypatch.setattr(charts, "POINTS", 4)
    for number, (width, height) in enumerate(np.random.default_rng(0).integers(8, 40, (30, 2)).tolist()):
        Image.new("RGB", (width, height)).save(tmp_path / f"{number}.png")
    report = tfdebug.scan(tmp_path, quick=True)
    [sizes] = charts.charts(report)
    data = sizes.data()
    assert [records_behind(report.dataset, link) for link in data["links"]] == data["z"].tolist()
    tall = sum(Image.open(path).height > 30 for path in tmp_path.iterdir())
    assert len(matching_rows(report.dataset, Filters(where="height > 30"))) == tall


def test_a_row_of_a_finding_leads_to_its_record(report):
    [section] = [section for section in only(Section, review(report)) if section.tag == "mixed_channels"]
    drawn = fragment(only(Sheet, section.blocks()), lambda link: str(link.query["record"]))
    assert re.findall(r'href="(\d+)"[^>]*>(\d+)<', drawn) == [("3", "3"), ("4", "4")]
