// Draw the timeline: a ruler, the cuts, the hits, the trauma curves over the waveform, and the sections.

import { formatTime } from "./formatting.js";
import { getLoopRange, player } from "./player.js";
import { getSections } from "./sections.js";
import { serverState } from "./server-state.js";
import { getSortedHits, isSelected, store } from "./store.js";
import { selectionBand } from "./timeline-drags.js";
import { getEnvelopeHandles, HIT_LANE_BOTTOM_PX, RULER_BOTTOM_PX, SECTION_LANE_HEIGHT_PX } from "./timeline-layout.js";
import { findFrameAt, sessionInfo } from "./video-info.js";
import { visibleRange } from "./visible-range.js";

const HIT_LANE_CENTER_PX = (RULER_BOTTOM_PX + HIT_LANE_BOTTOM_PX) / 2;

const TICK_INTERVALS_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const MIN_TICK_SPACING_PX = 80;
const TICK_LABEL_WIDTH_PX = 40;

const MARKER_RADII_PX = { selected: 8, invalid: 6, normal: 5, crowded: 3 };
const MIN_MARKER_SPACING_PX = 2; // a nearer marker is not drawn
const CROWDED_MARKER_SPACING_PX = 8;
const LABEL_MARGIN_PX = 18;
const MIN_LABEL_WIDTH_PX = 10;
const MAX_LABEL_WIDTH_PX = 200;
const MAX_LABEL_LENGTH = 30;

const rootStyle = getComputedStyle(document.documentElement);
// Each color is #rrggbb, so appending two hex digits sets its alpha.
const COLORS = {
  text: rootStyle.getPropertyValue("--text"),
  mutedText: rootStyle.getPropertyValue("--muted-text"),
  border: rootStyle.getPropertyValue("--border"),
  accent: rootStyle.getPropertyValue("--accent"),
  highlight: rootStyle.getPropertyValue("--highlight"),
  error: rootStyle.getPropertyValue("--error"),
  waveform: "#353947",
};
const LAYER_COLORS = ["#ffd166", "#7ee0a0", "#5cc8ff", "#c79bff", "#ff8fc7", "#b8c0d0"];
const columnMaximaByLevels = new WeakMap();

export function drawTimeline(canvas, waveformPeaks) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight - SECTION_LANE_HEIGHT_PX;
  canvas.width = width * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${rootStyle.fontFamily}`;

  const surface = { context, width, height, graphHeight: height - HIT_LANE_BOTTOM_PX - 2 };
  const hits = getSortedHits();
  drawRuler(surface);
  drawWaveform(surface, waveformPeaks);
  drawTraumaCurves(surface);
  if (player.isLooping) drawLoopRange(surface);
  for (const frameIndex of serverState.cuts) drawCut(surface, frameIndex);
  drawHits(surface, hits);
  drawSelectedHits(surface, hits);
  drawInvalidHits(surface, hits);
  drawEnvelopeHandles(surface);
  drawSections(surface);
  if (selectionBand.startX !== null) drawSelectionBand(surface);
}

function drawRuler({ context, width, height }) {
  const isWideEnough = (seconds) => visibleRange.timeToX(seconds) - visibleRange.timeToX(0) > MIN_TICK_SPACING_PX;
  const intervalSeconds = TICK_INTERVALS_SECONDS.find(isWideEnough) ?? TICK_INTERVALS_SECONDS.at(-1);
  const decimalCount = intervalSeconds < 1 ? 1 : 0;
  const firstTickIndex = Math.max(Math.floor(visibleRange.xToTime(0) / intervalSeconds), 0);
  const getTickX = (tickIndex) => visibleRange.timeToX(tickIndex * intervalSeconds);
  for (let tickIndex = firstTickIndex; getTickX(tickIndex) < width - TICK_LABEL_WIDTH_PX; tickIndex++) {
    const x = Math.round(getTickX(tickIndex));
    context.fillStyle = `${COLORS.border}90`;
    context.fillRect(x, 0, 1, height);
    context.fillStyle = COLORS.mutedText;
    context.fillText(formatTime(tickIndex * intervalSeconds, decimalCount), x + 5, 14);
  }
}

// An hour has 216,000 levels, and most redraws change neither them nor the visible range.
function getColumnMaxima(surface, levels, timeToIndex) {
  const viewKey = String([surface.width, visibleRange.startTime, visibleRange.duration]);
  if (columnMaximaByLevels.get(levels)?.viewKey !== viewKey) {
    columnMaximaByLevels.set(levels, { viewKey, maxima: computeColumnMaxima(surface, levels, timeToIndex) });
  }
  return columnMaximaByLevels.get(levels).maxima;
}

// Return the maximum of the bytes in `levels` for each pixel column, scaled to the range from 0 to 1.
function computeColumnMaxima({ width }, levels, timeToIndex) {
  return Array.from({ length: width }, (_, x) => {
    const startTime = visibleRange.xToTime(x);
    if (startTime < 0 || startTime > sessionInfo.duration) return 0;
    const lastIndex = timeToIndex(visibleRange.xToTime(x + 1));
    let maxLevel = 0;
    for (let index = timeToIndex(startTime); index <= lastIndex; index++) {
      if (levels[index] > maxLevel) maxLevel = levels[index];
    }
    return maxLevel / 255;
  });
}

function drawWaveform(surface, peaks) {
  const { context, graphHeight } = surface;
  const levels = getColumnMaxima(surface, peaks, (time) => Math.floor(time * sessionInfo.peaksPerSecond));
  context.fillStyle = COLORS.waveform;
  levels.forEach((level, x) => {
    context.fillRect(x, HIT_LANE_BOTTOM_PX + (graphHeight * (1 - level)) / 2, 1, graphHeight * level);
  });
}

function buildCurve(surface, frameLevels) {
  const { width, height, graphHeight } = surface;
  const curve = new Path2D();
  curve.moveTo(-2, height);
  for (const [x, level] of getColumnMaxima(surface, frameLevels, findFrameAt).entries()) {
    curve.lineTo(x, height + 0.5 - level * graphHeight);
  }
  curve.lineTo(width + 2, height);
  return curve;
}

// Fill the total trauma, and draw each layer as a thin line.
function drawTraumaCurves(surface) {
  const { context } = surface;
  const total = buildCurve(surface, serverState.traumaLevels);
  Object.assign(context, { fillStyle: `${COLORS.accent}40`, strokeStyle: COLORS.accent, lineWidth: 1.2 });
  context.fill(total);
  context.stroke(total);
  serverState.layerLevels.forEach((levels, layerIndex) => {
    Object.assign(context, { strokeStyle: LAYER_COLORS[layerIndex], lineWidth: 0.8 });
    context.stroke(buildCurve(surface, levels));
  });
}

function drawEnvelopeHandles({ context }) {
  context.fillStyle = COLORS.text;
  for (const { field, startTime, x, y } of getEnvelopeHandles()) {
    const left = visibleRange.timeToX(startTime);
    context.fillRect(left, y - 0.5, x - left, 1);
    context.fillRect(x - 3, y - 3, 6, 6);
    context.fillText(field, x + 7, y + 3);
  }
}

function drawSections({ context, width, height }) {
  const textY = height + SECTION_LANE_HEIGHT_PX - 5;
  context.fillStyle = `${COLORS.border}80`;
  context.fillRect(0, height + 1, width, SECTION_LANE_HEIGHT_PX);
  context.fillStyle = COLORS.mutedText;
  if (!serverState.sections.length) context.fillText("Drag here to give a shot its own settings", 12, textY);
  serverState.sections.forEach(({ firstIndex, lastIndex }, sectionIndex) => {
    const left = visibleRange.frameToX(firstIndex);
    const right = visibleRange.frameToX(lastIndex + 1);
    context.fillStyle = COLORS.highlight + (sectionIndex === store.selectedSectionIndex ? "a0" : "48");
    context.fillRect(left, height + 2, Math.max(right - left - 1, 1), SECTION_LANE_HEIGHT_PX - 3);
    const { name, preset } = getSections()[sectionIndex] ?? {};
    const label = [name || sectionIndex + 1, preset].filter(Boolean).join(" · ");
    const labelX = Math.max(left, 0) + 6;
    context.fillStyle = COLORS.text;
    if (labelX + context.measureText(label).width < right) context.fillText(label, labelX, textY);
  });
}

function drawSelectionBand({ context }) {
  const { startX, endX } = selectionBand;
  context.fillStyle = `${COLORS.text}30`;
  context.fillRect(startX, RULER_BOTTOM_PX, endX - startX, HIT_LANE_BOTTOM_PX - RULER_BOTTOM_PX);
}

function drawLoopRange({ context, height }) {
  const { firstIndex, lastIndex } = getLoopRange();
  const left = visibleRange.frameToX(firstIndex);
  context.fillStyle = `${COLORS.highlight}26`;
  context.fillRect(left, 0, visibleRange.frameToX(lastIndex) - left, height);
}

// Draw a dashed line under a triangle.
function drawCut({ context, height }, frameIndex) {
  const x = Math.round(visibleRange.frameToX(frameIndex));
  context.fillStyle = COLORS.mutedText;
  for (let y = 0; y < height; y += 6) context.fillRect(x, y, 1, 3);
  context.fill(new Path2D(`M${x - 4} 0h9l-4.5 7z`));
}

function drawHits(surface, sortedHits) {
  const { context, width } = surface;
  const xPositions = sortedHits.map((hit) => visibleRange.frameToX(hit.frame));
  let lastDrawnX = -Infinity;
  sortedHits.forEach(({ isSuggested, row }, index) => {
    const x = xPositions[index];
    const isOffscreen = x < -MAX_LABEL_WIDTH_PX || x > width + MARKER_RADII_PX.selected;
    if (isOffscreen || x - lastDrawnX < MIN_MARKER_SPACING_PX) return;
    lastDrawnX = x;
    const spacingPx = (xPositions[index + 1] ?? width + MAX_LABEL_WIDTH_PX) - x;
    const isCrowded = spacingPx <= CROWDED_MARKER_SPACING_PX;
    drawMarker(surface, x, {
      color: isSuggested ? COLORS.highlight : COLORS.accent,
      radius: isCrowded ? MARKER_RADII_PX.crowded : MARKER_RADII_PX.normal,
      hasStem: !isCrowded,
    });
    const label = (row.label || row.trauma || "").slice(0, MAX_LABEL_LENGTH);
    const availableWidthPx = spacingPx - LABEL_MARGIN_PX;
    if (availableWidthPx > MIN_LABEL_WIDTH_PX && context.measureText(label).width < availableWidthPx) {
      context.fillStyle = COLORS.mutedText;
      context.fillText(label, x + 10, HIT_LANE_CENTER_PX + 4);
    }
  });
}

function drawSelectedHits(surface, hits) {
  for (const hit of hits.filter(isSelected)) {
    const x = visibleRange.frameToX(hit.frame);
    const isActive = hit.id === store.activeHitId;
    const radius = isActive ? MARKER_RADII_PX.selected : MARKER_RADII_PX.invalid;
    drawMarker(surface, x, { color: COLORS.text, radius, hasStem: isActive });
    if (hit.isSuggested) drawMarker(surface, x, { color: COLORS.highlight, radius: radius - 2, hasStem: false });
  }
}

function drawInvalidHits(surface, hits) {
  const invalidIds = new Set(serverState.errors.map((error) => error.hitId));
  for (const hit of hits.filter(({ id }) => invalidIds.has(id))) {
    drawMarker(surface, visibleRange.frameToX(hit.frame), {
      color: COLORS.error,
      radius: MARKER_RADII_PX.invalid,
    });
  }
}

// Draw a diamond in the hit lane. Its stem is a line down to the bottom of the timeline.
function drawMarker({ context, height }, x, { color, radius, hasStem = true }) {
  const y = HIT_LANE_CENTER_PX;
  if (hasStem) {
    context.fillStyle = `${color}50`;
    context.fillRect(x - 0.5, y, 1, height);
  }
  context.fillStyle = color;
  context.beginPath();
  context.moveTo(x, y - radius);
  context.lineTo(x + radius, y);
  context.lineTo(x, y + radius);
  context.lineTo(x - radius, y);
  context.fill();
}
