// Start the server's slow operations and show their progress: rendering, exporting, and hit, cut and HUD detection.

import { fetchStatus, postAction, tabId, waitForTask } from "./api.js";
import { createOption, getElement } from "./dom.js";
import { formatTime } from "./formatting.js";
import {
  dismissNotification,
  showClosableNotification,
  showError,
  showNotification,
  showToast,
} from "./notifications.js";
import { player } from "./player.js";
import { refreshServerState, serverState } from "./server-state.js";
import { getOptionValue } from "./settings.js";
import { enqueueOperation, omitSuggestions, store, updateOptions } from "./store.js";
import { acceptAllSuggestions, addSuggestions, dismissAllSuggestions } from "./suggestions.js";
import { frameTimes, sessionInfo } from "./video-info.js";
import { visibleRange } from "./visible-range.js";

const CUT_SNAP_PX = 3;

// Wait for a task's result. Until then, show its progress with a Cancel button, and disable the button that starts it.
async function monitorTask(taskName, progressLabel, startButtonId) {
  const actions = { Cancel: () => postAction("cancel-task", { taskName }).catch(showError) };
  const showProgress = (percentText) => showNotification(taskName, `${progressLabel}… ${percentText}`, { actions });
  const startButton = getElement(startButtonId);
  startButton.disabled = true;
  try {
    return await waitForTask(taskName, showProgress);
  } finally {
    startButton.disabled = false;
    dismissNotification(taskName);
  }
}

// Post an action that writes a file, and pass its response to `onAccepted`.
// If that would overwrite a file that this server process did not write, ask the user first.
async function requestOutput(request, overwrite = false) {
  const { action, topic, parameters, onAccepted } = request;
  dismissNotification(topic);
  const response = await enqueueOperation(() =>
    postAction(action, { editState: omitSuggestions(store.editState), ...parameters, overwrite }),
  );
  if (response.existingFile) {
    const actions = {
      Overwrite: () => requestOutput(request, true).catch(showError),
      Cancel: () => dismissNotification(topic),
    };
    showNotification(topic, `${response.existingFile} already exists.`, { actions });
  } else {
    await onAccepted(response);
  }
}

function renderVideo() {
  return requestOutput({
    action: "render-video",
    topic: "render",
    onAccepted: monitorRender,
  });
}

async function monitorRender() {
  const result = await monitorTask("render", "Rendering", "render");
  if (result) showClosableNotification("render", result.message);
  else showToast("The render was cancelled.");
}

function exportKeyframes() {
  return requestOutput({
    action: "export-keyframes",
    topic: "export",
    parameters: { program: getElement("program").value },
    onAccepted: ({ message }) => showClosableNotification("export", message),
  });
}

async function detectCuts() {
  await postAction("detect-cuts");
  await monitorCutDetection();
}

async function monitorCutDetection() {
  await monitorTask("cuts", "Finding cuts", "find-cuts");
  await refreshServerState();
}

// Remove the cut that is drawn at the playhead, or else add one there.
export function toggleCut() {
  const playheadIndex = player.frameIndex;
  const getDistancePx = (index) => Math.abs(visibleRange.frameToX(index) - visibleRange.frameToX(playheadIndex));
  return enqueueOperation(async () => {
    await refreshServerState(); // so that the server has the current edit state
    const [nearestCut] = serverState.cuts.toSorted((a, b) => getDistancePx(a) - getDistancePx(b));
    const isRemoval = getDistancePx(nearestCut) <= CUT_SNAP_PX && nearestCut !== undefined;
    const frameIndex = isRemoval ? nearestCut : playheadIndex;
    const timeText = formatTime(frameTimes[frameIndex]);
    const label = `${isRemoval ? "remove" : "add"} the cut at ${timeText}`;
    updateOptions(await postAction("toggle-cut", { tabId, frameIndex }), null, label);
    showToast(`${isRemoval ? "Removed the" : "Added a"} cut at ${timeText}.`);
  });
}

async function suggestHits() {
  await postAction("detect-hits", { tabId, detectionSource: getElement("detection-source").value });
  const result = await monitorTask("hits", "Finding hits", "suggest");
  if (!result) return;
  const count = addSuggestions(result.hits);
  showToast(
    count ? `${count} suggested. Enter accepts the selected one, and Delete dismisses it.` : "Found no new hits.",
  );
}

async function detectHud() {
  await postAction("detect-hud", { tabId, frameIndex: player.frameIndex });
  const result = await monitorTask("hud", "Finding the HUD", "find-hud");
  if (!result) return;
  const { keepValues, warnings } = result;
  if (keepValues.length) {
    getElement("show-keep").checked = true;
    updateOptions({ keep: [...new Set([...getOptionValue("keep"), ...keepValues])] }, null, "find the HUD");
  }
  if (warnings.length) showClosableNotification("hud", warnings.join("\n"));
  else if (keepValues.length) showToast("Found the HUD. It now stays still during each shake.");
  else showToast("Found no HUD.");
}

// Monitor the tasks that were started before this page was loaded.
async function resumeMonitoring() {
  const { tasks } = await fetchStatus();
  if (tasks.render && "progress" in tasks.render) monitorRender().catch(showError);
  if (tasks.cuts) monitorCutDetection().catch(showError);
}

function populateSelect(selectId, values) {
  getElement(selectId).append(...values.map((value) => createOption(value)));
}

const ASYNC_HANDLERS_BY_BUTTON_ID = {
  render: renderVideo,
  export: exportKeyframes,
  suggest: suggestHits,
  "toggle-cut": toggleCut,
  "find-cuts": detectCuts,
  "find-hud": detectHud,
};
for (const [buttonId, handler] of Object.entries(ASYNC_HANDLERS_BY_BUTTON_ID)) {
  getElement(buttonId).onclick = () => handler().catch(showError);
}
getElement("accept-all").onclick = acceptAllSuggestions;
getElement("dismiss-all").onclick = dismissAllSuggestions;

populateSelect("program", sessionInfo.exportPrograms);
populateSelect("detection-source", sessionInfo.detectionSources);
resumeMonitoring().catch(showError);
