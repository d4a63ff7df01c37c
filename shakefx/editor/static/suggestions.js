// The commands for suggestions: hits that the detector found, and that the user has not accepted yet.

import { formatCount } from "./formatting.js";
import { formatHitTime, goToHit } from "./hit-commands.js";
import { showToast } from "./notifications.js";
import { acceptHit, generateHitId, getSelectedHits, getSortedHits, store, updateEditState } from "./store.js";
import { frameTimes, sessionInfo } from "./video-info.js";

// The URL is the same for every run with this video, so dismissals outlast a restart.
const STORAGE_KEY = `dismissed-frames:${location.pathname}`;

const loadDismissedFrames = () => JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
const getSuggestions = () => store.editState.hits.filter((hit) => hit.isSuggested);

// Return whether `hit` is so near to one of `frameIndices` that both would be the same impact.
function isNearAny(hit, frameIndices) {
  const isNear = (frameIndex) => Math.abs(frameTimes[frameIndex] - frameTimes[hit.frame]) < sessionInfo.minGapSeconds;
  return frameIndices.some((frameIndex) => frameIndex === hit.frame || isNear(frameIndex));
}

// Add a suggestion for each of `detectedHits` that is new, and return how many were added.
export function addSuggestions(detectedHits) {
  const knownFrames = [...store.editState.hits.map((hit) => hit.frame), ...loadDismissedFrames()];
  const suggestions = detectedHits
    .filter((hit) => !isNearAny(hit, knownFrames))
    .map((hit) => ({ ...hit, id: generateHitId(), isSuggested: true }));
  if (suggestions.length) {
    updateEditState({ hits: [...store.editState.hits, ...suggestions] }, "suggest hits");
    goToHit(suggestions[0]);
  }
  return suggestions.length;
}

// Convert `suggestions` to hits. One that is near a hit is removed instead.
export function acceptSuggestions(suggestions) {
  if (!suggestions.length) return;
  const accepted = new Set(suggestions);
  const occupiedFrames = store.editState.hits.filter((hit) => !hit.isSuggested).map((hit) => hit.frame);
  const hits = store.editState.hits
    .filter((hit) => !(accepted.has(hit) && isNearAny(hit, occupiedFrames)))
    .map((hit) => (accepted.has(hit) ? acceptHit(hit) : hit));
  updateEditState({ hits }, `accept ${formatCount(suggestions.length, "suggestion")}`);
}

function dismissSuggestions(suggestions) {
  const dismissed = new Set(suggestions);
  localStorage.setItem(STORAGE_KEY, JSON.stringify([...loadDismissedFrames(), ...suggestions.map((hit) => hit.frame)]));
  const hits = store.editState.hits.filter((hit) => !dismissed.has(hit));
  updateEditState({ hits }, `dismiss ${formatCount(suggestions.length, "suggestion")}`);
}

function goToSuggestionFrom(frameIndex) {
  const suggestion = getSortedHits().find((hit) => hit.isSuggested && hit.frame >= frameIndex);
  if (suggestion) goToHit(suggestion);
}

export function acceptSelectedSuggestions() {
  const suggestions = getSelectedHits().filter((hit) => hit.isSuggested);
  acceptSuggestions(suggestions);
  if (suggestions.length) goToSuggestionFrom(suggestions.at(-1).frame);
}

export function dismissSelectedSuggestions() {
  const suggestions = getSelectedHits();
  dismissSuggestions(suggestions);
  goToSuggestionFrom(suggestions.at(-1).frame);
  showToast(`Dismissed ${formatCount(suggestions.length, "suggestion")} from ${formatHitTime(suggestions[0])}.`);
}

export const acceptAllSuggestions = () => acceptSuggestions(getSuggestions());
export const dismissAllSuggestions = () => dismissSuggestions(getSuggestions());
