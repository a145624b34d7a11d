import io
import os

import pytest

from tests.ui.test_shared_server import own_state  # noqa: F401
from tfdebug.errors import TfdebugError
from tfdebug.ui.server import recent, settings, uploads
from tfdebug.ui.server.settings import Settings
from tfdebug.ui.widgets import folders


@pytest.fixture(autouse=True)
def local_server(monkeypatch):
    monkeypatch.setattr(settings, "current", Settings())


def test_recent_paths_are_for_local_use_only(monkeypatch):
    for sources in [*((f"/data/{n}",) for n in range(9)), ("/data/5",), ("https://host/a",), ("/a", "/b")]:
        recent.note(sources)
    assert recent.datasets() == [("/a", "/b"), *((f"/data/{n}",) for n in (5, 8, 7, 6, 4))]
    monkeypatch.setattr(settings, "current", Settings(host_names=("lab",)))
    assert recent.datasets() == []


def test_a_listing_is_bounded_and_a_wrong_folder_is_a_note(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MOST_FILES", 2)
    for name in ("b", "A", "c", ".hidden"):
        (tmp_path / name).touch()
    (tmp_path / "inner").mkdir()
    found = folders.listing(tmp_path)
    assert [link.text for link in (*found.folders, *found.files)] == ["inner", "A", "b"]
    assert "more than is listed" in found.note
    for name in ("b", "absent", "\0"):
        assert folders.listing(tmp_path / name).note.startswith("Cannot list it")


def test_a_visitor_keeps_their_latest_uploads(monkeypatch):
    monkeypatch.setattr(uploads, "_uploads", {})
    monkeypatch.setattr(uploads, "_start_sweeping", lambda: None)

    def upload(*names):
        files = [io.BytesIO(b"x") for _ in names]
        for file, name in zip(files, names, strict=True):
            file.name, file.size = name, 1
        return uploads.store(files)

    first = upload("first")
    path = uploads.path_of(first)
    for names in (["a.npy"], ["Pets/cat/a.jpg", "Pets/dog/a.jpg"], ["train", "val", "test"]):
        upload(*names)
    assert [each.title for each in uploads.mine().values()] == ["test, train and 1 more", "Pets", "a.npy"]
    assert not os.path.exists(path)
    with pytest.raises(TfdebugError, match="Upload the files again"):
        uploads.path_of(first)
