// The data that the server sends at startup, and conversions between frame indices and times.
// Throughout the page, a frame index is a grid index of frame_grid.py, and a time is in seconds from the first frame.

import { postAction } from "./api.js";
import { clamp } from "./math.js";

export const sessionInfo = await postAction("get-session-info");
export const [videoWidth, videoHeight] = sessionInfo.displaySize;
export const frameTimes = new Float64Array(Uint8Array.fromBase64(sessionInfo.frameTimes).buffer);
export const sourceIndices = new Int32Array(Uint8Array.fromBase64(sessionInfo.sourceIndices).buffer);
export const lastFrameIndex = frameTimes.length - 1;

export const clampFrameIndex = (frameIndex) => clamp(frameIndex, 0, lastFrameIndex);

// Return the index of the frame that is displayed at `time`.
export function findFrameAt(time) {
  let low = 0;
  let high = lastFrameIndex;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (frameTimes[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

export function findNearestFrame(time) {
  const frameIndex = findFrameAt(time);
  const isNextNearer = frameTimes[frameIndex + 1] - time < time - frameTimes[frameIndex];
  return isNextNearer ? frameIndex + 1 : frameIndex;
}

export function getFrameMidpointTime(frameIndex) {
  const endTime = frameTimes[frameIndex + 1] ?? sessionInfo.duration;
  return (frameTimes[frameIndex] + endTime) / 2;
}
