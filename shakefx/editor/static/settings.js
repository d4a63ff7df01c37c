// The controls for the settings. controls.py declares them, and the server reports their effective values.

import { createElement, createOption, getElement } from "./dom.js";
import { capitalize } from "./formatting.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { editStateChanged, endGesture, store, updateEditState, updateOptions } from "./store.js";
import { sessionInfo } from "./video-info.js";

const SLIDER_SIGNIFICANT_DIGITS = 3;
const DEFAULT_OFFSET_RATIO = 0.75; // of y to x
const MAX_OFFSET_RATIO = 4;
const presetSelect = getElement("preset");

// Return an option's value as the user entered it, or else as the preset or clip.toml sets it.
export const getOptionValue = (name) => store.editState.options[name] ?? serverState.controlValues[name];

function createLabel({ label, help }, ...children) {
  return createElement("label", { title: help }, createElement("span", { textContent: label }), ...children);
}

// The slider sets the x amplitude in percent, and keeps the ratio of y to x.
function formatMaxOffset(xPercent) {
  const [x, y] = serverState.controlValues.max_offset.split("x").map(Number.parseFloat);
  const ratio = x ? Math.min(y / x, MAX_OFFSET_RATIO) : DEFAULT_OFFSET_RATIO;
  return `${xPercent}%x${Number((xPercent * ratio).toPrecision(5))}%`;
}

function createSlider(spec) {
  const [min, max, step] = spec.range;
  const input = createElement("input", { type: "range", name: spec.name, min, max, step });
  const output = createElement("output");
  input.setAttribute("aria-label", spec.label);
  const getValue = () => (spec.name === "max_offset" ? formatMaxOffset(input.value) : input.value);
  input.oninput = () => updateOptions({ [spec.name]: getValue() }, spec.name);
  input.onblur = endGesture;
  input.onpointerup = endGesture;
  const element = createLabel(spec, input, output);
  element.className = "slider";
  function showValue(value) {
    // A flag's value may have any unit, so then the server's is shown.
    const isSliderValue = !Number.isNaN(Number(value)) || String(value).includes("%x");
    const number = Number.parseFloat(isSliderValue ? value : serverState.controlValues[spec.name]);
    const [factor, unit] = spec.unit;
    input.value = number;
    output.textContent = Number((number * factor).toPrecision(SLIDER_SIGNIFICANT_DIGITS)) + unit;
  }
  return { element, showValue };
}

function createSelect(spec) {
  const options = spec.choices.map(([value, text]) => createOption(text, value));
  const select = createElement("select", { name: spec.name, id: spec.name, ariaLabel: spec.label }, ...options);
  select.onchange = () => updateOptions({ [spec.name]: select.value });
  function showValue(value) {
    if (!options.some((option) => option.value === value)) options.push(select.appendChild(createOption(value)));
    select.value = value;
  }
  return { element: createLabel(spec, select), showValue };
}

function createTextInput(spec) {
  const input = createElement("input", {
    type: "text",
    name: spec.name,
    placeholder: spec.placeholder,
    autocomplete: "off",
  });
  input.oninput = () => updateOptions({ [spec.name]: input.value }, spec.name);
  input.onblur = endGesture;
  function showValue(value) {
    if (input.value !== value) input.value = value;
  }
  return { element: createLabel(spec, input), showValue };
}

// The `without` option lists the effects whose checkboxes are unchecked.
function createEffectCheckboxes(spec) {
  const checkboxes = spec.choices.map((effect) =>
    createElement("input", { type: "checkbox", name: `with-${effect}`, value: effect }),
  );
  const labels = checkboxes.map((checkbox) => createElement("label", {}, checkbox, capitalize(checkbox.value)));
  const element = createElement("fieldset", { ariaLabel: "Enabled effects" }, ...labels);
  element.onchange = () => {
    updateOptions({ without: checkboxes.filter((checkbox) => !checkbox.checked).map((checkbox) => checkbox.value) });
  };
  function showValue(disabledEffects) {
    for (const checkbox of checkboxes) checkbox.checked = !disabledEffects.includes(checkbox.value);
  }
  return { element, showValue };
}

const CONTROL_FACTORIES = {
  slider: createSlider,
  choice: createSelect,
  text: createTextInput,
  effects: createEffectCheckboxes,
};

const controls = sessionInfo.controls.map((spec) => {
  const { element, showValue } = CONTROL_FACTORIES[spec.type](spec);
  getElement(`${spec.section}-controls`).append(element);
  return { name: spec.name, element, showValue };
});

function updateControls() {
  presetSelect.value = store.editState.preset;
  for (const { name, element, showValue } of controls) {
    const value = getOptionValue(name);
    if (value === undefined) continue;
    showValue(value);
    const isInvalid = serverState.errors.some((error) => error.hitId === undefined && error.field === name);
    element.querySelector("input, select").setAttribute("aria-invalid", isInvalid);
  }
}

const getEffectsDisabledByPreset = (presetName) =>
  sessionInfo.disabledEffectsByPreset[presetName || sessionInfo.initialPreset] ?? [];

// Switch presets, and discard the edits of options that a preset sets. Effects that the user disabled stay disabled.
function applyPreset(presetName) {
  const options = { ...store.editState.options };
  for (const spec of sessionInfo.controls) {
    if (spec.isPresetOption) delete options[spec.name];
  }
  const disabledByOldPreset = getEffectsDisabledByPreset(store.editState.preset);
  const disabledByUser = getOptionValue("without").filter((effect) => !disabledByOldPreset.includes(effect));
  if (disabledByUser.length)
    options.without = [...new Set([...disabledByUser, ...getEffectsDisabledByPreset(presetName)])];
  updateEditState({ preset: presetName, options }, `choose ${presetName || "the saved preset"}`);
}

const presetNames = new Set([
  ...Object.keys(sessionInfo.disabledEffectsByPreset),
  sessionInfo.flagEdits?.preset,
  sessionInfo.work.preset,
]);
presetSelect.append(
  createOption(`as opened (${sessionInfo.initialPreset})`, ""),
  ...[...presetNames].filter(Boolean).map((presetName) => createOption(presetName)),
);
presetSelect.onchange = () => applyPreset(presetSelect.value);
editStateChanged.subscribe(updateControls);
serverStateChanged.subscribe(updateControls);
