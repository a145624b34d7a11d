"""The pipeline that the server was started with."""

import functools
from collections.abc import Callable, Iterable

import streamlit as st

from tfdebug.lessons.faulty_training import SCRIPT, faulty_script
from tfdebug.render.blocks import Block, Code, Text
from tfdebug.tracing.report import Trace
from tfdebug.tracing.script.watched import Watched
from tfdebug.ui.draw import draw
from tfdebug.ui.widgets.speed import example_blocks, offer_profile, profile_blocks

EXAMPLE = "This audits an example script with three silent faults. For your own: tfdebug ui --pipeline train.py"
_watched = functools.cache(Watched)


def traced_script(
    target: str, view: Callable[[Trace], Iterable[Block]] = Trace.blocks, offers_profile: bool = False
) -> None:
    watched = _watched(target)
    intro = f"{watched.script}, traced again whenever it is saved."
    if offers_profile:
        offer_profile(intro, (target, watched.turn + watched.is_stale), functools.partial(profile_blocks, target))
    else:
        draw([Text(intro, quiet=True)])
    try:
        with st.spinner("Tracing"):
            trace = watched.trace()
        draw(view(trace))
    finally:
        _rerun_when_saved(watched, watched.turn)


def example_script() -> None:
    offer_profile(EXAMPLE, "example", example_blocks)
    with st.spinner("Auditing the example"):
        trace = _watched(faulty_script()).trace()
    draw([*trace.blocks(), Code(SCRIPT, folded="The example's script")])


@st.fragment(run_every=1)
def _rerun_when_saved(watched: Watched, turn: int) -> None:
    if watched.is_stale or watched.turn != turn:
        st.rerun()
