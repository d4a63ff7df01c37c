// The searchable list of all hits. The browser's own list box gives Shift-click, Ctrl-click and the keys.

import { createOption, getElement } from "./dom.js";
import { formatHitTime, goToHit } from "./hit-commands.js";
import { seekTo } from "./player.js";
import { throttleToAnimationFrame } from "./scheduling.js";
import { serverState, serverStateChanged } from "./server-state.js";
import { getActiveHit, getSortedHits, hitsChanged, isSelected, selectHits, store } from "./store.js";

const hitList = getElement("hit-list");
const searchInput = getElement("search");
let revealedHitId = null;
let invalidIdsKey = "";

function describeHit(hit) {
  const { trauma, label, name, note } = hit.row;
  return [formatHitTime(hit), hit.isSuggested && "suggested", trauma, label, name, note].filter(Boolean).join(" · ");
}

function getListedHits() {
  const query = searchInput.value.trim().toLowerCase();
  return getSortedHits().filter((hit) => !query || describeHit(hit).toLowerCase().includes(query));
}

const getInvalidIds = () => serverState.errors.map((error) => error.hitId);

function updateList() {
  const hits = getListedHits();
  const invalidIds = new Set(getInvalidIds());
  const { scrollTop } = hitList;
  const options = [...hitList.options];
  for (const option of options.slice(hits.length)) option.remove();
  const newOptions = new DocumentFragment();
  hits.forEach((hit, index) => {
    const option = options[index] ?? newOptions.appendChild(createOption(""));
    const suggestedClass = hit.isSuggested ? "suggested" : "";
    const className = invalidIds.has(hit.id) ? "invalid" : suggestedClass;
    if (option.hit !== hit || option.className !== className) {
      Object.assign(option, { hit, textContent: describeHit(hit), value: hit.id, className });
    }
    if (option.selected !== isSelected(hit)) option.selected = isSelected(hit);
  });
  hitList.append(newOptions);
  hitList.scrollTop = scrollTop;
  if (revealedHitId !== store.activeHitId) {
    hitList.options[hits.findIndex((hit) => hit.id === store.activeHitId)]?.scrollIntoView({ block: "nearest" });
    revealedHitId = store.activeHitId;
  }
  getElement("no-match").hidden = hits.length > 0 || !searchInput.value.trim();
  const hasSuggestions = store.editState.hits.some((hit) => hit.isSuggested);
  getElement("accept-all").hidden = !hasSuggestions;
  getElement("dismiss-all").hidden = !hasSuggestions;
}

const scheduleListUpdate = throttleToAnimationFrame(updateList);

hitList.onchange = () => {
  const hitIds = [...hitList.selectedOptions].map((option) => option.hit.id);
  const activeHitId = hitIds.includes(store.activeHitId) ? store.activeHitId : hitIds[0];
  revealedHitId = activeHitId;
  selectHits(hitIds, activeHitId);
  if (hitIds.length === 1) seekTo(getActiveHit().frame);
};
// A click on the row that is already selected causes no change event.
hitList.onclick = ({ target, shiftKey, ctrlKey, metaKey }) => {
  if (target.hit && hitList.selectedOptions.length === 1 && !(shiftKey || ctrlKey || metaKey)) goToHit(target.hit);
};
hitList.addEventListener("keydown", (event) => {
  if (!(event.key.toLowerCase() === "a" && (event.ctrlKey || event.metaKey))) return;
  event.preventDefault();
  event.stopPropagation();
  selectHits(getListedHits().map((hit) => hit.id));
});
searchInput.oninput = scheduleListUpdate;
searchInput.onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  event.stopPropagation();
  const [firstHit] = getListedHits();
  if (!firstHit) return;
  goToHit(firstHit);
  updateList();
  hitList.focus();
};
hitsChanged.subscribe(scheduleListUpdate);
serverStateChanged.subscribe(() => {
  if (invalidIdsKey !== String(getInvalidIds())) scheduleListUpdate();
  invalidIdsKey = String(getInvalidIds());
});
