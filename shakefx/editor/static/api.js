// The HTTP client for the routes in routes.py.

import { dismissNotification, showNotification } from "./notifications.js";
import { createSignal, sleep } from "./scheduling.js";

const TASK_POLL_INTERVAL_MS = 250;
const STATUS_POLL_INTERVAL_MS = 1000;
const HTTP_FORBIDDEN = 403;
const DISCONNECTED_MESSAGE =
  "shakefx has stopped. Start it again with the same command, and keep this tab open: it still has your edits.";

export const tabId = crypto.randomUUID();
export const statusReceived = createSignal();
export const videoChanged = createSignal(); // with the message for the user

// Fetch `path`, and throw an Error with the server's message if the request fails.
export async function fetchResource(path, options) {
  const response = await fetch(path, options).catch(() => null);
  if (!response || response.status === HTTP_FORBIDDEN) {
    showNotification("disconnected", DISCONNECTED_MESSAGE, { isError: true });
    throw Object.assign(new Error(DISCONNECTED_MESSAGE), { isReported: true });
  }
  dismissNotification("disconnected");
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    const isReported = body.code === "video_changed";
    if (isReported) videoChanged.emit(body.error);
    throw Object.assign(new Error(body.error ?? response.statusText), { isReported });
  }
  return response;
}

export async function postAction(action, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetchResource(`api/${action}`, options);
  return response.json();
}

export const fetchStatus = () => postAction("get-status", { tabId });

// Return the result of a background task, or null if it was cancelled or never started.
// `onProgress` receives text such as "40%".
export async function waitForTask(taskName, onProgress = () => {}) {
  while (true) {
    const { tasks } = await fetchStatus();
    const taskStatus = tasks[taskName];
    if (!taskStatus) return null;
    if ("error" in taskStatus) throw new Error(taskStatus.error);
    if ("result" in taskStatus) return taskStatus.result;
    onProgress(`${Math.floor(taskStatus.progress * 100)}%`);
    await sleep(TASK_POLL_INTERVAL_MS);
  }
}

export async function pollStatus() {
  while (true) {
    await fetchStatus().then(statusReceived.emit, () => {});
    await sleep(STATUS_POLL_INTERVAL_MS);
  }
}
