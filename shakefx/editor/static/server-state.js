// What the server computes from this tab's edit state: the response of Session.update_tab, and the frames' meshes.

import { postAction, tabId } from "./api.js";
import { dismissNotification, showError, showNotification } from "./notifications.js";
import { coalesceCalls, createSignal } from "./scheduling.js";
import { acceptHit, editStateChanged, isSelected, store } from "./store.js";
import { frameTimes, lastFrameIndex, sessionInfo, videoHeight, videoWidth } from "./video-info.js";

const MAX_CACHED_CHUNK_COUNT = 24;
const PREFETCH_CHUNK_COUNT = 3;
const PREFETCH_DELAY_MS = 250;
const MAX_HIT_COUNT_WITHOUT_DRAFT = 400;
const DRAFT_HIT_COUNT = 100;
const { framesPerChunk } = sessionInfo;

let meshChunks = new Map(); // by chunk index
let immediateMesh = null; // the { frameIndex, mesh } that came with the last update
let sentEditState = null;
let sentSuggestionIds = "";
let currentFrameIndex = 0;
let isCurrentlyPlaying = false;
let isUpdating = false;
let prefetchTimer = 0;

export const serverState = {
  traumaLevels: [],
  cuts: [],
  controlValues: {},
  keepRegions: [],
  cropRect: [0, 0, videoWidth, videoHeight],
  kinds: [],
  kindKeys: [],
  layerLevels: [],
  sections: [],
  overlays: [],
  traumasByHitId: {},
  kindsByHitId: {},
  envelopesByHitId: {},
  errors: [],
};
export const updateStarted = createSignal(); // Other requests would delay the update, and become stale with it.
export const serverStateChanged = createSignal();
export const meshesChanged = createSignal();

const getChunkIndex = (frameIndex) => Math.floor(frameIndex / framesPerChunk);

const getPreviewedSuggestionIds = () =>
  String(store.editState.hits.filter((hit) => hit.isSuggested && isSelected(hit)).map((hit) => hit.id));

export const findSectionIndexAt = (frameIndex) =>
  serverState.sections.findIndex(({ firstIndex, lastIndex }) => firstIndex <= frameIndex && frameIndex <= lastIndex);

export const getCropRect = (frameIndex) =>
  (serverState.sections[findSectionIndexAt(frameIndex)] ?? serverState).cropRect;

// Send the edit state to the server, and replace `serverState` and all meshes.
export const refreshServerState = coalesceCalls(async () => {
  await null; // The command that made the edit may also move the playhead.
  isUpdating = true;
  sentEditState = store.editState;
  sentSuggestionIds = getPreviewedSuggestionIds();
  const hits = sentEditState.hits.filter((hit) => !hit.isSuggested || isSelected(hit)).map(acceptHit);
  const editState = { ...sentEditState, hits };
  try {
    if (hits.length > MAX_HIT_COUNT_WITHOUT_DRAFT && immediateMesh && !isCurrentlyPlaying) {
      await loadDraftMesh(editState, currentFrameIndex);
      if (store.editState !== sentEditState) return; // The newer edit causes another run.
    }
    await updateTab(editState, currentFrameIndex);
  } catch (error) {
    showError(error);
  } finally {
    isUpdating = false;
  }
});

// An update takes time for each hit, so first draw the frame with only the hits that are likely to affect it.
async function loadDraftMesh(editState, frameIndex) {
  const getDistance = (hit) => {
    const { duration = 0, release = 0 } = serverState.envelopesByHitId[hit.id] ?? {};
    const elapsedSeconds = frameTimes[frameIndex] - frameTimes[hit.frame];
    return Math.max(elapsedSeconds - duration - release, -elapsedSeconds, 0);
  };
  const hits = editState.hits.toSorted((a, b) => getDistance(a) - getDistance(b)).slice(0, DRAFT_HIT_COUNT);
  const mesh = await postUpdate("get-draft-mesh", { editState: { ...editState, hits }, frameIndex });
  replaceMeshes(frameIndex, mesh && { ...mesh, isDraft: true });
}

async function updateTab(editState, frameIndex) {
  const response = await postUpdate("update-tab", { tabId, editState, frameIndex });
  Object.assign(serverState, response, {
    traumaLevels: Uint8Array.fromBase64(response.traumaLevels),
    layerLevels: response.layerLevels.map((levels) => Uint8Array.fromBase64(levels)),
  });
  isUpdating = false;
  // Prefetching is debounced, so that only the current frame is computed while a slider moves.
  prefetchTimer = setTimeout(prefetchMeshes, PREFETCH_DELAY_MS);
  if (response.warnings.length) showNotification("warnings", response.warnings.join("\n"));
  else dismissNotification("warnings");
  replaceMeshes(frameIndex, response.mesh);
  serverStateChanged.emit();
}

function postUpdate(action, body) {
  clearTimeout(prefetchTimer);
  updateStarted.emit();
  return postAction(action, body);
}

function replaceMeshes(frameIndex, mesh) {
  meshChunks = new Map();
  immediateMesh = { frameIndex, mesh };
  meshesChanged.emit();
}

async function loadMeshChunk(chunkIndex) {
  const chunks = meshChunks; // a refresh replaces the map, which discards the response that is still in flight
  if (chunks.has(chunkIndex) || chunkIndex * framesPerChunk > lastFrameIndex) return;
  const meshes = await postAction("get-meshes", { tabId, chunkIndex }).catch(() => null);
  if (!meshes || chunks !== meshChunks) return;
  chunks.set(chunkIndex, meshes);
  if (chunks.size > MAX_CACHED_CHUNK_COUNT) {
    const [oldestIndex] = chunks.keys();
    chunks.delete(oldestIndex);
  }
  if (chunkIndex === getChunkIndex(currentFrameIndex)) meshesChanged.emit();
}

// This loads one chunk at a time, and none during an update, because concurrent requests delay each other.
const prefetchMeshes = coalesceCalls(async () => {
  const chunks = meshChunks;
  const firstIndex = getChunkIndex(currentFrameIndex);
  const isCurrent = () => !isUpdating && chunks === meshChunks && firstIndex === getChunkIndex(currentFrameIndex);
  for (let offset = 0; offset <= PREFETCH_CHUNK_COUNT && isCurrent(); offset++) {
    await loadMeshChunk(firstIndex + offset);
  }
});

// Set the frame for which an update returns a mesh, and from which meshes are prefetched.
export function setMeshFrame(frameIndex) {
  currentFrameIndex = frameIndex;
}

// Return a frame's mesh, null if the frame is unmodified, or undefined while its chunk is loading.
export function requestMesh(frameIndex, isPlaying) {
  isCurrentlyPlaying = isPlaying;
  if (!immediateMesh) return undefined;
  const hasImmediateMesh = frameIndex === immediateMesh.frameIndex;
  if (isPlaying || !hasImmediateMesh) prefetchMeshes();
  const chunk = meshChunks.get(getChunkIndex(frameIndex));
  if (chunk) return chunk[frameIndex % framesPerChunk];
  return hasImmediateMesh ? immediateMesh.mesh : undefined;
}

editStateChanged.subscribe(() => {
  if (store.editState !== sentEditState || sentSuggestionIds !== getPreviewedSuggestionIds()) refreshServerState();
});
