"""The profile of a script, made when it is asked for."""

import functools
from collections.abc import Callable

import streamlit as st

from tfdebug.errors import TfdebugError
from tfdebug.lessons.slow_training import SCRIPT, slow_script
from tfdebug.render.blocks import Block, Code, Heading, Text, Verdict
from tfdebug.tracing.profile.api import profiled_script
from tfdebug.ui.draw import draw

ASK = "Is the input the bottleneck?"
EXAMPLE = "This profiles another example script, which is sound and slow."


def offer_profile(intro: str, version: object, profile: Callable[[], list[Block]]) -> None:
    """A button beside the page's first line. Its answer stays until the script has another `version`."""
    with st.container(horizontal=True, vertical_alignment="center"):
        draw([Text(intro, quiet=True)])
        is_asked = st.button(ASK, icon=":material/speed:")
    with st.container():
        if is_asked:
            with st.spinner("Timing the pipeline and trying edits, for about half a minute"):
                st.session_state["profile"] = version, [*_or_error(profile), Heading("The audit")]
        profiled, blocks = st.session_state.get("profile", (None, []))
        if profiled == version:
            draw(blocks)


def profile_blocks(target: str) -> list[Block]:
    return list(profiled_script(target).blocks())


@functools.cache
def example_blocks() -> list[Block]:
    return [Text(EXAMPLE, quiet=True), *profile_blocks(slow_script()), Code(SCRIPT, folded="The slow script")]


def _or_error(profile: Callable[[], list[Block]]) -> list[Block]:
    try:
        return profile()
    except TfdebugError as error:
        return [Verdict("error", str(error))]
