"""Probe an input file, index its packets, and decode its video and audio."""
