// The commands for the sections of the settings file, and the form of the selected one.
// A section is its cells by TOML key. `serverState.sections` has the frames of each valid one, in the same order.

import { createElement, createOption, getElement } from "./dom.js";
import { capitalize } from "./formatting.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { editStateChanged, endGesture, selectSection, store, updateEditState } from "./store.js";
import { frameTimes, lastFrameIndex, sessionInfo } from "./video-info.js";

const TEXT_KEYS = ["name", "start", "end", "intensity", "decay", "frequency", "max-offset", "handheld", "crop"];
const PLACEHOLDERS = { crop: "fit, or x,y,w,h" };
const inputsByKey = new Map();

export const getSections = () => store.editState.sections ?? sessionInfo.initialSections;

// Return the `start` and `end` cells for these frames. An empty end is the end of the video.
export function formatSectionRange(firstIndex, lastIndex) {
  const formatFrameTime = (frameIndex) => String(Number(frameTimes[frameIndex].toFixed(4)));
  return { start: formatFrameTime(firstIndex), end: lastIndex < lastFrameIndex ? formatFrameTime(lastIndex + 1) : "" };
}

// Change the cells of a section. An index past the last section adds one.
export function updateSection(sectionIndex, cells, gesture) {
  const sections = [...getSections()];
  const verb = sectionIndex < sections.length ? "change" : "add";
  sections[sectionIndex] = { ...sections[sectionIndex], ...cells };
  updateEditState({ sections }, `${verb} section ${sections[sectionIndex].name || sectionIndex + 1}`, gesture);
}

export function deleteSelectedSection() {
  const sectionIndex = store.selectedSectionIndex;
  selectSection(null);
  updateEditState({ sections: getSections().toSpliced(sectionIndex, 1) }, `delete section ${sectionIndex + 1}`);
}

function addField(key, input) {
  input.name = `section-${key}`;
  input.oninput = () => updateSection(store.selectedSectionIndex, { [key]: input.value }, input.name);
  input.onblur = endGesture;
  const caption = createElement("span", { textContent: capitalize(key.replace("-", " ")) });
  getElement("section-fields").append(createElement("label", {}, caption, input));
  inputsByKey.set(key, input);
}

function updateSectionForm() {
  const section = getSections()[store.selectedSectionIndex];
  getElement("section-panel").hidden = !section;
  getElement("hit-panel").hidden = Boolean(section);
  if (!section) return;
  const isInvalid = serverState.errors.some((error) => error.field === "sections");
  for (const [key, input] of inputsByKey) {
    if (input.value !== (section[key] ?? "")) input.value = section[key] ?? "";
    input.setAttribute("aria-invalid", isInvalid && input === document.activeElement);
  }
}

const presetOptions = Object.keys(sessionInfo.disabledEffectsByPreset).map((name) => createOption(name));
addField("preset", createElement("select", {}, createOption("as the video", ""), ...presetOptions));
for (const key of TEXT_KEYS) {
  addField(key, createElement("input", { type: "text", autocomplete: "off", placeholder: PLACEHOLDERS[key] ?? "" }));
}
getElement("delete-section").onclick = deleteSelectedSection;
editStateChanged.subscribe(updateSectionForm);
serverStateChanged.subscribe(updateSectionForm);
