"""Apply a FrameTransform to the planes of a frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]  # coordinates, lookup tables and filter kernels
type Plane = NDArray[Any]  # the samples of one component, indexed by (row, column)
type Matrix = NDArray[np.floating]  # a 3x3 homogeneous transform, or a stack of them
type Mask = NDArray[Any]  # bool or uint8, nonzero within a region
