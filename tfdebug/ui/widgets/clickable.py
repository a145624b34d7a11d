"""A diagram whose images report where they were clicked."""

from collections.abc import Callable

import streamlit as st

from tfdebug.render.blocks import Diagram
from tfdebug.render.html import fragment

KEY = "clickable"
SCRIPT = """
export default function ({ data, parentElement, setTriggerValue }) {
    const holder = parentElement.querySelector("div");
    holder.innerHTML = data.html;
    holder.querySelectorAll("img").forEach((image, number) => {
        image.style.cursor = "crosshair";
        image.onclick = ({ offsetX, offsetY }) =>
            setTriggerValue("clicked", [number, offsetY / image.clientHeight, offsetX / image.clientWidth]);
    });
}
"""


def clickable(diagram: Diagram, on_click: Callable[[int, float, float], None]) -> None:
    """`on_click` gets the image's number, and fractions of its height and width, before the page runs again."""

    def report() -> None:
        if clicked := st.session_state[KEY].clicked:
            on_click(*clicked)

    component = st.components.v2.component(KEY, html="<div></div>", js=SCRIPT, isolate_styles=False)
    component(data={"html": fragment([diagram])}, key=KEY, on_clicked_change=report)
