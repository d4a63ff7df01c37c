// Apply the command line's flags as the first edit, and offer the work that the saved files do not have.

import { postAction, tabId } from "./api.js";
import { mergeAutosave } from "./autosave-merge.js";
import { formatCount } from "./formatting.js";
import {
  dismissNotification,
  showClosableNotification,
  showError,
  showNotification,
  showToast,
} from "./notifications.js";
import { setInitialState, updateAutosave } from "./persistence.js";
import { generateHitId, store, updateEditState } from "./store.js";
import { sessionInfo } from "./video-info.js";

const orphanedAutosaves = [];

function applyFlags({ preset, options }) {
  const { editState } = store;
  updateEditState(
    { preset: preset || editState.preset, options: { ...editState.options, ...options } },
    "apply the flags",
  );
  const keys = sessionInfo.keysReplacedByFlags;
  if (!keys.length) return;
  const text = `The flags replace these saved settings of ${sessionInfo.settingsFileName}: ${keys.join(", ")}.`;
  showClosableNotification("flags", `${text} Undo brings them back.`);
}

function offerImport({ name, hits }) {
  function importHits({ shouldReplace }) {
    dismissNotification("import");
    const retainedHits = shouldReplace ? [] : store.editState.hits;
    const occupiedFrames = new Set(retainedHits.map((hit) => hit.frame));
    const newHits = hits
      .filter((hit) => !occupiedFrames.has(hit.frame))
      .map((hit) => ({ ...hit, id: generateHitId() }));
    updateEditState({ hits: [...retainedHits, ...newHits] }, `import ${name}`);
    showToast(`Imported ${formatCount(newHits.length, "hit")}.`);
  }
  const actions = {
    "Keep these": () => dismissNotification("import"),
    "Add its hits": () => importHits({ shouldReplace: false }),
    "Replace these": () => importHits({ shouldReplace: true }),
  };
  const text = `These are your saved edits from ${sessionInfo.eventsFileName}, and not the hits of ${name}.`;
  showNotification("import", text, { actions });
}

// Offer the orphaned autosaves one at a time, the newest first.
function offerRestore(initialState) {
  const autosave = orphanedAutosaves.toSorted((a, b) => a.mtimeSeconds - b.mtimeSeconds).at(-1);
  if (!autosave) return;
  async function resolvePrompt({ shouldRestore }) {
    dismissNotification("restore");
    if (shouldRestore) {
      updateEditState(mergeAutosave(store.editState, initialState, autosave), "restore unsaved changes");
      showToast("Merged the unsaved changes with the current ones.");
    }
    orphanedAutosaves.splice(orphanedAutosaves.indexOf(autosave), 1);
    offerRestore(initialState);
    await updateAutosave();
    await postAction("discard-autosave", { tabId, ownerId: autosave.tabId }).catch(showError);
  }
  const actions = {
    Restore: () => resolvePrompt({ shouldRestore: true }),
    Discard: () => resolvePrompt({ shouldRestore: false }),
  };
  const dateText = new Date(1000 * autosave.mtimeSeconds).toLocaleString();
  showNotification("restore", `There are unsaved changes from ${dateText}.`, { actions });
}

async function offerAutosave(ownerId, initialState) {
  const autosave = await postAction("load-autosave", { tabId: ownerId });
  if (!autosave) return;
  orphanedAutosaves.push(autosave);
  offerRestore(initialState);
}

export function restoreWork() {
  if (sessionInfo.flagEdits) applyFlags(sessionInfo.flagEdits);
  const initialState = store.editState;
  setInitialState(initialState);
  if (sessionInfo.warnings.length) showClosableNotification("load-warnings", sessionInfo.warnings.join("\n"));
  if (sessionInfo.importedFile) offerImport(sessionInfo.importedFile);
  // Each open tab holds a lock with its ID, so its autosave is offered to another only once it has closed.
  navigator.locks.request(tabId, () => new Promise(() => {}));
  for (const ownerId of sessionInfo.autosaveIds) {
    navigator.locks.request(ownerId, { mode: "shared" }, () => offerAutosave(ownerId, initialState).catch(showError));
  }
}
