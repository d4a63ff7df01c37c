"""Smart rendering: re-encode the segments that change, and stream-copy the packets between them.

Each codec has a `Splicer` in a module or package of its own, and `registry` chooses among them.
"""
