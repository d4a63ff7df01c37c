// Control when callbacks run.

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Return an emitter of one event, whose listeners are called synchronously and in the order of subscription.
export function createSignal() {
  const listeners = [];
  return {
    subscribe: (listener) => listeners.push(listener),
    emit: (value) => {
      for (const listener of listeners) listener(value);
    },
  };
}

// Return a function that schedules `callback` for the next animation frame, once for any number of calls.
export function throttleToAnimationFrame(callback) {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    requestAnimationFrame(() => {
      isScheduled = false;
      callback();
    });
  };
}

// Return a function that runs `callback` once the calls pause for `delayMs`, or `maxDelayMs` after the first of them.
export function debounce(callback, delayMs, maxDelayMs) {
  let timer = 0;
  let deadlineMs = null;
  function runCallback() {
    deadlineMs = null;
    callback();
  }
  return () => {
    deadlineMs ??= performance.now() + maxDelayMs;
    clearTimeout(timer);
    timer = setTimeout(runCallback, Math.min(delayMs, deadlineMs - performance.now()));
  };
}

// Wrap the async `callback` so that it never runs concurrently. All calls that arrive during a run cause one more run.
// The wrapper's promise resolves when the last run has ended.
export function coalesceCalls(callback) {
  let isPending = false;
  let runPromise = null;
  async function runWhilePending() {
    while (isPending) {
      isPending = false;
      await callback();
    }
    runPromise = null;
  }
  return () => {
    isPending = true;
    runPromise ??= runWhilePending();
    return runPromise;
  };
}
