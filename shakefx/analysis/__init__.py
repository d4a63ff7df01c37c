"""Feed decoded frames and audio to the detectors, and cache the results."""
