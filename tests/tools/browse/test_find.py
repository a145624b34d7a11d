import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfdebug
from tests.photos import encoded, levels, photos
from tests.support import cli, cli_json, write
from tfdebug import TfdebugError
from tfdebug.table.summary import VOCABULARY
from tfdebug.tools.browse.filters import Filters, matching_rows

CLASSES = ["Sea lion", "cat", "dog"]
RECORDS = [
    {"size": n % 5, "score": n / 4, "big": 2**62 + n, "name": f"rock and roll {n % 3}", "tags": [n % 2, n % 7]}
    for n in range(12)
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return tfdebug.load(write(tmp_path_factory.mktemp("stored") / "a.tfrecord", RECORDS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Row n is photo n, 100 + 10 n high. The odd ones are PNGs under a JPEG's name, and 4 is dark."""
    root = tmp_path_factory.mktemp("folder")
    for n, photo in enumerate(photos()[:12]):
        path = root / ("train" if n < 6 else "val") / CLASSES[n % 6 // 2] / f"{n:02}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo = levels(photo, 0.05 if n == 4 else 1).resize((150, 100 + 10 * n))
        path.write_bytes(encoded(photo, "PNG" if n % 2 else "JPEG"))
    return root


def rows(dataset, where="", sort=""):
    return tfdebug.find(dataset, where, sort).rows.tolist()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("height > 190", [10, 11]),
        ("HEIGHT>190 AND Format == PNG", [11]),
        ("label = cat or label = dog", [2, 3, 4, 5, 8, 9, 10, 11]),
        ("label = sea lion and split = val", [6, 7]),
        ("label NOT IN (cat, 'Sea lion') and not format = jpg", [5, 11]),
        ("label in [Sea lion, dog] & (split != train)", [6, 7, 10, 11]),
        ("label = 1 and image.width = 150 and channels = 3", [2, 3, 8, 9]),
        ("not (height < 200 or height > 200)", [10]),
        ("height < 110 or height > 190 and format = png", [0, 11]),
        ("file = 03.jpg or file = val/dog/10.jpg or file = 1.jpg", [3, 10]),
        ("file contains /cat/ and file not like *2.jpg", [3, 8, 9]),
        ("record in (1, 5)", [1, 5]),
        ("format = gif", []),
        ("finding = dark", [4]),
        ("finding != dark and record < 6", [0, 1, 2, 3, 5]),
        ("dark < 0.1", [4]),
    ],
)
def test_a_folder(folder, where, expected):
    assert rows(folder, where) == expected


def test_a_file_by_the_path_that_a_report_gives(folder):
    path = tfdebug.find(folder).locations[3].file
    assert rows(folder, f"file = {path}") == rows(folder, f"file = ./{folder.name}/train/cat/03.jpg") == [3]


def test_sorting_a_folder(folder):
    sizes = [path.stat().st_size for path in sorted(folder.rglob("*.jpg"))]
    assert rows(folder, sort="-bytes") == sorted(range(12), key=sizes.__getitem__, reverse=True)
    assert rows(folder, f"bytes = {sizes[3]}") == [3]
    assert rows(folder, "split = val", "format desc, height desc") == [11, 9, 7, 10, 8, 6]
    assert rows(folder, sort="file desc") == list(range(12))[::-1]
    assert rows(folder, sort="dark")[0] == 4


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("label = cat or dog", r"label in \(a, b\)"),
        ("label = cat, dog", r"label in \(a, b\)"),
        ("label = dgo", "Did you mean dog"),
        ("split = test", "Choose from: train and val"),
        ("finding = blury", "Did you mean blurry"),
        ("heigth > 3", "Did you mean height"),
        ("height > tall", "'tall' is not one"),
        ("height > 3 width > 4", "is not one"),
        ("height > 3 and", "is not one"),
        ("height", "cannot be read"),
        ("(height > 3", "cannot be read to its end"),
        ("height > 3)", r"cannot be read from '\)'"),
        ("label = 'cat", "cannot be read"),
        ("label in cat", "cannot be read"),
        ("format > png", "is text"),
        ("image contains a", "is not text"),
        ("__import__('os').getcwd() = 1", "cannot be read"),
        ("(" * 3000 + "height > 3" + ")" * 3000, "too many brackets"),
        ("height > 3 or " * 1000, "The limit is"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_answered_gets_a_message(folder, where, message):
    with pytest.raises(TfdebugError, match=message):
        tfdebug.find(folder, where)


@pytest.mark.parametrize("where", ["dark < 0.1", "finding = dark", "finding != dark", "finding = none"])
def test_nothing_is_said_of_pixels_that_were_not_checked(folder, where):
    with pytest.raises(TfdebugError, match="not been checked"):
        matching_rows(tfdebug.load(folder), Filters(where=where))


def test_folders_named_by_numbers_are_compared_by_those(tmp_path):
    for name, photo in zip(["1", "10", "2"], photos(), strict=False):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").write_bytes(encoded(photo))
    assert (rows(tmp_path, "label = 1"), rows(tmp_path, "label > 2")) == ([0], [1])
    assert rows(tmp_path, sort="label") == [0, 2, 1]


def test_texts_that_the_table_does_not_keep(tmp_path):
    count = VOCABULARY + 5
    records = [{"image/filename": f"photo ({count - n:05}).jpg", "sepal (cm)": n / 2} for n in range(count)]
    dataset = tfdebug.load(write(tmp_path / "a.tfrecord", [*records, {"sepal (cm)": -1.0}]))
    assert rows(dataset, "(image/filename = photo (00002).jpg) or sepal (cm) = 0.5") == [1, count - 2]
    assert rows(dataset, "image/filename contains '(00001)'") == [count - 1]
    assert rows(dataset, sort="image/filename") == [*range(count)[::-1], count]
    assert rows(dataset, sort="image/filename desc") == [*range(count), count]
    assert "photo (00001).jpg" in repr(tfdebug.find(dataset, sort="image/filename"))


def test_the_command(folder):
    status, answer = cli_json("find", folder, "--where", "label = dog", "--sort", "height desc", "--limit", 2)
    assert (status, answer["matching"], answer["records"]) == (0, 4, 12)
    assert [location["file"][-6:] for location in answer["locations"]] == ["11.jpg", "10.jpg"]
    assert "4 of 12 records pass" in cli("find", folder, "--where", "label = dog")[1]
    assert cli("find", folder, "--where", "label =< dog")[0] == 2


COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def values_of(record, name):
    return record[name] if name == "tags" else [record[name]]


@st.composite
def conditions(draw):
    """A text, how tightly it binds, and a test in Python."""
    name = draw(st.sampled_from(list(RECORDS[0])))
    some = st.sampled_from([value for record in RECORDS for value in values_of(record, name)])
    if draw(st.booleans()):
        wanted = draw(st.lists(some, min_size=1, max_size=3))
        return f"{name} in {wanted}", 3, lambda record: bool(set(wanted) & set(values_of(record, name)))
    sign = draw(st.sampled_from(["=", "!="] if name == "name" else list(COMPARISONS)))
    value = draw(some)
    gap = draw(st.sampled_from(["", " ", "\t "]))
    text = f"{name}{gap}{sign}{gap}{draw(st.sampled_from([str, repr]))(value)}"
    return text, 3, lambda record: any(COMPARISONS[sign](each, value) for each in values_of(record, name))


@st.composite
def combinations(draw, parts):
    word, tightness = draw(st.sampled_from([("or", 0), ("and", 1), ("not", 2)]))
    drawn = [draw(parts) for _ in range(1 if word == "not" else 2)]
    texts = [f"({text})" if own < tightness or draw(st.booleans()) else text for text, own, _ in drawn]
    typed = draw(st.sampled_from([str.lower, str.upper, str.title]))(word)
    if word == "not":
        return f"{typed} {texts[0]}", tightness, lambda record: not drawn[0][2](record)
    join = any if word == "or" else all
    return f" {typed} ".join(texts), tightness, lambda record: join(test(record) for *_, test in drawn)


@settings(max_examples=200)
@given(st.recursive(conditions(), combinations, max_leaves=6), st.sampled_from(["size", "big", "name"]), st.booleans())
def test_a_filter_agrees_with_python(stored, expression, key, descends):
    text, _, test = expression
    passing = [row for row, record in enumerate(RECORDS) if test(record)]
    expected = sorted(passing, key=lambda row: RECORDS[row][key], reverse=descends)
    assert rows(stored, text, f"{key} desc" if descends else key) == expected


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"()[],'\"=<!&| 1.", "size", "name", " and ", " or ", "not ", " in ", " like "])))
def test_any_text_gives_records_or_a_message(stored, pieces):
    try:
        assert set(rows(stored, "".join(pieces))) <= set(range(12))
    except TfdebugError as error:
        assert str(error).endswith((".", "?", ")"))
