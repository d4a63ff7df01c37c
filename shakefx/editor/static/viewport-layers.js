// The images over the video: each overlay, and the tint of what does not move.

import { fetchResource, tabId } from "./api.js";
import { createButton, createElement, getElement } from "./dom.js";
import { player, playheadMoved } from "./player.js";
import { coalesceCalls } from "./scheduling.js";
import { getCropRect, serverState, serverStateChanged } from "./server-state.js";
import { getOptionValue } from "./settings.js";
import { updateOptions } from "./store.js";
import { positionElement } from "./viewport.js";

const tintCheckbox = getElement("show-keep");
const overlayInput = getElement("new-overlay");
const overlayLayers = [];
let stateVersion = 0;

// Return an object whose `show(path, rect)` displays the image at `path`, or hides it if that is null.
// While one image loads, only the latest request is remembered.
function createLayer(image) {
  let requestedPath = null;
  let loadedPath = null;
  const load = coalesceCalls(async () => {
    const path = requestedPath;
    if (!path || path === loadedPath) return;
    const blob = await fetchResource(path).then(
      (response) => response.blob(),
      () => null,
    );
    if (!blob) return;
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(blob);
    loadedPath = path;
    image.hidden = !requestedPath;
  });
  function show(path, rect) {
    requestedPath = path;
    image.hidden = !path || !loadedPath;
    positionElement(image, rect);
    load();
  }
  return { show };
}

const tintLayer = createLayer(getElement("tint"));

function updateLayers() {
  const { frameIndex } = player;
  const tintPath = tintCheckbox.checked ? `tint/${tabId}/${frameIndex}?${stateVersion}` : null;
  tintLayer.show(tintPath, serverState.cropRect);
  while (overlayLayers.length < serverState.overlays.length) {
    const image = getElement("overlays").appendChild(createElement("img", { alt: "", hidden: true }));
    overlayLayers.push(createLayer(image));
  }
  overlayLayers.forEach((layer, overlayIndex) => {
    const overlay = serverState.overlays[overlayIndex];
    const isShown = overlay && overlay.firstIndex <= frameIndex && frameIndex <= overlay.lastIndex;
    const imageIndex = overlay?.isVideo ? frameIndex : overlay?.firstIndex;
    const path = isShown ? `overlay/${tabId}/${imageIndex}/${overlayIndex}?${encodeURIComponent(overlay.path)}` : null;
    layer.show(path, getCropRect(frameIndex));
  });
}

function updateOverlayList() {
  const values = getOptionValue("overlay");
  const items = values.map((value, index) => {
    const removeButton = createButton("Remove", () => updateOptions({ overlay: values.toSpliced(index, 1) }));
    return createElement("li", {}, `${value} `, removeButton);
  });
  getElement("overlay-list").replaceChildren(...items);
}

overlayInput.addEventListener("keydown", ({ key }) => {
  if (key !== "Enter" || !overlayInput.value.trim()) return;
  updateOptions({ overlay: [...getOptionValue("overlay"), overlayInput.value.trim()] });
  overlayInput.value = "";
});
tintCheckbox.onchange = updateLayers;
playheadMoved.subscribe(updateLayers);
serverStateChanged.subscribe(() => {
  stateVersion++;
  updateLayers();
  updateOverlayList();
});
