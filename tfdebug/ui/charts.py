"""Charts as Vega-Lite."""

from typing import Any

import numpy as np

from tfdebug.render.blocks import Chart
from tfdebug.text import printable


def vega_lite(chart: Chart) -> dict[str, Any]:
    data = chart.data()
    x, y = (np.asarray(data[axis]).tolist() for axis in "xy")
    x, y = ([printable(value) if isinstance(value, str) else value for value in values] for values in (x, y))
    across: dict[str, Any] = {"field": "x", "title": chart.x_title, "type": "quantitative"}
    up: dict[str, Any] = {"field": "y", "title": chart.y_title, "type": "quantitative"}
    named = {"type": "ordinal", "sort": None, "axis": {"labelOverlap": True}}
    count = {"field": "z", "title": "count", "type": "quantitative"}
    mark: dict[str, Any] = {"type": "bar", "tooltip": True}
    encoding: dict[str, Any] = {"x": across, "y": up}
    if chart.kind == "bars":
        values = [{"x": name, "y": height} for name, height in zip(x, y, strict=True)]
        across |= named | {"axis": {"labelAngle": -40 if sum(len(str(name)) + 2 for name in x) > 60 else 0}}
    elif chart.kind == "histogram":
        values = [{"x": low, "end": high, "y": height} for low, high, height in zip(x, x[1:], y, strict=False)]
        across["bin"], encoding["x2"] = {"binned": True}, {"field": "end"}
    elif chart.kind == "scatter":
        values = [
            dict(zip("xyz", point, strict=True)) for point in zip(x, y, np.asarray(data["z"]).tolist(), strict=True)
        ]
        mark["type"], encoding["size"] = "circle", count | {"legend": None, "scale": {"range": [25, 300]}}
    else:
        grid = np.asarray(data["z"]).tolist()
        values = [{"x": column, "y": row, "z": grid[i][j]} for i, row in enumerate(y) for j, column in enumerate(x)]
        across, up = across | named | {"axis": {"labelOverlap": True, "labelAngle": 0}}, up | named
        mark["type"], encoding = (
            "rect",
            {"x": across, "y": up, "color": count | {"title": None, "scale": {"scheme": "blues"}}},
        )
    layers = [{"data": {"values": values}, "mark": mark, "encoding": encoding}]
    if chart.marker is not None:
        rule = {"type": "rule", "color": "#e5484d", "strokeWidth": 2}
        layers.append(
            {"data": {"values": [{}]}, "mark": rule, "encoding": {"x": {"datum": chart.marker, "type": "quantitative"}}}
        )
    return {"layer": layers, "height": 280}
