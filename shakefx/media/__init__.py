"""Decode, encode, stream-copy and mux video. This package is independent of the shake effect."""
