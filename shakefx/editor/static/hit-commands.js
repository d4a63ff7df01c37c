// The commands that select and edit hits. Each edit acts on the whole selection, as one undo step.

import { formatCount, formatTime } from "./formatting.js";
import { clamp } from "./math.js";
import { showToast } from "./notifications.js";
import { pauseAt, player, seekTo } from "./player.js";
import { refreshServerState, serverState } from "./server-state.js";
import {
  acceptHit,
  enqueueOperation,
  generateHitId,
  getActiveHit,
  getRedoLabel,
  getSelectedHits,
  getSortedHits,
  getUndoLabel,
  isSelected,
  redo,
  selectHits,
  setSelection,
  store,
  undo,
  updateEditState,
} from "./store.js";
import { findNearestFrame, frameTimes, lastFrameIndex, sessionInfo } from "./video-info.js";

const MIN_SCALED_TRAUMA = 0.01;
let clipboard = []; // of { offsetSeconds, row }, counted from the first copied hit

export const formatHitTime = (hit) => formatTime(frameTimes[hit.frame]);
const getIds = (hits) => hits.map((hit) => hit.id);
const describeHits = (hits) => (hits.length === 1 ? `the hit at ${formatHitTime(hits[0])}` : `${hits.length} hits`);

export function goToHit(hit) {
  selectHits([hit.id]);
  seekTo(hit.frame);
}

export function selectAllHits() {
  selectHits(getIds(getSortedHits()));
}

export function toggleHitSelection(hit) {
  const otherIds = [...store.selectedHitIds].filter((id) => id !== hit.id);
  selectHits(isSelected(hit) ? otherIds : [hit.id, ...otherIds]);
}

// Select every hit from the active one to `hit`.
export function extendSelectionTo(hit) {
  const hits = getSortedHits();
  const anchor = getActiveHit() ?? hit;
  const [start, end] = [hits.indexOf(anchor), hits.indexOf(hit)].sort((a, b) => a - b);
  selectHits(getIds(hits.slice(start, end + 1)), anchor.id);
}

// Go to the next hit if `direction` is 1, or to the previous one if it is -1.
export function goToAdjacentHit(direction) {
  const hits = direction > 0 ? getSortedHits() : getSortedHits().reverse();
  const activeHit = getActiveHit();
  const isAtActiveHit = activeHit && (activeHit.frame === player.frameIndex || player.isLooping);
  const adjacentHit = isAtActiveHit
    ? hits[hits.indexOf(activeHit) + 1]
    : hits.find((hit) => (hit.frame - player.frameIndex) * direction >= 0);
  if (adjacentHit) goToHit(adjacentHit);
}

// Merge `getChanges(hit)` into each selected hit. Editing a suggestion accepts it.
function updateSelectedHits(getChanges, verb, gesture) {
  const selectedHits = getSelectedHits();
  if (!selectedHits.length) return;
  const hits = store.editState.hits.map((hit) => (isSelected(hit) ? acceptHit({ ...hit, ...getChanges(hit) }) : hit));
  updateEditState({ hits }, `${verb} ${describeHits(selectedHits)}`, gesture);
}

export function setSelectedCells(cells, gesture) {
  updateSelectedHits((hit) => ({ row: { ...hit.row, ...cells } }), `set the ${Object.keys(cells)[0]} of`, gesture);
}

// Add a hit of `kind`, or change the kind of the hit that is already on the frame. A suggestion there is removed.
// While several hits are selected and the video is paused, change their kind instead.
export function addHit(kind, frameIndex) {
  if (getSelectedHits().length > 1 && !player.isPlaying) {
    updateSelectedHits((hit) => ({ row: { ...hit.row, trauma: kind } }), "set the kind of");
    showToast(`Set ${describeHits(getSelectedHits())} to ${kind}. Esc deselects them.`);
    return;
  }
  const { hits } = store.editState;
  const hitsOnFrame = hits.filter((hit) => hit.frame === frameIndex && !hit.isSuggested);
  const oldHit = hitsOnFrame.find(isSelected) ?? hitsOnFrame[0];
  const newHit = { id: oldHit?.id ?? generateHitId(), frame: frameIndex, row: { ...oldHit?.row, trauma: kind } };
  const otherHits = hits.filter((hit) => hit !== oldHit && !(hit.isSuggested && hit.frame === frameIndex));
  setSelection([newHit.id]);
  updateEditState({ hits: [...otherHits, newHit] }, `${oldHit ? "set the kind of" : "add"} ${describeHits([newHit])}`);
}

// Move the selection by whole frames. At either end of the video, it stops as a whole, so its spacing is kept.
export function moveSelectedHits(frameOffset, gesture) {
  const hits = getSelectedHits();
  if (!hits.length) return;
  const offset = clamp(frameOffset, -hits[0].frame, lastFrameIndex - hits.at(-1).frame);
  if (offset) updateSelectedHits((hit) => ({ frame: hit.frame + offset }), "move", gesture);
  pauseAt((getActiveHit() ?? hits[0]).frame);
}

// Multiply each selected hit's trauma. One that has a kind keeps it, as in "parry:0.55".
export function scaleSelectedHits(factor) {
  function scaleTrauma({ id, row }) {
    const trauma = serverState.traumasByHitId[id];
    if (!trauma) return {};
    const newTrauma = Number(clamp(trauma * factor, MIN_SCALED_TRAUMA, 1).toFixed(3));
    const kind = serverState.kindsByHitId[id];
    return { row: { ...row, trauma: kind ? `${kind}:${newTrauma}` : String(newTrauma) } };
  }
  return enqueueOperation(async () => {
    await refreshServerState(); // which gives the trauma of each kind
    updateSelectedHits(scaleTrauma, factor > 1 ? "strengthen" : "weaken");
  });
}

export function copySelectedHits() {
  const hits = getSelectedHits();
  if (!hits.length) return;
  clipboard = hits.map(({ frame, row }) => ({ offsetSeconds: frameTimes[frame] - frameTimes[hits[0].frame], row }));
  showToast(`Copied ${describeHits(hits)}.`);
}

export function pasteHits() {
  const startTime = frameTimes[player.frameIndex];
  const hits = clipboard
    .filter(({ offsetSeconds }) => startTime + offsetSeconds < sessionInfo.duration)
    .map(({ offsetSeconds, row }) => ({
      id: generateHitId(),
      frame: findNearestFrame(startTime + offsetSeconds),
      row,
    }));
  if (!hits.length) return;
  setSelection(getIds(hits));
  updateEditState({ hits: [...store.editState.hits, ...hits] }, `paste ${describeHits(hits)}`);
  const omittedCount = clipboard.length - hits.length;
  const omittedText = omittedCount ? ` ${formatCount(omittedCount, "hit")} would be past the end.` : "";
  showToast(`Pasted ${describeHits(hits)}.${omittedText}`);
}

export function deleteSelectedHits() {
  const hits = getSelectedHits();
  if (!hits.length) return;
  updateEditState({ hits: store.editState.hits.filter((hit) => !isSelected(hit)) }, `delete ${describeHits(hits)}`);
  if (!player.isPlaying) seekTo(hits[0].frame);
  showToast(`Deleted ${describeHits(hits)}.`);
}

export function undoAndReveal() {
  const label = getUndoLabel();
  if (label) revealHistoryStep(undo(), `Undid: ${label}.`);
}

export function redoAndReveal() {
  const label = getRedoLabel();
  if (label) revealHistoryStep(redo(), `Redid: ${label}.`);
}

function revealHistoryStep(changedHits, message) {
  if (changedHits.length && !player.isPlaying) {
    selectHits(getIds(changedHits));
    seekTo(changedHits[0].frame);
  }
  showToast(message);
}
