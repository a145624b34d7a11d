"""Charts as Vega-Lite."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfdebug.render.blocks import Chart, Link
from tfdebug.text import printable

AXIS_CHARACTERS = 60
"""Longer labels do not fit side by side."""


def _values(array: Any) -> list[Any]:
    return [printable(value) if isinstance(value, str) else value for value in np.asarray(array).tolist()]


def vega_lite(chart: Chart, href: Callable[[Link], str]) -> dict[str, Any]:
    data = chart.data()
    x = _values(data["x"])
    y = _values(data["y"])
    across = {"field": "x", "title": chart.x_title, "type": "quantitative"}
    up = {"field": "y", "title": chart.y_title, "type": "quantitative", "axis": {"tickMinStep": 1}}
    encoding: dict[str, Any]
    if chart.kind == "bars":
        mark = "bar"
        values = [{"x": name, "y": height} for name, height in zip(x, y, strict=True)]
        is_crowded = sum(len(str(name)) + 2 for name in x) > AXIS_CHARACTERS
        axis = {"labelAngle": -40 if is_crowded else 0}
        encoding = {"x": across | {"type": "ordinal", "sort": None, "axis": axis}, "y": up}
    elif chart.kind == "histogram":
        mark = "bar"
        values = [{"x": low, "end": high, "y": height} for low, high, height in zip(x, x[1:], y, strict=False)]
        encoding = {"x": across | {"bin": {"binned": True}}, "y": up, "x2": {"field": "end"}}
    else:
        mark = "circle"
        values = [dict(zip("xyz", point, strict=True)) for point in zip(x, y, _values(data["z"]), strict=True)]
        size = {"field": "z", "title": "count", "type": "quantitative", "legend": None, "scale": {"range": [25, 300]}}
        encoding = {"x": across, "y": up, "size": size}
    style = {"type": mark, "tooltip": True}
    if "links" in data:  # the page's script follows them, since Vega's own `href` would load the page anew
        style["cursor"] = "pointer"
        values = [value | {"link": href(link)} for value, link in zip(values, data["links"], strict=True)]
    layers = [{"data": {"values": values}, "mark": style, "encoding": encoding}]
    if chart.marker is not None:
        rule = {"type": "rule", "color": "#e5484d", "strokeWidth": 2}
        layers.append(
            {"data": {"values": [{}]}, "mark": rule, "encoding": {"x": {"datum": chart.marker, "type": "quantitative"}}}
        )
    return {"layer": layers, "height": 280, "usermeta": {"embedOptions": {"renderer": "svg"}}}
