from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[1] / "docs" / "example.ipynb"


def test_the_example_runs_and_every_result_has_a_rich_and_a_text_form():
    notebook = nbformat.read(EXAMPLE, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=300).execute()
    shown = [
        out.data for cell in notebook.cells for out in cell.get("outputs", ()) if out.output_type == "execute_result"
    ]
    assert len(shown) == 5
    assert all("<table" in data["text/html"] and "<" not in data["text/plain"][:1] for data in shown)
    _, record, failing, unscaled, sound = shown
    assert "<img" in record["text/html"] and "<img" in sound["text/html"]
    assert "batch on line 12 fails" in failing["text/plain"] and "Fix, checked on 48" in failing["text/plain"]
    assert all(words in unscaled["text/plain"] for words in ("[unscaled_pixels]", "line 3", "Fix, checked on 48"))
    assert "No fault" in sound["text/plain"]
