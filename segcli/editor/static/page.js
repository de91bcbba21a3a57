// Finding the page's elements, and telling the user things. Text is always set as text.

const TOAST_MS = 6000;
let toastTimer = 0;

export const IS_TOUCH = matchMedia("(pointer: coarse)").matches;
export const $ = (id) => document.getElementById(id);
export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);
export const counted = (count, noun, plural = "s") =>
  `${count} ${noun}${count === 1 ? "" : plural}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** By id. Unchanged text is left alone, so that a selection in it stays. */
export function setTexts(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if ($(id).textContent !== (text ?? "")) $(id).textContent = text;
  }
}

export function toast(message, isError = false) {
  const className = isError ? "error" : "";
  Object.assign($("toast"), { textContent: message, className, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(hideToast, TOAST_MS * (isError ? 2 : 1));
}

export const hideToast = () => ($("toast").hidden = true);
export const complain = (error) => toast(error.message, true);
