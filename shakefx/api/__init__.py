"""The Python API: one file for each public function. Nothing here prints."""

from shakefx.native_libraries import preload_native_libraries

preload_native_libraries()
