// The page's entry point. Each module attaches its own event handlers when it is imported.

import "./hit-list.js";
import "./shortcuts.js";
import "./viewport-layers.js";
import { pollStatus } from "./api.js";
import { getElement } from "./dom.js";
import { redoAndReveal, undoAndReveal } from "./hit-commands.js";
import { restoreWork } from "./startup.js";
import { editStateChanged, getRedoLabel, getUndoLabel } from "./store.js";
import { sessionInfo } from "./video-info.js";

function updateHistoryButton(buttonId, label, shortcut) {
  const button = getElement(buttonId);
  button.disabled = !label;
  button.title = label ? `${button.textContent}: ${label} (${shortcut})` : shortcut;
}

document.title = `${sessionInfo.videoName} · shakefx`;
getElement("video-name").textContent = sessionInfo.videoName;
getElement("events-file-name").textContent = sessionInfo.eventsFileName;
getElement("undo").onclick = undoAndReveal;
getElement("redo").onclick = redoAndReveal;
editStateChanged.subscribe(() => {
  updateHistoryButton("undo", getUndoLabel(), "Ctrl+Z");
  updateHistoryButton("redo", getRedoLabel(), "Ctrl+Shift+Z");
});
restoreWork();
editStateChanged.emit();
pollStatus();
