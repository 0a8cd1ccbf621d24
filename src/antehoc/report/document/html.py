"""A document as one HTML page or a notebook's cell, and a figure as an SVG file. Jinja escapes every text."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from antehoc.report.document.blocks import Document, Figure, Picture, spans, stacked
from antehoc.report.document.figures.drawing import COLOURS


def to_html(document: Document) -> str:
    return _environment().get_template("page.html.j2").render(document=document).strip()


def to_cell(document: Document) -> str:
    """The same as part of another page, with its sections folded."""
    return _environment().get_template("cell.html.j2").render(document=document).strip()


def to_svg(figure: Figure) -> str:
    drawing, template = figure.drawing, _environment().get_template("drawing.svg.j2")
    plot = drawing.width - drawing.left - drawing.right
    return template.render(name=figure.name, drawing=drawing, width=plot).strip()


def data_uri(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{b64encode(picture.content).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__, "markup"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals |= {"spans": spans, "stacked": stacked, "data_uri": data_uri, "colours": COLOURS}
    environment.tests["a"] = lambda value, kind: type(value).__name__ == kind
    return environment
