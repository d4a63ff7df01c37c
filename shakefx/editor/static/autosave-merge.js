// Merge an autosave into the current edit state. Only what its tab had changed is applied, so newer work stays.
// An autosave is { work, saved, savedSettings }: an edit state, and the hits and settings as that tab last saved them.
// One from version 2.0.0 has no `savedSettings`, its `saved` hits have no rows, and its frames are the source's.

import { generateHitId } from "./store.js";
import { clampFrameIndex, sourceIndices } from "./video-info.js";

const isEqual = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const getHitKey = ({ frame, row }) =>
  JSON.stringify([
    frame,
    Object.entries(row)
      .filter(([, text]) => text)
      .sort(),
  ]);

function toGridIndex(autosave, frame) {
  const gridIndex = autosave.savedSettings ? frame : sourceIndices.indexOf(frame);
  return clampFrameIndex(gridIndex < 0 ? frame : gridIndex);
}

function mergeHits(currentHits, autosave) {
  const convertHit = (hit) => ({ ...hit, frame: toGridIndex(autosave, hit.frame) });
  const unmatchedHitsByFrame = Map.groupBy(currentHits, (hit) => hit.frame);
  const editedHitsById = new Map(autosave.work.hits.map((hit) => [hit.id, convertHit(hit)]));
  const mergedHitsById = new Map(currentHits.map((hit) => [hit.id, hit]));
  for (const savedHit of autosave.saved.map(convertHit)) {
    const editedHit = editedHitsById.get(savedHit.id);
    const currentHit = unmatchedHitsByFrame.get(savedHit.frame)?.shift();
    if (editedHit && savedHit.row && getHitKey(editedHit) === getHitKey(savedHit)) {
      editedHitsById.delete(savedHit.id);
    } else if (currentHit && (!savedHit.row || getHitKey(currentHit) === getHitKey(savedHit))) {
      // The hit keeps its ID, so that the next save still edits its row in place.
      if (editedHit) mergedHitsById.set(currentHit.id, { ...editedHit, id: currentHit.id });
      else mergedHitsById.delete(currentHit.id);
      editedHitsById.delete(savedHit.id);
    } else if (currentHit && editedHit?.frame === savedHit.frame) {
      editedHitsById.delete(savedHit.id); // Both changed its row, and the current one is newer.
    }
  }
  const mergedHits = [...mergedHitsById.values()];
  const mergedKeys = new Set(mergedHits.map(getHitKey));
  const newHits = [...editedHitsById.values()].filter((hit) => !mergedKeys.has(getHitKey(hit)));
  return [...mergedHits, ...newHits.map((hit) => ({ ...hit, id: generateHitId() }))];
}

// Where both changed a setting, the current value is newer, unless it is only that of `initialState`.
export function mergeAutosave(currentState, initialState, autosave) {
  const { work, savedSettings = { preset: "", options: {}, sections: null } } = autosave;
  function chooseValue(getValue) {
    const wasChanged = !isEqual(getValue(work) ?? null, getValue(savedSettings) ?? null);
    const isCurrentNewer = !isEqual(getValue(currentState), getValue(initialState));
    return wasChanged && !isCurrentNewer ? getValue(work) : getValue(currentState);
  }
  const optionNames = Object.keys({ ...currentState.options, ...work.options });
  const options = optionNames.map((name) => [name, chooseValue((state) => state.options[name])]);
  return {
    hits: mergeHits(currentState.hits, autosave),
    preset: chooseValue((state) => state.preset),
    options: Object.fromEntries(options.filter(([, value]) => value !== undefined)),
    sections: chooseValue((state) => state.sections) ?? null,
  };
}
