"""The local web page for placing and tuning hits, and its server.

The page plays the source video, so every frame number that it sends or receives is a source index.
"""

from typing import Any

type JsonObject = dict[str, Any]
