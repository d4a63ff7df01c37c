// The part of the video that the timeline shows, and the conversion between times and the timeline's pixels.

import { clamp } from "./math.js";
import { createSignal } from "./scheduling.js";
import { findNearestFrame, frameTimes, sessionInfo } from "./video-info.js";

export const PADDING_PX = 12;
const MIN_VISIBLE_SECONDS = Math.min(0.5, sessionInfo.duration);

export const visibleRangeChanged = createSignal();

export const visibleRange = {
  startTime: 0,
  duration: sessionInfo.duration,
  widthPx: 1, // without the padding
  timeToX(time) {
    return PADDING_PX + ((time - this.startTime) / this.duration) * this.widthPx;
  },
  xToTime(x) {
    return this.startTime + ((x - PADDING_PX) / this.widthPx) * this.duration;
  },
  frameToX(frameIndex) {
    return this.timeToX(frameTimes[frameIndex] ?? sessionInfo.duration);
  },
  xToFrame(x) {
    return findNearestFrame(this.xToTime(x));
  },
  containsTime(time) {
    return time >= this.startTime && time <= this.startTime + this.duration;
  },
};

const clampDuration = (seconds) => clamp(seconds, MIN_VISIBLE_SECONDS, sessionInfo.duration);

export function setVisibleRange(startTime, duration = visibleRange.duration) {
  visibleRange.duration = clampDuration(duration);
  visibleRange.startTime = clamp(startTime, 0, sessionInfo.duration - visibleRange.duration);
  visibleRangeChanged.emit();
}

// Multiply the visible duration by `factor`, and keep `pivotTime` at the same x.
export function zoomVisibleRange(factor, pivotTime) {
  const duration = clampDuration(visibleRange.duration * factor);
  setVisibleRange(pivotTime - ((pivotTime - visibleRange.startTime) * duration) / visibleRange.duration, duration);
}
