"""What the visitor has set, by page and dataset. Only this module reads or writes the URL's query.

An address holds the whole of one view and nothing of any other. The session keeps the last view of each page of each
dataset, and the navigation's links lead back to those. Streamlit's own `bind` would share a key between them all.
"""

from collections.abc import Collection
from dataclasses import dataclass

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx
from xxhash import xxh3_64_hexdigest

from tfdebug.tools.review.checks import THRESHOLDS
from tfdebug.ui.server import long_texts

OPENING = ("source", "labels", "column", "read")
"""The keys that say which dataset is open."""
CARRIED = (*OPENING, *THRESHOLDS)
"""The keys that follow the visitor from page to page."""
Query = dict[str, list[str]]


@dataclass
class View:
    page: str
    dataset: tuple[str, ...]
    query: Query
    arrivals: int = 0
    """How often a link or Back has led here."""

    def get(self, name: str) -> str | None:
        values = self.query.get(name)
        return long_texts.whole(values[-1]) if values else None

    def set(self, name: str, value: str | int | None) -> None:
        """For callbacks: the address follows when the page runs. None goes back to the default."""
        if value is None:
            self.query.pop(name, None)
        else:
            self.query[name] = [long_texts.short(str(value))]

    def key(self, name: str) -> str:
        """A key for a widget, or for `st.session_state`, that no other page or dataset has."""
        # The browser sees every key, and a shared server's dataset is a path that it must not show.
        return repr((self.page, xxh3_64_hexdigest(ascii(self.dataset).encode()), name))

    def reset(self) -> None:
        self.query = self.defaults

    def only(self, names: Collection[str]) -> Query:
        return {name: values for name, values in self.query.items() if name in names}

    @property
    def defaults(self) -> Query:
        """The query with this page's controls untouched. The thresholds are Review's controls."""
        return self.only(OPENING if self.page == "Review" else CARRIED)

    @property
    def lost(self) -> list[str]:
        """The keys whose long text the server no longer has."""
        return [name for name in self.query if self.get(name) is None]

    @property
    def carried(self) -> Query:
        return self.only(CARRIED)

    @property
    def own(self) -> Query:
        return {name: values for name, values in self.query.items() if name not in CARRIED}


def arrive(page: str, start: tuple[str, ...]) -> None:
    """Settle which view this run shows. `start` is the dataset of an address that names none."""
    query = {name: st.query_params.get_all(name) for name in st.query_params}
    asked = View(page, tuple(query.get("source", start)), query)
    last = st.session_state.get("view")
    view = _views().setdefault(_place(page, asked.dataset), asked)
    # Staying on a view, the session is ahead of the browser's address, which may lack the change made a moment ago.
    is_staying = view is last and view.only(OPENING) == asked.only(OPENING) and not came_by_link_or_back()
    if not is_staying:
        view.dataset = asked.dataset
        view.query = asked.query
        view.arrivals += 1
    st.session_state["view"] = view
    st.session_state.setdefault("carried", {})[view.dataset] = view.only({*CARRIED} - {"source"})
    if is_staying or came_by_link_or_back():  # the run before this one may have just put its own query there
        st.query_params.from_dict(view.query)


def current() -> View:
    view: View = st.session_state["view"]
    return view


def left_on(page: str) -> Query:
    """What was set on a page of the open dataset when the visitor left it."""
    view = _views().get(_place(page, current().dataset))
    return view.own if view else {}


def entrance(dataset: tuple[str, ...]) -> Query:
    """A dataset's Overview, readings and thresholds, as the visitor left them."""
    view = _views().get(_place("Overview", dataset))
    carried: Query = st.session_state["carried"].get(dataset, {})
    return (view.own if view else {}) | carried


def set_readings(readings: list[str]) -> None:
    view = current()
    view.query = {name: values for name, values in (view.query | {"read": readings}).items() if values}
    st.query_params.from_dict(view.query)


def _place(page: str, dataset: tuple[str, ...]) -> tuple[str, ...]:
    """A lesson brings its own data, so it stays open whichever dataset the other pages show."""
    return (page,) if page == "Learn" else (page, *dataset)


def _views() -> dict[tuple[str, ...], View]:
    views: dict[tuple[str, ...], View] = st.session_state.setdefault("views", {})
    return views


def came_by_link_or_back() -> bool:
    context = get_script_run_ctx()
    return context is not None and context.is_history_navigation
