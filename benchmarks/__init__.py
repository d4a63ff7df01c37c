"""Each case runs beside its baseline, and prints ratios. See docs/performance.md."""
