"""Blocks as Streamlit elements. Text goes through the HTML templates, since most Streamlit elements read Markdown."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import replace

import streamlit as st
from xxhash import xxh3_64_hexdigest

from tfdebug.errors import TfdebugError
from tfdebug.render.blocks import (
    Block,
    Chart,
    Code,
    Columns,
    Facts,
    Heading,
    Link,
    Pictures,
    Section,
    Table,
    Text,
    Verdict,
    blocks_of,
)
from tfdebug.render.html import fragment
from tfdebug.results import Result
from tfdebug.text import printable
from tfdebug.ui import state
from tfdebug.ui.charts import vega_lite

ICONS = {
    "error": ":material/error:",
    "warning": ":material/warning:",
    "info": ":material/info:",
    "success": ":material/check_circle:",
}
COLOURS = {"error": "red", "warning": "orange", "info": "blue", "success": "green"}
GALLERY = """
export default function ({ data, parentElement, setTriggerValue }) {
    const holder = parentElement.querySelector("div");
    holder.innerHTML = data.html;
    holder.onclick = holder.onkeydown = (event) => {
        const figure = event.target.closest("[data-index]");
        const chosen = figure && (event.type === "click" || event.key === "Enter");
        if (chosen) setTriggerValue("clicked", figure.dataset.index);
    };
}
"""


def markdown_text(text: str) -> str:
    """For labels, which are Markdown. A word joiner stops what escapes cannot: emoji codes and bare links."""
    joined = re.sub(r":(?=\S)|www(?=\.)|@|[-<>](?=[-=>])", "\\g<0>\u2060", printable(text).replace("\n", " "))
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", joined)


def show(result: Result) -> None:
    draw(blocks_of(result))


def draw(blocks: Iterable[Block]) -> None:
    for is_static, run in itertools.groupby(
        blocks, lambda block: isinstance(block, Verdict | Heading | Text | Facts | Table)
    ):
        if is_static:
            st.html(fragment(run))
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
                st.code(printable(block.text), block.language)
        case Pictures():
            _pictures(block)
        case Chart():
            st.vega_lite_chart(spec=vega_lite(block), width="stretch")
        case Link():
            script, icon = state.PAGES[block.page]
            st.page_link(
                script,
                label=markdown_text(block.text),
                icon=f":material/{icon}:",
                query_params=state.carried(block.query),
            )
        case Section():
            icon = f":{COLOURS[block.tone]}[{ICONS[block.tone]}] " if block.tone else ""
            section = st.expander(
                icon + markdown_text(block.title), block.opened, key=_key(block.title), on_change="rerun"
            )
            if section.open:  # a closed section costs nothing
                with section:
                    draw(block.blocks())
        case Columns() if block.columns:
            for column, blocks in zip(st.columns(len(block.columns)), block.columns, strict=True):
                with column:
                    draw(blocks)


def _pictures(block: Pictures) -> None:
    pictures = block.draw()
    html = fragment([replace(block, draw=lambda: pictures)], linked=True)
    if not any(picture.link for picture in pictures):
        st.html(html)
        return
    # A plain link would load the page anew, and so end the session and its uploads.
    gallery = st.components.v2.component("gallery", html="<div></div>", js=GALLERY, isolate_styles=False)
    clicked = gallery(data={"html": html}, key=_key(html), on_clicked_change=lambda: None).clicked
    if clicked is not None and (link := pictures[int(clicked)].link):
        state.go_to(link.page, link.query)


def _key(content: str) -> str:
    """The same from one run of the page to the next, and different for two equal blocks in one run."""
    digest, seen = xxh3_64_hexdigest(content.encode(errors="replace")), st.session_state.setdefault("drawn", {})
    seen[digest] = seen.get(digest, 0) + 1
    return f"{digest}-{seen[digest]}"
