"""Combine a project with its source, its events, its frame map and its camera track."""
