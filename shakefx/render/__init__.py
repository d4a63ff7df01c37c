"""Plan and write one output: a video, a GIF or an image."""

from shakefx.native_libraries import preload_native_libraries

preload_native_libraries()
