// DOM helpers. Text is only ever inserted as text nodes, so a hit's label cannot be interpreted as markup.

export const PRIMARY_MOUSE_BUTTON = 0;

export const getElement = (id) => document.getElementById(id);

export function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

export const createOption = (text, value = text) => createElement("option", { textContent: text, value });

export const createButton = (text, onclick) => createElement("button", { textContent: text, onclick });

// Focus `element`, after opening any <details> that hides it.
export function revealElement(element) {
  const details = element.closest("details");
  if (details) details.open = true;
  element.focus();
}

// A click that Enter or Space triggers has a click count of 0.
export const isPointerClick = (event) => event.detail > 0;
