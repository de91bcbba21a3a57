// The keyboard presses the page's buttons: each names its keys in `data-key`.

import { $ } from "./page.js";

const WITH_CONTROL = { z: "z", Z: "y", y: "y", s: "s" };
const REPEATABLE = [
  "z",
  "y",
  "[",
  "]",
  "+",
  "=",
  "-",
  ",",
  ".",
  "ArrowLeft",
  "ArrowRight",
  "ArrowUp",
  "ArrowDown",
];
const FIELDS = "select, input[type=text], input[type=search]";

export function bindKeys({ onSpace, onEscape, onDelete }) {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.activeElement.blur();
    else if (belongsToFocus(event)) return;
    const key = shortcut(event);
    if ($("naming").open) return;
    if (["Delete", "Backspace"].includes(key) && !event.repeat) return onDelete();
    const buttons = [...document.querySelectorAll("[data-key]")];
    const button = buttons.find(({ dataset }) => dataset.key.split(" ").includes(key));
    if (key === "Escape") onEscape();
    if (key === " ") onSpace(true);
    if (key === " " || button) event.preventDefault();
    if (button?.matches(FIELDS)) button.focus();
    else if (!event.repeat || REPEATABLE.includes(key)) button?.click();
  });
  addEventListener("keyup", (event) => event.key === " " && onSpace(false));
  addEventListener("blur", () => onSpace(false));
  // Only Tab gives a button the focus, or Enter would press the last one clicked again.
  addEventListener("click", (event) => {
    if (event.detail && !document.activeElement.matches(FIELDS)) document.activeElement.blur();
  });
}

function shortcut(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.getModifierState("AltGraph") || (event.altKey && "[]".includes(key))) return key;
  if (event.ctrlKey || event.metaKey) return WITH_CONTROL[event.shiftKey ? key.toUpperCase() : key];
  return event.altKey ? undefined : key;
}

function belongsToFocus({ target, key }) {
  if (target.matches(FIELDS)) return true;
  if (target.matches("input")) return key.startsWith("Arrow");
  return target.matches("button") && (key === "Enter" || key === " ");
}
