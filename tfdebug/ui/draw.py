"""Blocks as Streamlit elements. Text goes through the HTML templates, since most Streamlit elements read Markdown."""

import itertools
import re
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st
from xxhash import xxh3_64_hexdigest

from tfdebug.errors import TfdebugError
from tfdebug.lessons.portable import portable
from tfdebug.render.blocks import (
    Block,
    Chart,
    Code,
    Columns,
    Diagram,
    Facts,
    Gallery,
    Heading,
    Link,
    Section,
    Sheet,
    Text,
    Verdict,
    blocks_of,
)
from tfdebug.render.html import fragment
from tfdebug.render.result import Result
from tfdebug.text import printable
from tfdebug.ui import address, state
from tfdebug.ui.charts import vega_lite

ICONS = {
    "error": ":material/error:",
    "warning": ":material/warning:",
    "info": ":material/info:",
    "success": ":material/check_circle:",
}
STATIC = (Verdict, Heading, Text, Facts, Sheet, Diagram, Link)
"""Neighbours of these kinds are drawn as one piece of HTML."""
COLOURS = {"error": "red", "warning": "orange", "info": "blue", "success": "green"}
SAVE = """<style>.st-key-KEY { display: none }</style><script>
(function save(tries) {
    const button = document.querySelector(".st-key-KEY button");
    if (button) button.click();
    else if (tries) setTimeout(save, 20, tries - 1);
})(6000);
</script>"""


def markdown_text(text: str) -> str:
    """For labels, which are Markdown. A word joiner stops what escapes cannot: emoji codes and bare links."""
    joined = re.sub(r":(?=\S)|www(?=\.)|@|[-<>](?=[-=>])", "\\g<0>\u2060", printable(text).replace("\n", " "))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", joined)


def download(label: str, data: str | Callable[[], str], file_name: str, mime: str | None = None, **looks: Any) -> None:
    """A button that saves text, redacted as all that is drawn is, and fit for another machine.

    Streamlit's own button saves what the last run made, without a value that was typed and not yet entered. This one
    starts a run, which has that value, and that run hands the file to a hidden one.
    """
    with st.container(width="content", gap=None):
        if st.button(label, **looks):
            key = f"download-{uuid.uuid4().hex}"
            content = portable(data if isinstance(data, str) else data(), file_name)
            st.html(SAVE.replace("KEY", key), unsafe_allow_javascript=True)
            st.download_button("Save", content, file_name, mime, key=key, on_click="ignore")


def show(result: Result) -> None:
    draw(blocks_of(result))


def draw(blocks: Iterable[Block]) -> None:
    """Takes one place however many blocks there are. A control whose place changes loses its focus and typed text."""
    with st.container():
        _draw_in_turn(blocks)


def _draw_in_turn(blocks: Iterable[Block]) -> None:
    for is_static, run in itertools.groupby(blocks, lambda block: isinstance(block, STATIC)):
        if is_static:
            st.html(fragment(run, state.href))
            continue
        for block in run:
            try:
                _draw_live(block)
            except TfdebugError as error:
                draw([Verdict("error", str(error))])


def _draw_live(block: Block) -> None:
    match block:
        case Code():
            with st.expander(markdown_text(block.folded), icon=":material/code:") if block.folded else st.container():
                st.code(printable(block.text), block.language, wrap_lines=True)
        case Gallery():
            st.html(fragment([block], state.href))
        case Chart():
            st.vega_lite_chart(spec=vega_lite(block, state.mark_href), width="stretch")
        case Section():
            _section(block)
        case Columns() if block.columns:
            for column, blocks in zip(st.columns(len(block.columns)), block.columns, strict=True):
                with column:
                    _draw_in_turn(blocks)


def _section(block: Section) -> None:
    icon = f":{COLOURS[block.tone]}[{ICONS[block.tone]}] " if block.tone else ""
    tag = f" :gray-badge[{markdown_text(block.tag)}]" if block.tag else ""
    key = address.current().key(_key(f"{block.tag or block.title} {block.opened}"))
    is_open = st.session_state.get(key, block.opened)  # to Streamlit, another title is another widget
    section = st.expander(icon + markdown_text(block.title) + tag, is_open, key=key, on_change="rerun")
    if section.open:  # a closed section costs nothing
        with section:
            _draw_in_turn(block.blocks())


def _key(content: str) -> str:
    """The same from one run of the page to the next, and different for two equal blocks in one run."""
    digest = xxh3_64_hexdigest(content.encode(errors="replace"))
    seen = st.session_state.setdefault("drawn", {})
    seen[digest] = seen.get(digest, 0) + 1
    return f"{digest}-{seen[digest]}"
