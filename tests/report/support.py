"""Readers for a report's figures."""

import html
import re
from xml.etree import ElementTree


def texts(svg):
    """matplotlib writes each text as a comment before its outlines."""
    return [html.unescape(text) for text in re.findall("<!-- (.*?) -->", svg.read_text("utf-8"))]


def figures(folder):
    return {path.stem for path in (folder / "figures").glob("*.svg")}


def millimetres(svg):
    """The width and height."""
    root = ElementTree.parse(svg).getroot()
    return [float(root.get(side).removesuffix("pt")) * 25.4 / 72 for side in ("width", "height")]
