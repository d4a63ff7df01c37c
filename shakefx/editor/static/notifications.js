// The notifications over the viewport. Each topic has at most one, which stays until it is dismissed.

import { createButton, createElement, getElement } from "./dom.js";

const TOAST_DURATION_MS = 8000;
const notificationsByTopic = new Map();
let toastTimer = 0;

export function dismissNotification(topic) {
  notificationsByTopic.get(topic)?.element.remove();
  notificationsByTopic.delete(topic);
}

// Show or update the notification of `topic`. `actions` maps each button's label to its click handler.
export function showNotification(topic, text, { isError = false, actions = {} } = {}) {
  const labels = Object.keys(actions);
  const labelsKey = labels.join();
  if (notificationsByTopic.get(topic)?.labelsKey !== labelsKey) {
    dismissNotification(topic);
    const element = createElement("p", {}, createElement("span"), ...labels.map((label) => createButton(label)));
    element.dataset.topic = topic;
    getElement("notifications").append(element);
    notificationsByTopic.set(topic, { element, labelsKey });
  }
  const { element } = notificationsByTopic.get(topic);
  element.className = isError ? "error" : "";
  if (element.firstChild.textContent !== text) element.firstChild.textContent = text;
  for (const button of element.querySelectorAll("button")) button.onclick = actions[button.textContent];
}

export function showClosableNotification(topic, text, { isError = false } = {}) {
  showNotification(topic, text, { isError, actions: { Close: () => dismissNotification(topic) } });
}

// Show the result of an action, until the next edit or a timeout.
export function showToast(text) {
  showNotification("toast", text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => dismissNotification("toast"), TOAST_DURATION_MS);
}

export function showError(error) {
  if (!error.isReported) showClosableNotification("error", error.message, { isError: true });
}
