"""Event files: a reader for each format yields raw rows, and `event_builder` aligns them to frames as events."""
