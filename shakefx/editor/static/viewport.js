// The viewport: a canvas that previews each frame with its mesh, and over it, while paused, a server-rendered still.

import { fetchResource, tabId } from "./api.js";
import { getElement } from "./dom.js";
import { showClosableNotification } from "./notifications.js";
import { coalesceCalls } from "./scheduling.js";
import { getCropRect, meshesChanged, requestMesh, updateStarted } from "./server-state.js";
import { videoHeight, videoWidth } from "./video-info.js";
import { canvas, deleteTexture, drawFrame, hasWebGl, uploadTexture } from "./webgl-renderer.js";

const STILL_DELAY_MS = 200;
const viewport = getElement("viewport");
const stillImage = getElement("still");
const frozenTextures = new Map(); // by frame index, for the frames that hit-stop will display again
const keepMaskTextures = new Map(); // by a mesh's keepMaskKey, with null for a mask that is loading

let currentTexture;
let currentTextureTimestamp;
let stillRequest = null;
let stillTimer = 0;

updateStarted.subscribe(() => clearTimeout(stillTimer));
viewport.style.setProperty("--aspect", videoWidth / videoHeight);
if (!hasWebGl) {
  showClosableNotification("webgl", "This browser has no WebGL, so the shake is shown only while the video is paused.");
}

// Position `element` over a rectangle of the video, which is in display pixels.
export function positionElement(element, [x, y, width, height]) {
  const percentPerColumn = 100 / videoWidth;
  const percentPerRow = 100 / videoHeight;
  Object.assign(element.style, {
    left: `${x * percentPerColumn}%`,
    top: `${y * percentPerRow}%`,
    width: `${width * percentPerColumn}%`,
    height: `${height * percentPerRow}%`,
  });
}

// Display `image`, which is a <video> element or a VideoFrame.
export function showFrame(image, frameIndex, isPlaying) {
  const bounds = viewport.getBoundingClientRect();
  resizeCanvas(bounds);
  const mesh = requestMesh(frameIndex, isPlaying);
  if (hasWebGl) drawWithMesh(image, frameIndex, mesh);
  else canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  // The tests and benchmarks observe these.
  Object.assign(canvas.dataset, { frame: frameIndex, isMeshLoaded: mesh !== undefined });

  stillImage.hidden = true;
  clearTimeout(stillTimer);
  stillRequest = null;
  if (isPlaying) return;
  const cropRect = getCropRect(frameIndex);
  const [, , , cropHeight] = cropRect;
  const stillHeight = Math.round((bounds.height * devicePixelRatio * cropHeight) / videoHeight);
  stillRequest = { path: `still/${tabId}/${frameIndex}/${stillHeight}`, cropRect };
  stillTimer = setTimeout(showStill, STILL_DELAY_MS);
}

// Give the canvas the screen's resolution, or the video's if that is lower.
function resizeCanvas(bounds) {
  const pixelRatio = Math.min(devicePixelRatio, videoHeight / bounds.height);
  const width = Math.max(Math.round(bounds.width * pixelRatio), 1);
  const height = Math.max(Math.round(bounds.height * pixelRatio), 1);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

function drawWithMesh(image, frameIndex, mesh) {
  // Uploading is slow, and moving a slider draws the same frame many times.
  if (image instanceof HTMLVideoElement || image.timestamp !== currentTextureTimestamp) {
    currentTexture = uploadTexture(image, currentTexture);
  }
  currentTextureTimestamp = image.timestamp;
  if (mesh?.isFrozen && !frozenTextures.has(frameIndex)) frozenTextures.set(frameIndex, uploadTexture(image));

  // A busy browser drops frames, so use the nearest one that it did present.
  const displayedIndex = mesh?.displayedIndex ?? frameIndex;
  const getDistance = (index) => Math.abs(index - displayedIndex);
  const [nearestIndex] = [...frozenTextures.keys(), frameIndex].sort((a, b) => getDistance(a) - getDistance(b));
  const displayedTexture = nearestIndex === frameIndex ? currentTexture : frozenTextures.get(nearestIndex);
  const keepMaskTexture = mesh?.keepMaskKey ? requestKeepMask(mesh, frameIndex) : null;
  drawFrame(mesh, currentTexture, displayedTexture, keepMaskTexture);
  if (mesh !== undefined) evictFrozenTexturesOutside(nearestIndex, frameIndex);
}

function evictFrozenTexturesOutside(firstIndex, lastIndex) {
  for (const [frameIndex, texture] of frozenTextures) {
    if (frameIndex < firstIndex || frameIndex > lastIndex) {
      deleteTexture(texture);
      frozenTextures.delete(frameIndex);
    }
  }
}

// Return the texture of a keep mask, or null while it is loading.
function requestKeepMask({ keepMaskKey: maskKey, isDraft }, frameIndex) {
  // With a draft, the server still has the previous edit state, and would return that one's mask.
  if (!keepMaskTextures.has(maskKey) && !isDraft) {
    keepMaskTextures.set(maskKey, null);
    loadKeepMask(maskKey, frameIndex).catch(() => keepMaskTextures.delete(maskKey));
  }
  return keepMaskTextures.get(maskKey);
}

async function loadKeepMask(maskKey, frameIndex) {
  const response = await fetchResource(`keep-mask/${tabId}/${frameIndex}`);
  const bitmap = await createImageBitmap(await response.blob());
  keepMaskTextures.set(maskKey, uploadTexture(bitmap));
  meshesChanged.emit();
}

// Each draw replaces `stillRequest`, which makes the still of any earlier request stale.
const showStill = coalesceCalls(async () => {
  const request = stillRequest;
  if (!request) return;
  const blob = await fetchResource(request.path).then(
    (response) => response.blob(),
    () => null,
  );
  if (!blob || request !== stillRequest) return;
  URL.revokeObjectURL(stillImage.src);
  stillImage.src = URL.createObjectURL(blob);
  await stillImage.decode().catch(() => {});
  positionElement(stillImage, request.cropRect);
  stillImage.hidden = request !== stillRequest;
});
