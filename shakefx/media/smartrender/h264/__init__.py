"""Splice re-encoded segments into an H.264 stream. Section numbers refer to ITU-T H.264."""
