// Draw, move, resize and delete the keep regions and the crop in the viewport.
// A rectangle is [x, y, width, height] in display pixels. A region ID is CROP_ID, or an index into the `keep` option.

import { createButton, createElement, getElement, isPointerClick, PRIMARY_MOUSE_BUTTON } from "./dom.js";
import { clamp } from "./math.js";
import { showToast } from "./notifications.js";
import { player, playheadMoved } from "./player.js";
import { updateSection } from "./sections.js";
import { findSectionIndexAt, getCropRect, serverState, serverStateChanged } from "./server-state.js";
import { getOptionValue } from "./settings.js";
import { cancelGesture, endGesture, store, updateOptions } from "./store.js";
import { videoHeight, videoWidth } from "./video-info.js";
import { positionElement } from "./viewport.js";

const MIN_REGION_SIZE_PX = 8;
const ARROW_KEY_STEP_PX = 4;
const FRAME_WIDTH_PX = Math.round(videoWidth);
const FRAME_HEIGHT_PX = Math.round(videoHeight);
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CROP_ID = "crop";
const TOOLS = ["keep", "hud", "crop"];
const DRAG_GESTURE = "region-drag";
const DEFAULT_SIZE_FRACTIONS = { keep: 0.2, hud: 0.2, crop: 0.9 };

const overlay = getElement("regions");
const elementsByRegionId = new Map();
let activeTool = null;
let newRegionPrefix = ""; // "auto:" while a HUD box is drawn
let regionIdToFocus = null; // of a new region, whose element is created when the server responds

// Set a region's rectangle, or delete the region if `rect` is null. A keep region retains auto: and @FROM-TO.
function setRegion(regionId, rect, gesture) {
  const rectText = rect?.map(Math.round).join();
  if (regionId === CROP_ID) {
    // At the playhead, a section that has a crop or is selected gets the new one.
    const sectionIndex = findSectionIndexAt(player.frameIndex);
    const isForSection = serverState.sections[sectionIndex]?.hasCrop || sectionIndex === store.selectedSectionIndex;
    if (isForSection) updateSection(sectionIndex, { crop: rectText ?? "" }, gesture);
    else updateOptions({ crop: rectText ?? "" }, gesture);
    return;
  }
  const keepValues = [...getOptionValue("keep")];
  if (rectText) {
    const timeRangeText = keepValues[regionId]?.match(/@.*/)?.[0] ?? "";
    const prefix = keepValues[regionId]?.match(/^(auto:)?/)[0] ?? newRegionPrefix;
    keepValues[regionId] = prefix + rectText + timeRangeText;
  } else {
    keepValues.splice(regionId, 1);
  }
  updateOptions({ keep: keepValues }, gesture);
}

function moveRect([x, y, width, height], dx, dy) {
  return [clamp(x + dx, 0, FRAME_WIDTH_PX - width), clamp(y + dy, 0, FRAME_HEIGHT_PX - height), width, height];
}

function resizeRect([x, y, width, height], dx, dy) {
  const newWidth = clamp(width + dx, MIN_REGION_SIZE_PX, FRAME_WIDTH_PX - x);
  const newHeight = clamp(height + dy, MIN_REGION_SIZE_PX, FRAME_HEIGHT_PX - y);
  return [x, y, newWidth, newHeight];
}

// Resize by the axis that moved further, and keep the aspect ratio.
function scaleRect([x, y, width, height], dx, dy) {
  const requestedScale = 1 + (Math.abs(dx) > Math.abs(dy) ? dx / width : dy / height);
  const maxScale = Math.min((FRAME_WIDTH_PX - x) / width, (FRAME_HEIGHT_PX - y) / height);
  const scale = clamp(requestedScale, MIN_REGION_SIZE_PX / Math.min(width, height), maxScale);
  return [x, y, width * scale, height * scale];
}

// Return the rectangle with these opposite corners, or null if it is too small.
function createRectBetween(start, end) {
  const width = Math.abs(end.x - start.x);
  const height = Math.abs(end.y - start.y);
  if (Math.min(width, height) < MIN_REGION_SIZE_PX) return null;
  return [Math.min(start.x, end.x), Math.min(start.y, end.y), width, height];
}

function createCenteredRect(sizeFraction) {
  const marginFraction = (1 - sizeFraction) / 2;
  return [
    FRAME_WIDTH_PX * marginFraction,
    FRAME_HEIGHT_PX * marginFraction,
    FRAME_WIDTH_PX * sizeFraction,
    FRAME_HEIGHT_PX * sizeFraction,
  ];
}

function getPointerPosition(event) {
  const { left, top, width, height } = overlay.getBoundingClientRect();
  return {
    x: Math.round(clamp((event.clientX - left) / width, 0, 1) * FRAME_WIDTH_PX),
    y: Math.round(clamp((event.clientY - top) / height, 0, 1) * FRAME_HEIGHT_PX),
  };
}

// Until the pointer is released, set the region to `computeRect(startPosition, currentPosition)` unless that is null.
function startDrag(downEvent, regionId, computeRect) {
  const startPosition = getPointerPosition(downEvent);
  overlay.setPointerCapture(downEvent.pointerId);
  overlay.onpointermove = (moveEvent) => {
    const rect = computeRect(startPosition, getPointerPosition(moveEvent));
    if (rect) setRegion(regionId, rect, DRAG_GESTURE);
  };
  overlay.onlostpointercapture = () => {
    overlay.onpointermove = null;
    endGesture();
  };
}

// Create a region's element. Its `rect` property holds the current rectangle.
function createRegionElement(regionId) {
  const isCrop = regionId === CROP_ID;
  const resize = isCrop ? scaleRect : resizeRect;
  const resizeHandle = createElement("div", { className: "resize-handle" });
  const element = createElement(
    "div",
    { className: isCrop ? "region crop" : "region", tabIndex: 0, role: "group" },
    resizeHandle,
  );
  element.ariaLabel = `${isCrop ? "Crop" : "Keep region"}. Arrow keys move it, or resize it with Shift. Delete removes it.`;
  element.onpointerdown = (event) => {
    if (event.button !== PRIMARY_MOUSE_BUTTON) return;
    const startRect = element.rect;
    const transformRect = event.target === resizeHandle ? resize : moveRect;
    startDrag(event, regionId, (start, end) => transformRect(startRect, end.x - start.x, end.y - start.y));
  };
  element.onkeydown = (event) => {
    if (event.key === "Delete" || event.key === "Backspace") {
      setRegion(regionId, null);
    } else if (ARROW_DIRECTIONS[event.key]) {
      const [directionX, directionY] = ARROW_DIRECTIONS[event.key];
      const transformRect = event.shiftKey ? resize : moveRect;
      element.rect = transformRect(element.rect, directionX * ARROW_KEY_STEP_PX, directionY * ARROW_KEY_STEP_PX);
      setRegion(regionId, element.rect, "region");
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  };
  // The crop is stacked below the keep regions, so that those inside it receive pointer events.
  if (isCrop) overlay.prepend(element);
  else overlay.append(element);
  return element;
}

function updateRegionElements() {
  const rectsByRegionId = new Map();
  for (const { keepIndex, rect, firstIndex, lastIndex } of serverState.keepRegions) {
    if (firstIndex <= player.frameIndex && player.frameIndex <= lastIndex) rectsByRegionId.set(keepIndex, rect);
  }
  const hasCrop =
    serverState.controlValues.crop || serverState.sections[findSectionIndexAt(player.frameIndex)]?.hasCrop;
  if (hasCrop) rectsByRegionId.set(CROP_ID, getCropRect(player.frameIndex));

  for (const [regionId, element] of elementsByRegionId) {
    if (!rectsByRegionId.has(regionId)) {
      element.remove();
      elementsByRegionId.delete(regionId);
    }
  }
  for (const [regionId, rect] of rectsByRegionId) {
    if (!elementsByRegionId.has(regionId)) elementsByRegionId.set(regionId, createRegionElement(regionId));
    const element = elementsByRegionId.get(regionId);
    element.rect = rect;
    positionElement(element, rect);
  }
  if (elementsByRegionId.has(regionIdToFocus)) {
    elementsByRegionId.get(regionIdToFocus).focus();
    regionIdToFocus = null;
  }
}

// List the values of `keep` that have no rectangle to select in the viewport: mask files and `auto`.
function updateKeepList() {
  const items = [];
  serverState.controlValues.keep.forEach((keepValue, keepIndex) => {
    if (serverState.keepRegions.some((region) => region.keepIndex === keepIndex)) return;
    const removeButton = createButton("Remove", () => setRegion(keepIndex, null));
    items.push(createElement("li", {}, `Keep: ${keepValue} `, removeButton));
  });
  getElement("keep-list").replaceChildren(...items);
}

// Set which of TOOLS the next drag draws with, or null for none.
function setActiveTool(newTool) {
  activeTool = newTool;
  overlay.className = activeTool ? "drawing" : "";
  for (const tool of TOOLS) getElement(`draw-${tool}`).setAttribute("aria-pressed", tool === activeTool);
}

// Revert the drag that is in progress, or deactivate the tool. Return whether there was either.
export function cancelRegionEditing() {
  const isEditing = Boolean(activeTool || overlay.onpointermove);
  overlay.onpointermove = null;
  cancelGesture(DRAG_GESTURE);
  setActiveTool(null);
  return isEditing;
}

function beginRegion(tool) {
  newRegionPrefix = tool === "hud" ? "auto:" : "";
  regionIdToFocus = tool === "crop" ? CROP_ID : getOptionValue("keep").length;
}

overlay.addEventListener("pointerdown", (event) => {
  if (!activeTool || event.button !== PRIMARY_MOUSE_BUTTON) return;
  beginRegion(activeTool);
  setActiveTool(null);
  startDrag(event, regionIdToFocus, createRectBetween);
});

for (const tool of TOOLS) {
  getElement(`draw-${tool}`).onclick = (event) => {
    if (isPointerClick(event)) {
      setActiveTool(activeTool === tool ? null : tool);
      if (activeTool) showToast("Drag on the video to draw a rectangle.");
    } else {
      // A keyboard user cannot drag, so the region starts at the center.
      beginRegion(tool);
      setRegion(regionIdToFocus, createCenteredRect(DEFAULT_SIZE_FRACTIONS[tool]));
    }
  };
}
serverStateChanged.subscribe(updateRegionElements);
serverStateChanged.subscribe(updateKeepList);
playheadMoved.subscribe(updateRegionElements);
