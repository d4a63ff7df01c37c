// The edit state, the selection and the undo history.
// An edit state is the EditState of tab_state.py. It is immutable, so the history is a stack of earlier states.
// A suggestion is a hit with `isSuggested`. It is autosaved, and previewed while it is selected, but is never saved.

import { createSignal } from "./scheduling.js";
import { sessionInfo } from "./video-info.js";

const undoStack = []; // of { editState, label }, where the label names the step that followed the state
const waitingCommands = [];
let redoStack = [];
let currentGesture = null; // { name, redoStack }
let lastHitId = Date.now();
let queueTail = Promise.resolve();
let queuedOperationCount = 0;

export const store = {
  editState: sessionInfo.work,
  selectedHitIds: new Set(),
  activeHitId: null, // the selected hit that has the playhead and the envelope handles
  selectedSectionIndex: null,
};

// Both are also emitted when the selection changes.
export const editStateChanged = createSignal();
export const hitsChanged = createSignal();

// A change of settings does not emit `hitsChanged`, because redrawing thousands of hits would make a slider lag.
let lastEmitted = {};
editStateChanged.subscribe(() => {
  if (lastEmitted.hits === store.editState.hits && lastEmitted.selectedHitIds === store.selectedHitIds) return;
  lastEmitted = { hits: store.editState.hits, selectedHitIds: store.selectedHitIds };
  hitsChanged.emit();
});

export const isSelected = (hit) => store.selectedHitIds.has(hit.id);
export const getActiveHit = () => store.editState.hits.find((hit) => hit.id === store.activeHitId);
export const getSortedHits = () => store.editState.hits.toSorted((a, b) => a.frame - b.frame || a.id - b.id);
export const getSelectedHits = () => getSortedHits().filter(isSelected);
export const omitSuggestions = (editState) => ({
  ...editState,
  hits: editState.hits.filter((hit) => !hit.isSuggested),
});
export const acceptHit = ({ id, frame, row }) => ({ id, frame, row });
export const getUndoLabel = () => undoStack.at(-1)?.label;
export const getRedoLabel = () => redoStack.at(-1)?.label;
export const generateHitId = () => ++lastHitId;

// Change the selection without emitting a signal, before an edit that emits one.
export function setSelection(hitIds, activeHitId = hitIds[0] ?? null) {
  Object.assign(store, { selectedHitIds: new Set(hitIds), activeHitId, selectedSectionIndex: null });
}

export function selectHits(hitIds, activeHitId) {
  setSelection(hitIds, activeHitId);
  endGesture();
  editStateChanged.emit();
}

export function selectSection(sectionIndex) {
  setSelection([]);
  store.selectedSectionIndex = sectionIndex;
  editStateChanged.emit();
}

// `label` names the undo step, such as "move 3 hits". Consecutive updates with the same `gesture` name, such as those
// of one drag, form one step.
export function updateEditState(changes, label, gesture = null) {
  if (!gesture || gesture !== currentGesture?.name) {
    undoStack.push({ editState: store.editState, label });
    currentGesture = gesture ? { name: gesture, redoStack } : null;
  }
  redoStack = [];
  store.editState = { ...store.editState, ...changes };
  editStateChanged.emit();
}

export function endGesture() {
  currentGesture = null;
}

// Revert the updates of `gesture`, as if they had not been made.
export function cancelGesture(gesture) {
  if (currentGesture?.name !== gesture) return;
  redoStack = currentGesture.redoStack;
  store.editState = undoStack.pop().editState;
  endGesture();
  editStateChanged.emit();
}

export function updateOptions(changes, gesture, label = `change ${Object.keys(changes)[0].replaceAll("_", " ")}`) {
  updateEditState({ options: { ...store.editState.options, ...changes } }, label, gesture);
}

// Run the async `operation` after all that were enqueued before it.
// Some edits need a response from the server, and a save, a render or a later key must wait for those.
export function enqueueOperation(operation) {
  queuedOperationCount++;
  const result = queueTail.then(operation).finally(() => {
    queuedOperationCount--;
    runWaitingCommands();
  });
  queueTail = result.catch(() => {});
  return result;
}

// Run `command` now, or else after the queued operations and the commands that are already waiting for them.
export function runAfterQueuedOperations(command) {
  waitingCommands.push(command);
  runWaitingCommands();
}

function runWaitingCommands() {
  while (!queuedOperationCount && waitingCommands.length) waitingCommands.shift()();
}

export const undo = () => moveInHistory(undoStack, redoStack);
export const redo = () => moveInHistory(redoStack, undoStack);

// Return the hits that differ between the two states, with those of the new state first.
function moveInHistory(sourceStack, destinationStack) {
  const oldHits = new Set(store.editState.hits);
  const { editState, label } = sourceStack.pop();
  destinationStack.push({ editState: store.editState, label });
  store.editState = editState;
  endGesture();
  const newHits = new Set(store.editState.hits);
  editStateChanged.emit();
  return [...newHits.symmetricDifference(oldHits)];
}
