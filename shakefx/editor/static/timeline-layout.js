// The lanes of the timeline, from top to bottom: the ruler, the hits, the curves, and the sections.

import { serverState } from "./server-state.js";
import { getActiveHit, store } from "./store.js";
import { frameTimes } from "./video-info.js";
import { visibleRange } from "./visible-range.js";

export const RULER_BOTTOM_PX = 20;
export const HIT_LANE_BOTTOM_PX = 44;
export const SECTION_LANE_HEIGHT_PX = 18;
const HANDLE_SPACING_PX = 11;
const MIN_HANDLE_OFFSET_PX = 9; // so that the handle of a length of 0 does not cover the hit's stem

export const getEnvelope = (hit) => serverState.envelopesByHitId[hit.id] ?? { attack: 0, duration: 0, release: 0 };

// Return the { field, startTime, seconds, x, y } of each handle of the only selected hit.
export function getEnvelopeHandles() {
  const hit = store.selectedHitIds.size === 1 && getActiveHit();
  if (!hit) return [];
  const envelope = getEnvelope(hit);
  return ["attack", "duration", "release"].map((field, index) => {
    const startTime = frameTimes[hit.frame] + (field === "release" ? envelope.duration : 0);
    const seconds = envelope[field];
    const x = Math.max(
      visibleRange.timeToX(startTime + seconds),
      visibleRange.timeToX(startTime) + MIN_HANDLE_OFFSET_PX,
    );
    return { field, startTime, seconds, x, y: HIT_LANE_BOTTOM_PX + (index + 0.5) * HANDLE_SPACING_PX };
  });
}
