"""Declare each option once, parse its values, and load presets and event kinds."""
