"""Blocks as self-contained HTML, for reports, notebooks and the dashboard. Jinja escapes every string."""

import base64
import functools
import re
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

import jinja2

from tfdebug.render.blocks import Block, Chart, Diagram, Drawable, Link, cell_text
from tfdebug.render.images.pixels import shrink, to_png
from tfdebug.results import Array
from tfdebug.text import printable

TEMPLATES = resources.files("tfdebug.render").joinpath("templates")
DATA_URI = re.compile(r"data:(image|audio)/\w+;base64,[\w+/=]*", re.ASCII)
STYLE = "".join(file.read_text("utf-8") for file in sorted(TEMPLATES.iterdir(), key=str) if file.name.endswith(".css"))


def to_html(result: Drawable) -> str:
    return f"<style>{STYLE}</style>{fragment(result.blocks())}"


def to_document(result: Drawable, title: str) -> str:
    return _templates().get_template("document.html").render(title=title, body=to_html(result))


def fragment(blocks: Iterable[Block], href: Callable[[Link], str] | None = None) -> str:
    """Links are drawn only where `href` says how to reach a page."""
    return _templates().get_template("blocks.html").render(blocks=blocks, href=href)


def _data_uri(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _image_uri(pixels: Array, width: int, square: bool) -> str:
    """An image that fits is sent pixel for pixel."""
    return _data_uri(to_png(shrink(pixels, max(width * 3 // 2, 0 if square else 2048))))


def _chart_uri(chart: Chart) -> str:
    from tfdebug.render.images.figures import chart_png

    return _data_uri(chart_png(chart))


def _finalize(value: Any) -> Any:
    return printable(value) if type(value) is str and not DATA_URI.fullmatch(value) else value


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfdebug.render"),
        autoescape=True,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": cell_text, "image_uri": _image_uri, "chart_uri": _chart_uri}
    environment.filters |= {"kind": lambda block: type(block).__name__}
    environment.tests |= {"diagram": lambda block: isinstance(block, Diagram)}
    return environment
