// Play, seek and loop the video. The <video> element is not in the document: the viewport draws each of its frames.

import { postAction, waitForTask } from "./api.js";
import { createElement, getElement } from "./dom.js";
import { formatTime } from "./formatting.js";
import { dismissNotification, showError } from "./notifications.js";
import { createSignal } from "./scheduling.js";
import { meshesChanged, serverState, setMeshFrame } from "./server-state.js";
import { enqueueOperation, getActiveHit } from "./store.js";
import {
  clampFrameIndex,
  findFrameAt,
  frameTimes,
  getFrameMidpointTime,
  lastFrameIndex,
  sessionInfo,
  sourceIndices,
} from "./video-info.js";
import { showFrame } from "./viewport.js";

const LOOP_PRE_ROLL_SECONDS = 0.4;
const LOOP_POST_ROLL_SECONDS = 1.3;
const TIMESTAMP_TOLERANCE_SECONDS = 0.0015; // Matroska rounds timestamps to milliseconds
const MAX_DRAW_HISTORY_LENGTH = 60;
// Firefox sets a captured VideoFrame's timestamp from the playback clock, and not from the frame's PTS.
const CAN_CAPTURE_FRAMES = "VideoFrame" in window && !navigator.userAgent.includes("Firefox");

const video = createElement("video", { preload: "auto" });
const drawHistory = []; // the { timeMs, frameIndex } of the latest draws during playback
let hasPresentedFrame = false;
let seekTargetIndex = null;

export const player = { frameIndex: 0, isLooping: false, isPlaying: false };
export const playheadMoved = createSignal(); // also emitted when looping is toggled

function setCurrentFrame(frameIndex) {
  player.frameIndex = frameIndex;
  setMeshFrame(frameIndex);
  getElement("current-time").textContent =
    `${formatTime(frameTimes[frameIndex])}  ·  frame ${sourceIndices[frameIndex]}`;
  playheadMoved.emit();
}

export function seekTo(frameIndex) {
  setCurrentFrame(clampFrameIndex(frameIndex));
  drawHistory.length = 0;
  if (video.seeking) return;
  seekTargetIndex = player.frameIndex;
  video.currentTime = getFrameMidpointTime(seekTargetIndex);
}

export function pauseAt(frameIndex) {
  video.pause();
  seekTo(frameIndex);
}

// Return the index of the frame that was displayed when `event` occurred. A busy page receives input events late.
export function findFrameAtEvent(event) {
  if (video.paused) return player.frameIndex;
  return drawHistory.findLast(({ timeMs }) => timeMs <= event.timeStamp)?.frameIndex || player.frameIndex;
}

function startPlayback() {
  video.play().catch(() => {});
}

export function togglePlayback() {
  if (!video.paused) {
    pauseAt(player.frameIndex);
    return;
  }
  if (player.frameIndex === lastFrameIndex) seekTo(0);
  startPlayback();
}

export function toggleLoop() {
  player.isLooping = !player.isLooping;
  getElement("loop").setAttribute("aria-pressed", player.isLooping);
  if (player.isLooping && video.paused) togglePlayback();
  playheadMoved.emit();
}

// Return the frames around the selected hit, or all frames if there is none.
export function getLoopRange() {
  const hit = getActiveHit();
  if (!hit) return { firstIndex: 0, lastIndex: lastFrameIndex };
  const startTime = frameTimes[hit.frame];
  const { duration = 0, release = 0 } = serverState.envelopesByHitId[hit.id] ?? {};
  const endTime = startTime + duration + release;
  return {
    firstIndex: findFrameAt(startTime - LOOP_PRE_ROLL_SECONDS),
    lastIndex: findFrameAt(endTime + LOOP_POST_ROLL_SECONDS),
  };
}

// Draw the video's current frame, and return its index. That frame can change before or after the event that reports
// it, so it is identified by the timestamp of a captured VideoFrame where possible, and otherwise by `expectedTime`.
function drawCurrentFrame(expectedTime) {
  const capturedFrame = CAN_CAPTURE_FRAMES ? new VideoFrame(video) : null;
  const time = capturedFrame ? capturedFrame.timestamp / 1e6 : expectedTime;
  const presentedIndex = findFrameAt(time + TIMESTAMP_TOLERANCE_SECONDS);
  // In a timestamp gap, the clock tells which duplicate of the presented frame this is.
  const clockIndex = findFrameAt(video.currentTime);
  const frameIndex = sourceIndices[clockIndex] === sourceIndices[presentedIndex] ? clockIndex : presentedIndex;
  showFrame(capturedFrame ?? video, frameIndex, !video.paused);
  capturedFrame?.close();
  return frameIndex;
}

function redrawIfPaused() {
  if (hasPresentedFrame && video.paused && !video.seeking) drawCurrentFrame(video.currentTime);
}

function handlePresentedFrame(_nowMs, { mediaTime }) {
  video.requestVideoFrameCallback(handlePresentedFrame);
  hasPresentedFrame = true;
  if (video.seeking) return;
  if (video.paused) {
    redrawIfPaused();
    return;
  }
  advancePlayback(mediaTime);
}

// The browser presents no frame during a timestamp gap, so its duplicates are drawn by the clock.
function drawDuplicates() {
  if (video.paused) return;
  const clockIndex = findFrameAt(video.currentTime);
  const isDuplicate = clockIndex > player.frameIndex && sourceIndices[clockIndex] === sourceIndices[player.frameIndex];
  if (isDuplicate && hasPresentedFrame && !video.seeking) advancePlayback(video.currentTime);
  requestAnimationFrame(drawDuplicates);
}

function advancePlayback(mediaTime) {
  const frameIndex = drawCurrentFrame(mediaTime);
  drawHistory.push({ timeMs: performance.now(), frameIndex });
  if (drawHistory.length > MAX_DRAW_HISTORY_LENGTH) drawHistory.shift();
  setCurrentFrame(frameIndex);
  const { firstIndex, lastIndex } = getLoopRange();
  if (player.isLooping && (frameIndex < firstIndex || frameIndex >= lastIndex)) seekTo(firstIndex);
}

function updatePlayButton() {
  player.isPlaying = !video.paused;
  getElement("play").textContent = video.paused ? "Play" : "Pause";
}

// Wait for any proxy, and then load the video. The server ignores `cacheKey`, which only makes the URL a new one.
async function loadVideo(cacheKey) {
  const progressElement = getElement("proxy-progress");
  await waitForTask("proxy", (percentText) => {
    progressElement.hidden = false;
    progressElement.textContent = `Preparing the video… ${percentText}`;
  });
  progressElement.hidden = true;
  video.src = `video?${cacheKey}`;
}

// Enter goes to the typed time, and Esc cancels. Keys that are pressed right after Enter wait for the response.
function handleGoToKey({ key, target: input }) {
  if (key !== "Enter" && key !== "Escape") return;
  const timeText = input.value;
  input.value = "";
  if (key === "Escape" || !timeText.trim()) return;
  dismissNotification("error");
  enqueueOperation(async () => pauseAt(await postAction("find-frame", { timeText }))).catch(showError);
}

video.onseeked = () => {
  // Scrubbing requests frames faster than the browser seeks, so only the latest request is followed.
  if (seekTargetIndex === player.frameIndex) redrawIfPaused();
  else seekTo(player.frameIndex);
};
video.onloadeddata = () => seekTo(player.frameIndex);
video.onplay = () => {
  updatePlayButton();
  if (sourceIndices.at(-1) < lastFrameIndex) drawDuplicates();
};
video.onpause = updatePlayButton;
video.onended = () => {
  if (seekTargetIndex === lastFrameIndex) return; // the end was reached by a seek, and not by playback
  if (player.isLooping) {
    seekTo(getLoopRange().firstIndex);
    startPlayback();
  } else {
    pauseAt(lastFrameIndex);
  }
};
// The first error falls back to a WebM proxy, and a second is reported.
video.onerror = () => {
  hasPresentedFrame = false;
  video.onerror = () => showError(new Error(`This browser cannot play ${sessionInfo.videoName}.`));
  if (video.error.code === MediaError.MEDIA_ERR_NETWORK) return;
  postAction("write-webm-proxy")
    .then(() => loadVideo("fallback"))
    .catch(showError);
};
video.requestVideoFrameCallback(handlePresentedFrame);
new ResizeObserver(redrawIfPaused).observe(getElement("viewport"));
meshesChanged.subscribe(redrawIfPaused);
getElement("play").onclick = togglePlayback;
getElement("loop").onclick = toggleLoop;
getElement("go-to").onkeydown = handleGoToKey;
setCurrentFrame(0);
loadVideo("initial").catch(showError);
