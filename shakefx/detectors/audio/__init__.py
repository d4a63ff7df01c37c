"""Detect impacts and beats in mono audio."""

import numpy as np
from numpy.typing import NDArray

type Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000  # impacts have little energy above 8 kHz, and every recording has this bandwidth
