// What a press on the timeline does. Each function starts a drag, and returns its { move(x), end(hasMoved), cancel }.

import { extendSelectionTo, goToHit, moveSelectedHits, setSelectedCells, toggleHitSelection } from "./hit-commands.js";
import { clamp } from "./math.js";
import { pauseAt, seekTo } from "./player.js";
import { formatSectionRange, getSections, updateSection } from "./sections.js";
import { serverState } from "./server-state.js";
import { getActiveHit, getSortedHits, isSelected, selectHits, selectSection, store } from "./store.js";
import { getEnvelope } from "./timeline-layout.js";
import { findNearestFrame, frameTimes, lastFrameIndex } from "./video-info.js";
import { visibleRange } from "./visible-range.js";

export const DRAG_GESTURE = "timeline-drag";
export const selectionBand = { startX: null, endX: null };

const hasToggleModifier = (event) => event.ctrlKey || event.metaKey;
const getDraggedSeconds = (startX, x) => visibleRange.xToTime(x) - visibleRange.xToTime(startX);

// `hits` lie on one frame. A drag moves the whole selection, and each click selects the next of them.
export function startHitDrag(event, hits) {
  const selectedIndex = hits.findIndex(isSelected);
  const hit = hits[Math.max(selectedIndex, 0)];
  if (event.shiftKey || hasToggleModifier(event)) {
    if (event.shiftKey) extendSelectionTo(hit);
    else toggleHitSelection(hit);
    return {};
  }
  const wasOnlySelection = selectedIndex >= 0 && store.selectedHitIds.size === 1;
  selectHits(selectedIndex >= 0 ? [...store.selectedHitIds] : [hit.id], hit.id);
  seekTo(hit.frame);
  const startX = event.offsetX;
  return {
    move(x) {
      const frameIndex = findNearestFrame(frameTimes[hit.frame] + getDraggedSeconds(startX, x));
      moveSelectedHits(frameIndex - getActiveHit().frame, DRAG_GESTURE);
    },
    end(hasMoved) {
      if (!hasMoved) goToHit(wasOnlySelection ? hits[(selectedIndex + 1) % hits.length] : hit);
    },
  };
}

// A drag selects the hits within a band, and a click deselects and seeks.
export function startBandDrag(event) {
  const startX = event.offsetX;
  const initialIds = [...store.selectedHitIds];
  const retainedIds = event.shiftKey || hasToggleModifier(event) ? initialIds : [];
  return {
    move(x) {
      Object.assign(selectionBand, { startX, endX: x });
      const isInBand = (hit) =>
        clamp(visibleRange.frameToX(hit.frame), Math.min(startX, x), Math.max(startX, x)) ===
        visibleRange.frameToX(hit.frame);
      const bandHits = getSortedHits().filter(isInBand);
      selectHits([...bandHits.map((hit) => hit.id), ...retainedIds]);
    },
    end(hasMoved) {
      selectionBand.startX = null;
      if (hasMoved) return;
      selectHits(retainedIds);
      pauseAt(visibleRange.xToFrame(startX));
    },
    cancel() {
      selectionBand.startX = null;
      selectHits(initialIds);
    },
  };
}

export function startScrubbing(event) {
  const move = (x) => pauseAt(visibleRange.xToFrame(x));
  if (store.selectedHitIds.size > 1) selectHits([]); // so that a number key adds a hit here
  move(event.offsetX);
  return { move, isImmediate: true };
}

export function startEnvelopeDrag(event, { field, seconds }) {
  const startX = event.offsetX;
  const { attack, duration } = getEnvelope(getActiveHit());
  const formatSeconds = (value) => String(Number(value.toFixed(2)));
  return {
    move(x) {
      const newSeconds = Math.max(seconds + getDraggedSeconds(startX, x), 0);
      const cells = { [field]: field === "release" && !newSeconds ? "" : formatSeconds(newSeconds) };
      // The attack lies within the duration.
      if (field === "attack") cells.duration = formatSeconds(Math.max(newSeconds, duration));
      if (field === "duration" && attack) cells.attack = formatSeconds(Math.min(newSeconds, attack));
      setSelectedCells(cells, DRAG_GESTURE);
    },
  };
}

// Return the first and the last frame that no other section covers, around `frameIndex`.
function findFreeRange(frameIndex, ownIndex) {
  const others = serverState.sections.filter((_, sectionIndex) => sectionIndex !== ownIndex);
  const earlierEnds = others.filter((other) => other.lastIndex < frameIndex).map((other) => other.lastIndex + 1);
  const laterStarts = others.filter((other) => other.firstIndex > frameIndex).map((other) => other.firstIndex - 1);
  return [Math.max(0, ...earlierEnds), Math.min(lastFrameIndex, ...laterStarts)];
}

// `part` is "start", "end" or "body".
export function startSectionDrag(event, { sectionIndex, part }) {
  const { firstIndex, lastIndex } = serverState.sections[sectionIndex];
  const [minIndex, maxIndex] = findFreeRange(firstIndex, sectionIndex);
  const startFrame = visibleRange.xToFrame(event.offsetX);
  selectSection(sectionIndex);
  return {
    move(x) {
      const offset = visibleRange.xToFrame(x) - startFrame;
      const bodyOffset = clamp(offset, minIndex - firstIndex, maxIndex - lastIndex);
      const rangesByPart = {
        start: [clamp(firstIndex + offset, minIndex, lastIndex), lastIndex],
        end: [firstIndex, clamp(lastIndex + offset, firstIndex, maxIndex)],
        body: [firstIndex + bodyOffset, lastIndex + bodyOffset],
      };
      updateSection(sectionIndex, formatSectionRange(...rangesByPart[part]), DRAG_GESTURE);
    },
  };
}

export function startSectionDrawing(event) {
  const sectionIndex = getSections().length;
  const startFrame = visibleRange.xToFrame(event.offsetX);
  const [minIndex, maxIndex] = findFreeRange(startFrame, sectionIndex);
  return {
    move(x) {
      const frameIndex = visibleRange.xToFrame(x);
      const firstIndex = clamp(frameIndex, minIndex, startFrame);
      const endIndex = frameIndex === lastFrameIndex ? frameIndex : Math.max(frameIndex, startFrame) - 1;
      updateSection(sectionIndex, formatSectionRange(firstIndex, clamp(endIndex, firstIndex, maxIndex)), DRAG_GESTURE);
      selectSection(sectionIndex);
    },
    cancel: () => selectSection(null),
  };
}
