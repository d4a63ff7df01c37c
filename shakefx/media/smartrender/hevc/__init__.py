"""Splice re-encoded segments into an HEVC stream. Section numbers refer to ITU-T H.265."""
