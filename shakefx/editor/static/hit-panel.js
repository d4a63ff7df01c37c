// The fields of the selected hits, and the notification of validation errors.

import { createElement, createOption, getElement, revealElement } from "./dom.js";
import { capitalize } from "./formatting.js";
import { deleteSelectedHits, formatHitTime, goToHit, scaleSelectedHits, setSelectedCells } from "./hit-commands.js";
import { dismissNotification, showNotification } from "./notifications.js";
import { deleteSelectedSection } from "./sections.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { endGesture, getSelectedHits, hitsChanged, store } from "./store.js";
import { acceptSelectedSuggestions, dismissSelectedSuggestions } from "./suggestions.js";
import { sessionInfo } from "./video-info.js";

export const STRENGTH_FACTOR = 1.1;
const PRIMARY_FIELDS = ["trauma", "duration", "label"];
const CHARACTER_FIELDS = ["attack", "release", "frequency", "decay"];
const inputsByField = new Map();

function getContainerId(field) {
  if (PRIMARY_FIELDS.includes(field)) return "primary-fields";
  return CHARACTER_FIELDS.includes(field) ? "character-fields" : "effect-fields";
}

for (const field of new Set([...PRIMARY_FIELDS, ...sessionInfo.eventFields])) {
  const input = createElement("input", { type: "text", name: field, autocomplete: "off" });
  input.oninput = () => setSelectedCells({ [field]: input.value.trim() }, field);
  input.onblur = endGesture;
  const label = createElement("label", {}, createElement("span", { textContent: capitalize(field) }), input);
  getElement(getContainerId(field)).append(label);
  inputsByField.set(field, input);
}
inputsByField.get("trauma").setAttribute("list", "kinds");

const areAllSuggested = (hits) => hits.length > 0 && hits.every((hit) => hit.isSuggested);

export function deleteSelection() {
  if (store.selectedSectionIndex !== null) deleteSelectedSection();
  else if (areAllSuggested(getSelectedHits())) dismissSelectedSuggestions();
  else deleteSelectedHits();
}

function describeSelection(hits) {
  if (hits.length !== 1) return hits.length ? `${hits.length} selected` : "";
  return `${hits[0].isSuggested ? "suggested  ·  " : ""}${formatHitTime(hits[0])}`;
}

function updateHitForm() {
  const hits = getSelectedHits();
  getElement("hit-form").hidden = !hits.length;
  getElement("no-selection").hidden = hits.length > 0;
  getElement("hit-time").textContent = describeSelection(hits);
  if (!hits.length) return;
  // It keeps its space, so that Delete never appears under the pointer.
  getElement("accept").disabled = !hits.some((hit) => hit.isSuggested);
  getElement("delete").textContent = areAllSuggested(hits) ? "Dismiss" : "Delete";
  const errors = serverState.errors.filter((error) => store.selectedHitIds.has(error.hitId));
  for (const [field, input] of inputsByField) {
    const firstText = hits[0].row[field] ?? "";
    const isMixed = hits.some((hit) => (hit.row[field] ?? "") !== firstText);
    const text = isMixed ? "" : firstText;
    if (input.value.trim() !== text) input.value = text;
    input.placeholder = isMixed ? "mixed" : "";
    const isInvalid = errors.some((error) => error.field === field);
    input.setAttribute("aria-invalid", isInvalid);
  }
}

// Show the first error, with a button that focuses its field.
function updateErrorNotification() {
  const [error, ...otherErrors] = serverState.errors;
  if (!error) {
    dismissNotification("validation");
    return;
  }
  const hit = store.editState.hits.find(({ id }) => id === error.hitId);
  function revealField() {
    if (hit) goToHit(hit);
    const input = hit ? inputsByField.get(error.field) : document.querySelector(`.settings [name=${error.field}]`);
    if (input) revealElement(input);
  }
  const prefix = hit ? `The hit at ${formatHitTime(hit)} is skipped. ` : "";
  const suffix = otherErrors.length ? ` (${otherErrors.length} more)` : "";
  showNotification("validation", prefix + capitalize(error.message) + suffix, {
    isError: true,
    actions: { Show: revealField },
  });
}

function updateKindList() {
  getElement("kinds").replaceChildren(...serverState.kinds.map((kind) => createOption(kind)));
}

getElement("accept").onclick = acceptSelectedSuggestions;
getElement("delete").onclick = deleteSelection;
getElement("weaken").onclick = () => scaleSelectedHits(1 / STRENGTH_FACTOR);
getElement("strengthen").onclick = () => scaleSelectedHits(STRENGTH_FACTOR);
hitsChanged.subscribe(updateHitForm);
serverStateChanged.subscribe(updateHitForm);
serverStateChanged.subscribe(updateErrorNotification);
serverStateChanged.subscribe(updateKindList);
