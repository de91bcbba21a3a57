// The line under the picture, which says what the tool in hand will do.

import { IS_TOUCH, counted } from "./page.js";

const [CLICK, click] = IS_TOUCH ? ["Tap", "tap"] : ["Click", "click"];
const withMouse = (text) => (IS_TOUCH ? "" : text);

/** Each takes the names of the chosen class, the opposite one and the object's. */
const HINTS = {
  select: () => "Drag a box to move it, or its handles to resize it.",
  box: ({ object }) => `Drag a box round each ${object}. On a suggested one, it is cut again.`,
  brush: ({ own, other }) =>
    `Draw where ${own} is missing. ${withMouse(`The right button draws ${other}.`)}`,
  teach: ({ own, other }) =>
    `Each stroke teaches ${own}, and colours the picture anew. ${withMouse(`The right button teaches ${other}.`)}`,
  click: ({ own, other }) =>
    `${CLICK} on ${own}. ${withMouse(`Right-click or Alt-click on ${other}.`)}`,
  paint: ({ own, other }) =>
    `Paints ${own}, only under the brush. ${withMouse(`The right button paints ${other}.`)}`,
  polygon: ({ own }) => `Fills with ${own}. ${CLICK} each corner, and then the first again.`,
  erase: () => "Rub out strokes, clicks and what you painted.",
  pan: () => `Drag to move. ${withMouse("Hold Space to pan with any tool.")}`,
  add: ({ object }) =>
    `A ${click} or a stroke starts a new ${object}. ${withMouse("A right-click deletes one.")}`,
  outline: ({ object }) => `${CLICK} the corners of a new ${object}, and then the first again.`,
  drop: () => `${CLICK} an object to delete it, or drag over several.`,
  split: () => "Draw a line through an object, where it should be two.",
  join: () => "Drag from one object to another, to make them one.",
};

export const TOOLS = Object.keys(HINTS).filter((tool) => !["brush", "teach"].includes(tool));

export const MISSES = {
  rub: "There is no mark there to rub out.",
  split: "That line divides no object.",
  merge: "That line joins no two objects of one class.",
  delete: "There is no object there.",
};

export function hintFor({ opened, tool, classes, teaches }) {
  const { names, label, opposite, object } = classes;
  const isTeaching = tool === "brush" && teaches;
  const noun = names.length > 2 ? `object of ${names[object]}` : "object";
  const words = { own: names[label], other: names[opposite], object: noun };
  const empty = opened.mask?.emptyBoxes.length;
  const isOffer = opened.marks.isOnSuggestion && !opened.ownEdits.length;
  const needsMore = isTeaching && opened.ownEdits.length && !opened.marks.isAccepted;
  const parts = [
    empty && `Nothing was found in ${counted(empty, "red box", "es")}.`,
    isOffer && withMouse(`${opened.hasParts ? "S" : "Enter"} accepts this mask, and X drops it.`),
    !opened.mask &&
      opened.ownEdits.at(-1)?.tool === "clear" &&
      "To save no object, choose Nothing here.",
    HINTS[isTeaching ? "teach" : tool](words),
    isTeaching && opened.mask?.leastSure && "It is least sure in the white ring.",
    needsMore && !opened.isBusy && !opened.mask?.leastSure && "Now draw another class.",
    opened.layout.tile && "Edits stay within the framed tile.",
    ...opened.given.map((name) => `Its ${name} applies too.`),
  ];
  return parts.filter(Boolean).join(" ");
}
