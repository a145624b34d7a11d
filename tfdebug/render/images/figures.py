"""Charts as still images, for reports and notebooks."""

import importlib
import io
import math
import sys

import numpy as np
from matplotlib.figure import Figure

from tfdebug.render.blocks import Chart
from tfdebug.text import printable

INK = "#4285d6"
MARKER = "#e5484d"
TICKS = 40


def chart_png(chart: Chart) -> bytes:
    if "IPython" in sys.modules:  # Matplotlib looks into it, and TensorFlow may be importing it in another thread
        importlib.import_module("IPython")
    data = chart.data()
    figure = Figure((7.2, 3.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    if chart.kind == "bars":
        axes.bar(range(len(data["x"])), data["y"], color=INK)
        names = [printable(str(name))[:24] for name in data["x"]]
        step = math.ceil(len(names) / TICKS) or 1
        axes.set_xticks(
            range(0, len(names), step), names[::step], parse_math=False, fontsize=8, rotation=40, ha="right"
        )
    elif chart.kind == "histogram":
        axes.stairs(data["y"], data["x"], fill=True, color=INK)
    else:
        counts = np.asarray(data["z"])
        axes.scatter(data["x"], data["y"], 12 + 150 * counts / counts.max(initial=1), INK, alpha=0.6)
    if chart.marker is not None:
        axes.axvline(chart.marker, color=MARKER)
    axes.set_xlabel(printable(chart.x_title), parse_math=False)
    axes.set_ylabel(printable(chart.y_title), parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return file.getvalue()
