"""Build XML with ElementTree, which escapes the user's file names.

A trailing underscore is removed from a keyword, so that `in_` gives the name `in`.
"""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# XML 1.0 excludes these, even as character references.
ILLEGAL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def build_element(tag: str, *content: Element | str | int, **attributes: object) -> Element:
    """Return an element. Each item of `content` is a child, or else the element's text."""
    element = Element(tag, {name.rstrip("_"): str(value) for name, value in attributes.items()})
    for item in content:
        if isinstance(item, Element):
            element.append(item)
        else:
            element.text = str(item)
    return element


def build_leaves(**text_by_tag: str | int) -> list[Element]:
    """Return a text-only element for each keyword."""
    return [build_element(tag.rstrip("_"), text) for tag, text in text_by_tag.items()]


def serialize_document(root: Element, doctype: str = "") -> str:
    ElementTree.indent(root, " ")
    body = ILLEGAL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, "unicode"))
    body = body.replace("\r", "&#13;")  # a parser reads a literal carriage return as a line feed
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', doctype, body]
    return "".join(f"{line}\n" for line in lines if line)
