// Save the files, and autosave the edit state so that it can be restored after a reload, a restart or a crash.
// autosave-merge.js describes an autosave.

import { postAction, statusReceived, tabId, videoChanged } from "./api.js";
import { getElement } from "./dom.js";
import {
  dismissNotification,
  showClosableNotification,
  showError,
  showNotification,
  showToast,
} from "./notifications.js";
import { coalesceCalls, debounce } from "./scheduling.js";
import { editStateChanged, enqueueOperation, omitSuggestions, store } from "./store.js";
import { sessionInfo } from "./video-info.js";

// An autosave waits for a pause in the editing, because it would delay the preview.
const AUTOSAVE_DELAY_MS = 400;
const MAX_AUTOSAVE_DELAY_MS = 3000;

let savedState = sessionInfo.work;
let initialState = null; // with the flags applied, which a restart repeats, so that it needs no autosave
let revision = sessionInfo.revision;
let autosavedState = store.editState;
let observedState = store.editState;
let isReloading = false;

const serializeSettings = ({ preset, options, sections }) => JSON.stringify([preset, options, sections]);
const serializeHits = (hits) =>
  [...hits]
    .map(({ frame, row }) => JSON.stringify([frame, row]))
    .sort()
    .join();

// Only the hits that an edit has replaced are serialized, because this runs after every edit.
function hasUnsavedChanges() {
  const savedHits = new Set(savedState.hits);
  const currentHits = new Set(omitSuggestions(store.editState).hits);
  return (
    serializeSettings(store.editState) !== serializeSettings(savedState) ||
    serializeHits(currentHits.difference(savedHits)) !== serializeHits(savedHits.difference(currentHits))
  );
}

const needsAutosave = () => store.editState !== initialState && hasUnsavedChanges();

export function setInitialState(editState) {
  initialState = editState;
}

function updateUnsavedIndicator() {
  getElement("unsaved").hidden = !hasUnsavedChanges();
}

// Store this tab's autosave, or delete it if there are no unsaved changes.
export const updateAutosave = coalesceCalls(async () => {
  const { editState } = store;
  const { hits: saved, ...savedSettings } = savedState;
  const autosave = needsAutosave() ? { work: editState, saved, savedSettings } : null;
  const isStored = await postAction("store-autosave", { tabId, autosave }).catch(() => null);
  if (isStored) autosavedState = editState;
  if (isStored === false) {
    showNotification("autosave", "Cannot write the autosave to your state directory. Save often.", { isError: true });
  }
});
const scheduleAutosave = debounce(updateAutosave, AUTOSAVE_DELAY_MS, MAX_AUTOSAVE_DELAY_MS);

export const saveFiles = ({ asCopy = false } = {}) => enqueueOperation(() => sendSaveRequest(asCopy));

async function sendSaveRequest(asCopy) {
  const editState = omitSuggestions(store.editState);
  const response = await postAction("save-files", { editState, revision, asCopy });
  if (response.conflict) {
    showConflict(response.conflict);
    return;
  }
  dismissNotification("error");
  const fileNames = response.files.join(" and ");
  if (asCopy) {
    showClosableNotification("copy", `Saved a copy as ${fileNames}.`);
    return;
  }
  savedState = editState;
  initialState = null;
  revision = response.revision;
  updateUnsavedIndicator();
  await updateAutosave();
  showToast(`Saved ${fileNames}.`);
}

function showConflict(reason) {
  const actions = {
    Reload: () => reloadPage({ shouldReloadFiles: true }).catch(showError),
    "Save a copy": () => saveFiles({ asCopy: true }).catch(showError),
  };
  showNotification("conflict", reason, { isError: true, actions });
}

// Autosave first, so that the reloaded page offers to restore any unsaved changes.
async function reloadPage({ shouldReloadFiles = false } = {}) {
  await updateAutosave();
  if (shouldReloadFiles) await postAction("reload-files");
  isReloading = true;
  location.reload();
}

function showVideoChange(message) {
  const actions = { Reload: () => reloadPage({ shouldReloadFiles: true }).catch(showError) };
  showNotification("video", message, { isError: true, actions });
}

editStateChanged.subscribe(() => {
  if (store.editState === observedState) return;
  observedState = store.editState;
  dismissNotification("toast");
  dismissNotification("error");
  updateUnsavedIndicator();
  autosavedState = null;
  scheduleAutosave();
});

statusReceived.subscribe((status) => {
  if (isReloading) return;
  if (status.videoChange) showVideoChange(status.videoChange);
  else dismissNotification("video");
  if (!status.hasAutosave && needsAutosave()) updateAutosave(); // Another browser may have discarded it.
  if (status.sessionId !== sessionInfo.sessionId) reloadPage();
  else if (status.modifiedFiles.length) showConflict(`${status.modifiedFiles.join(" and ")} changed on disk.`);
  else if (status.revision === revision) dismissNotification("conflict");
});

// Ask for confirmation only if there are changes that are neither saved nor autosaved.
addEventListener("beforeunload", (event) => {
  if (!isReloading && autosavedState !== store.editState && needsAutosave()) event.preventDefault();
});
getElement("save").onclick = () => saveFiles().catch(showError);
videoChanged.subscribe(showVideoChange);
