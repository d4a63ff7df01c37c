// Handle input on the timeline: find what is under the pointer, run its drag, and zoom and scroll.

import { fetchResource, waitForTask } from "./api.js";
import { getElement, PRIMARY_MOUSE_BUTTON } from "./dom.js";
import { showError } from "./notifications.js";
import { pauseAt, player, playheadMoved } from "./player.js";
import { throttleToAnimationFrame } from "./scheduling.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { cancelGesture, endGesture, getSelectedHits, getSortedHits, hitsChanged, store } from "./store.js";
import { acceptSuggestions } from "./suggestions.js";
import * as drags from "./timeline-drags.js";
import {
  getEnvelope,
  getEnvelopeHandles,
  HIT_LANE_BOTTOM_PX,
  RULER_BOTTOM_PX,
  SECTION_LANE_HEIGHT_PX,
} from "./timeline-layout.js";
import { drawTimeline } from "./timeline-renderer.js";
import { frameTimes, sessionInfo } from "./video-info.js";
import { PADDING_PX, setVisibleRange, visibleRange, visibleRangeChanged, zoomVisibleRange } from "./visible-range.js";

const { duration } = sessionInfo;
const PICK_RADIUS_PX = 8;
const HANDLE_RADIUS_PX = 5;
const DRAG_THRESHOLD_PX = 4;
const MIN_THUMB_WIDTH_PX = 24;
const ZOOM_FACTOR_PER_WHEEL_PX = 1.003;
const MIN_JUMP_SECONDS = 2;
const SELECTION_MARGIN_SECONDS = 0.8;
// Where auto-scrolling puts the playhead, as a fraction of the visible range.
const PLAYHEAD_POSITION_PLAYING = 0.1;
const PLAYHEAD_POSITION_PAUSED = 0.5;

const canvas = getElement("lanes");
const scrollbar = getElement("scrollbar");
let waveformPeaks = new Uint8Array();
let activeDrag = null; // from timeline-drags.js, with its `startX` and `hasMoved`
let previousPlayheadTime = 0;
let wasLooping = false;

function positionPlayhead() {
  getElement("playhead").style.transform = `translateX(${visibleRange.frameToX(player.frameIndex)}px)`;
}

const scheduleRedraw = throttleToAnimationFrame(() => {
  visibleRange.widthPx = canvas.clientWidth - 2 * PADDING_PX;
  drawTimeline(canvas, waveformPeaks);
  positionPlayhead();
  scrollbar.value = visibleRange.startTime / (duration - visibleRange.duration || 1);
  const thumbWidthPx = Math.max((canvas.clientWidth * visibleRange.duration) / duration, MIN_THUMB_WIDTH_PX);
  scrollbar.style.setProperty("--thumb-width", `${thumbWidthPx}px`);
});

export const zoomTimeline = (factor) => zoomVisibleRange(factor, frameTimes[player.frameIndex]);
export const zoomToWhole = () => setVisibleRange(0, duration);

export function zoomToSelection() {
  const section = serverState.sections[store.selectedSectionIndex];
  const sectionTimes = section ? [frameTimes[section.firstIndex], frameTimes[section.lastIndex]] : [];
  const hitTimes = getSelectedHits().flatMap((hit) => {
    const envelope = getEnvelope(hit);
    return [frameTimes[hit.frame], frameTimes[hit.frame] + envelope.duration + envelope.release];
  });
  const times = [...sectionTimes, ...hitTimes].sort((a, b) => a - b);
  if (!times.length) times.push(frameTimes[player.frameIndex]);
  setVisibleRange(times[0] - SELECTION_MARGIN_SECONDS, times.at(-1) - times[0] + 2 * SELECTION_MARGIN_SECONDS);
}

const getPointerDistance = (event, frameIndex) => Math.abs(visibleRange.frameToX(frameIndex) - event.offsetX);

// Return the hits near the pointer. If they lie on several frames, return only those on the nearest.
function findHitsAtPointer(event) {
  if (event.offsetY < RULER_BOTTOM_PX || event.offsetY > HIT_LANE_BOTTOM_PX) return [];
  const getDistance = (hit) => getPointerDistance(event, hit.frame);
  const nearbyHits = getSortedHits().filter((hit) => getDistance(hit) <= PICK_RADIUS_PX);
  nearbyHits.sort((a, b) => getDistance(a) - getDistance(b));
  return nearbyHits.filter((hit) => hit.frame === nearbyHits[0].frame);
}

function findSectionAtPointer({ offsetX }) {
  for (const [sectionIndex, { firstIndex, lastIndex }] of serverState.sections.entries()) {
    const left = visibleRange.frameToX(firstIndex);
    const right = visibleRange.frameToX(lastIndex + 1);
    if (offsetX < left - 1 || offsetX > right + 1) continue;
    if (right - offsetX <= HANDLE_RADIUS_PX) return { sectionIndex, part: "end" };
    return { sectionIndex, part: offsetX - left <= HANDLE_RADIUS_PX ? "start" : "body" };
  }
  return null;
}

// Return the { cursor, title, start(event) } of what is under the pointer.
function findTarget(event) {
  const { offsetX, offsetY } = event;
  const hits = findHitsAtPointer(event);
  if (hits.length) return { cursor: "ew-resize", start: () => drags.startHitDrag(event, hits) };
  if (offsetY < RULER_BOTTOM_PX) {
    const cutIndex = serverState.cuts.find((frameIndex) => getPointerDistance(event, frameIndex) <= PICK_RADIUS_PX);
    if (cutIndex !== undefined) return { cursor: "pointer", title: "Cut", start: () => pauseAt(cutIndex) };
  } else if (offsetY <= HIT_LANE_BOTTOM_PX) {
    return { cursor: "crosshair", title: "Drag to select hits", start: () => drags.startBandDrag(event) };
  } else if (offsetY >= canvas.clientHeight - SECTION_LANE_HEIGHT_PX) {
    const section = findSectionAtPointer(event);
    if (!section)
      return { cursor: "copy", title: "Drag to add a section", start: () => drags.startSectionDrawing(event) };
    const cursor = section.part === "body" ? "move" : "ew-resize";
    return { cursor, start: () => drags.startSectionDrag(event, section) };
  }
  const handle = getEnvelopeHandles().find(({ x, y }) => Math.hypot(x - offsetX, y - offsetY) <= HANDLE_RADIUS_PX);
  if (handle) return { cursor: "ew-resize", title: handle.field, start: () => drags.startEnvelopeDrag(event, handle) };
  return { cursor: "", start: () => drags.startScrubbing(event) };
}

// Revert the drag that is in progress, and return whether there was one.
export function cancelTimelineDrag() {
  if (!activeDrag) return false;
  cancelGesture(drags.DRAG_GESTURE);
  activeDrag.cancel?.();
  activeDrag = null;
  scheduleRedraw();
  return true;
}

canvas.onpointerdown = (event) => {
  if (event.button !== PRIMARY_MOUSE_BUTTON) return;
  document.activeElement.blur();
  canvas.setPointerCapture(event.pointerId);
  activeDrag = { ...findTarget(event).start(), startX: event.offsetX, hasMoved: false };
};

canvas.onpointermove = (event) => {
  if (activeDrag) {
    activeDrag.hasMoved ||= activeDrag.isImmediate || Math.abs(event.offsetX - activeDrag.startX) >= DRAG_THRESHOLD_PX;
    if (activeDrag.hasMoved) activeDrag.move?.(event.offsetX);
    return;
  }
  const { cursor, title = "" } = findTarget(event);
  canvas.style.cursor = cursor;
  canvas.title = title;
};

canvas.ondblclick = (event) => acceptSuggestions(findHitsAtPointer(event).filter((hit) => hit.isSuggested));

canvas.onlostpointercapture = () => {
  activeDrag?.end?.(activeDrag.hasMoved);
  activeDrag = null;
  endGesture();
  scheduleRedraw();
};

canvas.onwheel = (event) => {
  event.preventDefault();
  if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    const scrollPx = event.deltaX || event.deltaY;
    setVisibleRange(visibleRange.startTime + (scrollPx / visibleRange.widthPx) * visibleRange.duration);
  } else {
    zoomVisibleRange(ZOOM_FACTOR_PER_WHEEL_PX ** event.deltaY, visibleRange.xToTime(event.offsetX));
  }
};

scrollbar.oninput = () => setVisibleRange(scrollbar.value * (duration - visibleRange.duration));
scrollbar.onpointerup = () => scrollbar.blur(); // so that the arrow keys step through frames again
getElement("zoom-selection").onclick = zoomToSelection;
getElement("zoom-whole").onclick = zoomToWhole;

playheadMoved.subscribe(() => {
  const time = frameTimes[player.frameIndex];
  // During playback, follow the playhead only if it was visible or has jumped, so that the user can scroll away.
  const hasJumped = Math.abs(time - previousPlayheadTime) > MIN_JUMP_SECONDS;
  const shouldFollow =
    !activeDrag && (!player.isPlaying || visibleRange.containsTime(previousPlayheadTime) || hasJumped);
  if (shouldFollow && !visibleRange.containsTime(time)) {
    const playheadPosition = player.isPlaying ? PLAYHEAD_POSITION_PLAYING : PLAYHEAD_POSITION_PAUSED;
    setVisibleRange(time - visibleRange.duration * playheadPosition);
  }
  if (wasLooping !== player.isLooping) scheduleRedraw();
  previousPlayheadTime = time;
  wasLooping = player.isLooping;
  positionPlayhead();
});
for (const signal of [hitsChanged, serverStateChanged, visibleRangeChanged]) signal.subscribe(scheduleRedraw);
new ResizeObserver(scheduleRedraw).observe(canvas);

async function loadWaveform() {
  await waitForTask("waveform");
  const response = await fetchResource("peaks");
  waveformPeaks = new Uint8Array(await response.arrayBuffer());
  scheduleRedraw();
}

loadWaveform().catch(showError);
