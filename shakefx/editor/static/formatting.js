// Format text for display.

export const capitalize = (text) => text[0].toUpperCase() + text.slice(1);

// Return a time such as 1:02.500.
export function formatTime(seconds, decimalCount = 3) {
  const roundedSeconds = Number(seconds.toFixed(decimalCount));
  const minutes = Math.floor(roundedSeconds / 60);
  const secondsWidth = decimalCount ? "00.".length + decimalCount : "00".length;
  return `${minutes}:${(roundedSeconds % 60).toFixed(decimalCount).padStart(secondsWidth, "0")}`;
}

export const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
