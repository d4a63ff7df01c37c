"""The files that belong to a video: its event file, its settings file and its outputs."""
