"""The controls of a notebook's cells. Its steps live in the URL."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from tfdebug.dataset import Dataset
from tfdebug.errors import TfdebugError
from tfdebug.pipeline.steps import KINDS, MOST_STEPS, Step, from_text, to_text
from tfdebug.pipeline.steps.kind import Parameter, Value
from tfdebug.render.blocks import Verdict
from tfdebug.ui import address
from tfdebug.ui.draw import draw


def steps_in_url(start: Sequence[Step]) -> list[Step]:
    view = address.current()
    try:
        text = view.get("steps")
        return list(start) if text is None else from_text(text)
    except TfdebugError as error:
        draw([Verdict("warning", f"{error} These are the usual steps instead.")])
        return list(start)


class Editor:
    def __init__(self, dataset: Dataset, steps: list[Step]) -> None:
        self.dataset = dataset
        self.steps = steps
        self.view = address.current()
        self.key = self.view.key("steps")
        # The widgets start afresh unless they hold these steps already: a link or Back may have changed them.
        turn, shown = st.session_state.get(f"{self.key} shown", (0, None))
        self.turn = turn if shown == steps else turn + 1
        self.prefix = f"{self.key} {self.turn}"
        st.session_state[f"{self.key} shown"] = self.turn, list(steps)

    def cell(self, index: int | None) -> tuple[Any, Any]:
        """Draws a cell's controls, and returns the places for its code and its output. None reads the source."""
        left, right = st.container(border=True).columns([5, 4], gap="medium")
        with left:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.subheader("1\\. read" if index is None else f"{index + 2}\\. {self.steps[index].name}", anchor=False)
                if index is not None:
                    self._buttons(index)
            if index is not None:
                with st.container(horizontal=True, vertical_alignment="bottom"):
                    for parameter in self.steps[index].kind.parameters:
                        self._control(index, parameter)
            code = st.container()
        with right.container():
            if problem := st.session_state.pop(self.view.key(f"refused in {index}"), None):
                draw([Verdict("error", problem)])
        return code, right

    def adder(self) -> None:
        key = f"{self.prefix} add"
        st.selectbox(
            "Add a step",
            list(KINDS),
            None,
            key=key,
            on_change=lambda: self.rearrange([*self.steps, Step(st.session_state[key])]),
            disabled=len(self.steps) >= MOST_STEPS,
            width=260,
        )

    def _buttons(self, index: int) -> None:
        step = self.steps[index]
        others = [*self.steps[:index], *self.steps[index + 1 :]]
        for label, place in (("Up", index - 1), ("Down", index + 1), ("Remove", None)):
            steps = others if place is None else [*others[:place], step, *others[place:]]
            is_off = place is not None and not 0 <= place < len(self.steps)
            key = f"{self.prefix} {index} {label}"
            st.button(label, key, on_click=self.rearrange, args=(steps,), disabled=is_off, type="tertiary")

    def _control(self, index: int, parameter: Parameter) -> None:
        value: Any = self.steps[index].given.get(parameter.name, parameter.default)
        key = f"{self.prefix} {index} {parameter.name}"
        label = parameter.name.replace("_", " ").capitalize()
        common: dict[str, Any] = {"key": key, "on_change": lambda: self._set(index, parameter, st.session_state[key])}
        if parameter.type == "switch":
            st.toggle(label, value, **common)
        elif parameter.type == "number":
            # Given limits, the box would keep a number outside them above the old pipeline. `_set` mends it instead.
            st.number_input(label, value=value, **common, width=150)
        elif parameter.type in ("size", "shape"):
            st.text_input(label, value, **common, width=150)
        else:
            options = list(parameter.options or self.dataset.features)
            chosen = value or (self.dataset.main_feature.name if self.dataset.main_feature else None)
            st.selectbox(label, options, options.index(chosen) if chosen in options else None, **common, width=170)

    def _set(self, index: int, parameter: Parameter, value: Value) -> None:
        allowed = min(max(int(value), parameter.least), parameter.most) if parameter.type == "number" else value
        try:
            parameter.read(allowed)
        except TfdebugError as error:
            st.session_state[self.view.key(f"refused in {index}")] = str(error)
            self.rearrange(self.steps)
            return
        step = self.steps[index]
        self.steps[index] = Step(step.name, {**step.given, parameter.name: allowed})
        st.session_state[f"{self.key} shown"] = self.turn, self.steps if allowed == value else None
        self.view.set("steps", to_text(self.steps))

    def rearrange(self, steps: list[Step]) -> None:
        st.session_state[f"{self.key} shown"] = self.turn, None
        self.view.set("steps", to_text(steps))
