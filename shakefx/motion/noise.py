"""Evaluate OpenSimplex noise for whole arrays.

`OpenSimplex.noise2` takes 15 microseconds per sample, which is ten seconds for an hour of video. This module sums
the library's own seeded lattice with numpy, and a test checks that the results are equal.
"""

from functools import lru_cache

import numpy as np
from opensimplex import OpenSimplex, constants

from shakefx.motion import FloatArray, IntArray

PEAK_AMPLITUDE = 0.8660  # an upper bound on 2D OpenSimplex noise

# The lattice points that can contribute to a sample, relative to the corner of its cell.
_NEIGHBOR_OFFSETS = np.array([(0, 0), (1, 0), (0, 1), (1, 1), (1, -1), (-1, 1), (2, 0), (0, 2)])


class SimplexNoise:
    """Independent channels of smooth 1D noise, which are distant rows of one seeded 2D field."""

    def __init__(self, seed: int) -> None:
        self._permutation = _get_permutation_table(seed)

    @staticmethod
    def get_row_y(channel_index: int) -> float:
        # Noise is 0 on lattice points, so with y = 0 a hit at time 0 would have no motion.
        return 0.5 + 37.3 * channel_index

    def evaluate(self, channel_index: int, x: FloatArray) -> FloatArray:
        y = self.get_row_y(channel_index)
        stretch = (x + y) * constants.STRETCH_CONSTANT2
        cell_i = np.floor(x + stretch).astype(np.int64)
        cell_j = np.floor(y + stretch).astype(np.int64)
        i = np.add.outer(_NEIGHBOR_OFFSETS[:, 0], cell_i)  # The first axis is the neighbor.
        j = np.add.outer(_NEIGHBOR_OFFSETS[:, 1], cell_j)
        squish = (i + j) * constants.SQUISH_CONSTANT2
        dx = x - i - squish
        dy = y - j - squish
        gradient_index = self._permutation[(self._permutation[i & 0xFF] + j) & 0xFF] & 0x0E
        dot_product = constants.GRADIENTS2[gradient_index] * dx + constants.GRADIENTS2[gradient_index + 1] * dy
        attenuation = np.square(np.square(np.maximum(2 - dx * dx - dy * dy, 0)))
        # np.sum would add in an order that depends on the length of `x`, and so round differently.
        total = sum(attenuation * dot_product, np.zeros_like(x))
        return np.asarray(total / float(constants.NORM_CONSTANT2))


@lru_cache(4)
def _get_permutation_table(seed: int) -> IntArray:
    return np.asarray(OpenSimplex(seed)._perm)
