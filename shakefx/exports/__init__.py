"""Export the camera track as keyframes for video editors, as a table, or as a plot."""
