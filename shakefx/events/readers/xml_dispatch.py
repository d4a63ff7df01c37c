"""Parse a video editor's XML file, and choose its reader by the root element."""

import re
from xml.etree.ElementTree import ParseError

from shakefx.events.readers import fcpxml, mlt, xmeml
from shakefx.events.rows import MAX_EVENTS, ParsedEventFile, make_event_limit_error
from shakefx.formatting import quote_user_text

# Each adds a project's markers to a ParsedEventFile, or raises ValueError with a message for the user.
_PARSERS_BY_ROOT_TAG = {"fcpxml": fcpxml.parse_project, "xmeml": xmeml.parse_project, "mlt": mlt.parse_project}
_XML_DECLARATION = re.compile(r"^\s*<\?xml.*?\?>")
_MAX_TAGS = 10 * MAX_EVENTS


def can_parse(text: str) -> bool:
    return text.lstrip().startswith("<")


def parse_file(text: str) -> ParsedEventFile:
    from defusedxml import DefusedXmlException, ElementTree  # slow to import, and seldom needed

    event_file = ParsedEventFile("XML", is_marker_export=True)
    if text.count("<") > _MAX_TAGS:
        raise make_event_limit_error()
    try:
        root = ElementTree.fromstring(_XML_DECLARATION.sub("", text))
        if root.tag not in _PARSERS_BY_ROOT_TAG:
            raise ValueError(
                f"this XML is not from Final Cut, Premiere, Shotcut or Kdenlive: its root element is "
                f"{quote_user_text(root.tag)}. Export the markers as CSV."
            )
        _PARSERS_BY_ROOT_TAG[root.tag](root, event_file)
    except DefusedXmlException:
        event_file.add_error("the file defines XML entities, which video editors never write. Export it again.")
    except (ParseError, RecursionError) as error:
        event_file.add_error(f"not valid XML ({error}). Export it again.")
    except ValueError as error:
        event_file.add_error(str(error))
    return event_file
