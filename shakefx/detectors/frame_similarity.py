"""Measure how similar two thumbnails are, independently of their lighting and of the motion between them."""

import cv2
import numpy as np

from shakefx.detectors import Array

_LOG_LUMA_OFFSET = 8  # so that the logarithm does not amplify noise in the blacks into detail
_MAX_DUPLICATE_DIFFERENCE = 0.5  # the mean absolute difference in 8-bit levels
_FLOW_SMOOTHING_SIZE = (15, 15)  # an unsmoothed flow would make any two frames match
_BLOCK_SIZE = (13, 13)
_BLOCK_STRIDE = 8


class FrameFeatures:
    """The representations of one thumbnail that the comparisons need.

    Attributes:
        detail: The band-pass filtered `log_luma`, normalized by its local contrast.
    """

    def __init__(self, thumbnail: Array) -> None:
        self.thumbnail = thumbnail
        self.log_luma = compute_log_luma(thumbnail)
        band_pass = cv2.GaussianBlur(self.log_luma, (0, 0), 0.7) - cv2.GaussianBlur(self.log_luma, (0, 0), 3)
        local_contrast = np.sqrt(np.abs(cv2.blur(band_pass * band_pass, (9, 9))))
        self.detail: Array = band_pass / (local_contrast + 0.015)


def compute_log_luma(thumbnail: Array) -> Array:
    log_luma: Array = np.log(thumbnail.astype(np.float32) + _LOG_LUMA_OFFSET)
    return log_luma


def is_duplicate(first: Array, second: Array) -> bool:
    """Return whether two thumbnails differ only by compression noise."""
    return bool(cv2.absdiff(first, second).mean() <= _MAX_DUPLICATE_DIFFERENCE)


def compute_similarity(first: FrameFeatures, second: FrameFeatures, initial_flow: tuple[int, int] = (0, 0)) -> float:
    """Compare two frames after motion compensation. Return about 0.25 for unrelated frames, and up to 1."""
    compensated_detail = _compensate_motion(first.detail, second.detail, initial_flow)
    compensated_correlations, weights = correlate_blocks(first.detail, compensated_detail)
    static_correlations, _ = correlate_blocks(first.detail, second.detail)
    return compute_weighted_quantile(np.maximum(compensated_correlations, static_correlations), weights, 0.5)


def compute_panned_similarity(first: FrameFeatures, second: FrameFeatures) -> float:
    """Compare two frames as `compute_similarity` does, after searching for a large pan between them."""
    return compute_similarity(first, second, _estimate_pan(first.detail, second.detail))


def correlate_blocks(first_detail: Array, second_detail: Array) -> tuple[Array, Array]:
    """Return each block's correlation, and its detail energy as a weight.

    A quantile over blocks ignores a HUD or a fireball that covers only some of them.
    """
    first_energy = _compute_block_means(first_detail * first_detail)
    second_energy = _compute_block_means(second_detail * second_detail)
    covariance = _compute_block_means(first_detail * second_detail)
    correlations = covariance / (np.sqrt(np.abs(first_energy * second_energy)) + 0.02)
    return correlations, np.maximum(np.maximum(first_energy, second_energy), 1e-9)


def compute_weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    order = np.argsort(values)
    cumulative_weights = np.cumsum(weights[order])
    return float(values[order][np.searchsorted(cumulative_weights, quantile * cumulative_weights[-1])])


def _compute_block_means(image: Array) -> Array:
    start = _BLOCK_STRIDE // 2
    return cv2.blur(image, _BLOCK_SIZE)[start::_BLOCK_STRIDE, start::_BLOCK_STRIDE].ravel()


def _compensate_motion(first_detail: Array, second_detail: Array, initial_flow: tuple[int, int]) -> Array:
    """Return `second_detail` warped onto `first_detail` by optical flow."""
    flow_estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow_estimator.setFinestScale(1)
    flow_estimator.setVariationalRefinementIterations(0)
    flow: Array = np.full((*first_detail.shape, 2), initial_flow, np.float32)
    flow = flow_estimator.calc(_quantize_detail(first_detail), _quantize_detail(second_detail), flow)
    flow = cv2.blur(flow, _FLOW_SMOOTHING_SIZE)
    coordinates = np.moveaxis(np.indices(first_detail.shape, dtype=np.float32)[::-1], 0, -1)
    return cv2.remap(second_detail, flow + coordinates, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _quantize_detail(detail: Array) -> Array:
    quantized: Array = np.clip(128 + 50 * detail, 0, 255).astype(np.uint8)
    return quantized


def _estimate_pan(first_detail: Array, second_detail: Array) -> tuple[int, int]:
    """Return the (x, y) shift that best matches the center of the first frame. Optical flow has too short a range."""
    first_half_size = cv2.pyrDown(first_detail)
    second_half_size = cv2.pyrDown(second_detail)
    margin_y, margin_x = (length // 5 for length in first_half_size.shape)
    template = first_half_size[margin_y:-margin_y, margin_x:-margin_x]
    search_area = cv2.copyMakeBorder(second_half_size, margin_y, margin_y, margin_x, margin_x, cv2.BORDER_CONSTANT)
    *_, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(search_area, template, cv2.TM_CCORR))
    return 2 * (x - 2 * margin_x), 2 * (y - 2 * margin_y)
