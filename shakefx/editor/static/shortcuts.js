// The keyboard shortcuts, and the dialog that lists them.

import { toggleCut } from "./background-jobs.js";
import { createElement, getElement, isPointerClick } from "./dom.js";
import {
  addHit,
  copySelectedHits,
  goToAdjacentHit,
  moveSelectedHits,
  pasteHits,
  redoAndReveal,
  scaleSelectedHits,
  selectAllHits,
  undoAndReveal,
} from "./hit-commands.js";
import { deleteSelection, STRENGTH_FACTOR } from "./hit-panel.js";
import { showError } from "./notifications.js";
import { saveFiles } from "./persistence.js";
import { findFrameAtEvent, pauseAt, player, toggleLoop, togglePlayback } from "./player.js";
import { cancelRegionEditing } from "./region-editor.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { runAfterQueuedOperations, selectHits } from "./store.js";
import { acceptSelectedSuggestions } from "./suggestions.js";
import { cancelTimelineDrag, zoomTimeline, zoomToSelection, zoomToWhole } from "./timeline.js";
import { lastFrameIndex } from "./video-info.js";

const SHIFT_STEP_FRAME_COUNT = 10;
const LIST_NAVIGATION_KEYS = ["arrowup", "arrowdown", "home", "end"];
const SLIDER_KEYS = ["arrowleft", "arrowright", ...LIST_NAVIGATION_KEYS];
const ACTIVATION_KEYS = [" ", "enter"];
const TEXT_EDITING_KEYS = ["a", "c", "v"]; // with Ctrl
const FOCUS_KEYS = ["g", "/"];
const BUTTON_SELECTOR = "button, summary, [type=checkbox]";
const helpDialog = getElement("help");

function stepFrames(direction, event) {
  pauseAt(player.frameIndex + direction * (event.shiftKey ? SHIFT_STEP_FRAME_COUNT : 1));
}

function nudgeHits(direction, event) {
  moveSelectedHits(direction * (event.shiftKey ? SHIFT_STEP_FRAME_COUNT : 1), "nudge");
}

// `keys` are values of KeyboardEvent.key, in lower case.
const defineShortcut = (keys, label, description, handler) => ({ keys, label, description, handler });

const PLAIN_SHORTCUTS = [
  defineShortcut([" "], "Space", "Play or pause", togglePlayback),
  defineShortcut(["arrowleft"], "←", "Go back one frame, or ten with Shift", (event) => stepFrames(-1, event)),
  defineShortcut(["arrowright"], "→", "Go forward one frame, or ten with Shift", (event) => stepFrames(1, event)),
  defineShortcut(["home"], "Home", "Go to the first frame", () => pauseAt(0)),
  defineShortcut(["end"], "End", "Go to the last frame", () => pauseAt(lastFrameIndex)),
  defineShortcut(["g"], "G", "Go to a time", () => getElement("go-to").focus()),
  defineShortcut(["arrowup"], "↑", "Select the previous hit or suggestion", () => goToAdjacentHit(-1)),
  defineShortcut(["arrowdown"], "↓", "Select the next hit or suggestion", () => goToAdjacentHit(1)),
  defineShortcut([",", "<"], ",", "Move the hits one frame earlier, or ten with Shift", (event) =>
    nudgeHits(-1, event),
  ),
  defineShortcut([".", ">"], ".", "Move the hits one frame later, or ten with Shift", (event) => nudgeHits(1, event)),
  defineShortcut(["["], "[", "Weaken the hits", () => scaleSelectedHits(1 / STRENGTH_FACTOR)),
  defineShortcut(["]"], "]", "Strengthen the hits", () => scaleSelectedHits(STRENGTH_FACTOR)),
  defineShortcut(["enter"], "Enter", "Accept the suggestions", acceptSelectedSuggestions),
  defineShortcut(
    ["delete", "backspace"],
    "Delete",
    "Delete the selection, or dismiss the suggestions",
    deleteSelection,
  ),
  defineShortcut(["l"], "L", "Loop the selected hit", toggleLoop),
  defineShortcut(["c"], "C", "Add or remove a cut at this frame", () => toggleCut().catch(showError)),
  defineShortcut(["+", "="], "+", "Zoom in. The mouse wheel also zooms.", () => zoomTimeline(0.5)),
  defineShortcut(["-"], "−", "Zoom out. The mouse wheel scrolls with Shift.", () => zoomTimeline(2)),
  defineShortcut(["f"], "F", "Zoom to the selection, or to the whole video with Shift", (event) =>
    event.shiftKey ? zoomToWhole() : zoomToSelection(),
  ),
  defineShortcut(["/"], "/", "Search the hits", () => getElement("search").focus()),
  defineShortcut(["?"], "?", "Show this list", () => helpDialog.showModal()),
];
const CTRL_SHORTCUTS = [
  defineShortcut(["s"], "Ctrl S", "Save", () => saveFiles().catch(showError)),
  defineShortcut(["z"], "Ctrl Z", "Undo, or redo with Shift", (event) =>
    event.shiftKey ? redoAndReveal() : undoAndReveal(),
  ),
  defineShortcut(["y"], "Ctrl Y", "Redo", redoAndReveal),
  defineShortcut(["a"], "Ctrl A", "Select all hits", selectAllHits),
  defineShortcut(["c"], "Ctrl C", "Copy the hits", copySelectedHits),
  defineShortcut(["v"], "Ctrl V", "Paste them at the playhead", pasteHits),
];
// handleKeyDown implements these itself.
const HELP_ONLY_SHORTCUTS = [
  {
    label: "1 to 0, X",
    description: "Add a hit of that kind, or change the kind of the hit on this frame or of several selected ones",
  },
  { label: "Esc", description: "Cancel a drag, leave a field, or deselect" },
  { label: "Shift, Ctrl", description: "With a click, extend the selection or toggle one hit" },
];

function isHandledByElement(key, element) {
  if (element.type === "text") return true;
  if (element.id === "hit-list") return LIST_NAVIGATION_KEYS.includes(key);
  if (element.matches("select")) return true;
  if (element.type === "range") return SLIDER_KEYS.includes(key);
  return element.matches(BUTTON_SELECTOR) && ACTIVATION_KEYS.includes(key);
}

// A field that edits the state shares its undo history. Any other has its own.
function isHandledWithCtrl(key, element) {
  if (element.type !== "text") return false;
  return TEXT_EDITING_KEYS.includes(key) || (key !== "s" && !element.name);
}

function handleEscape(element) {
  if (cancelTimelineDrag() || cancelRegionEditing()) return;
  if (element.type !== "text") selectHits([]);
  element.blur?.();
}

function handleKeyDown(event) {
  const key = event.key.toLowerCase();
  const isCtrlPressed = event.ctrlKey || event.metaKey;
  if (helpDialog.open || event.altKey) return;
  if (key === "escape") {
    handleEscape(event.target);
    return;
  }
  if (key === "enter" && event.target.type === "text") {
    event.target.blur();
    return;
  }
  if (isCtrlPressed ? isHandledWithCtrl(key, event.target) : isHandledByElement(key, event.target)) return;
  const shortcut = (isCtrlPressed ? CTRL_SHORTCUTS : PLAIN_SHORTCUTS).find(({ keys }) => keys.includes(key));
  const kind = new Map(serverState.kindKeys).get(key);
  if (shortcut) {
    event.preventDefault();
    // The keys that follow a change of focus must go to the new field.
    if (FOCUS_KEYS.includes(key)) shortcut.handler(event);
    else runAfterQueuedOperations(() => shortcut.handler(event));
  } else if (kind && !isCtrlPressed && !event.repeat) {
    event.preventDefault();
    runAfterQueuedOperations(() => addHit(kind, findFrameAtEvent(event)));
  }
}

let displayedKindKeys = "";

function updateKindButtons() {
  if (displayedKindKeys === String(serverState.kindKeys)) return;
  displayedKindKeys = String(serverState.kindKeys);
  const buttons = serverState.kindKeys.map(([key, kind]) => {
    const properties = { onclick: (event) => addHit(kind, findFrameAtEvent(event)), ariaLabel: `Add ${kind}` };
    return createElement("button", properties, createElement("kbd", { textContent: key }), kind);
  });
  getElement("kind-buttons").replaceChildren(...buttons);
}

addEventListener("keydown", handleKeyDown);
// A clicked button gives up the focus, so that Space starts playback instead of pressing it again.
addEventListener("click", (event) => {
  if (isPointerClick(event)) event.target.closest(BUTTON_SELECTOR)?.blur();
});
serverStateChanged.subscribe(updateKindButtons);

for (const { label, description } of [...HELP_ONLY_SHORTCUTS, ...PLAIN_SHORTCUTS, ...CTRL_SHORTCUTS]) {
  getElement("shortcut-list").append(
    createElement("dt", {}, createElement("kbd", { textContent: label })),
    createElement("dd", { textContent: description }),
  );
}
getElement("show-help").onclick = () => helpDialog.showModal();
