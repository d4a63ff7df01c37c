"""Detect cuts, bars, HUDs, flashes, impacts and beats in arrays of pixels or audio samples."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
