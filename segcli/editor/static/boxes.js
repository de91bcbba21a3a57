// Boxes under the pointer: which one it grips, and where.

import { IS_TOUCH } from "./page.js";

const GRIP = IS_TOUCH ? 18 : 9; // on the screen

export const isSame = (first, second) => `${first}` === `${second}`;

/** The boxes after an edit that the server has not answered yet. */
export function boxesAfter(boxes, { tool, box, replaces, label = 1 }) {
  if (tool === "clear" || tool === "empty") return [];
  const others = boxes.filter((each) => !isSame(each.box, replaces ?? box));
  return tool === "extra-box" ? [...others, { box, label }] : others;
}

/** Corners, then the middles of sides. `sides` are the indices in the box that each one moves. */
export function handlesOf([x0, y0, x1, y1]) {
  const [x, y] = [(x0 + x1) / 2, (y0 + y1) / 2];
  return [
    { at: [x0, y0], sides: [0, 1], cursor: "nwse-resize" },
    { at: [x1, y0], sides: [2, 1], cursor: "nesw-resize" },
    { at: [x0, y1], sides: [0, 3], cursor: "nesw-resize" },
    { at: [x1, y1], sides: [2, 3], cursor: "nwse-resize" },
    { at: [x0, y], sides: [0], cursor: "ew-resize" },
    { at: [x1, y], sides: [2], cursor: "ew-resize" },
    { at: [x, y0], sides: [1], cursor: "ns-resize" },
    { at: [x, y1], sides: [3], cursor: "ns-resize" },
  ];
}

/**
 * A handle comes before an inside, and a small box before one round it. `at` is on the screen.
 * However small a box is, its middle half moves it.
 */
export function gripAt(at, boxes, camera) {
  const [[x, y], reach] = [camera.toPicture(at), GRIP / camera.scale];
  const area = ({ box: [x0, y0, x1, y1] }) => (x1 - x0) * (y1 - y0);
  const bySize = boxes.toSorted((first, second) => area(first) - area(second));
  const isInMiddle = ({ box: [x0, y0, x1, y1] }) =>
    Math.max(Math.abs(2 * x - x0 - x1) / (x1 - x0), Math.abs(2 * y - y0 - y1) / (y1 - y0)) < 0.5;
  const handles = bySize
    .filter((held) => !isInMiddle(held))
    .flatMap((held) => handlesOf(held.box).map((each) => ({ ...each, held })));
  const handle = handles.find((each) => Math.hypot(each.at[0] - x, each.at[1] - y) <= reach);
  const held = bySize.find(({ box: [x0, y0, x1, y1] }) => {
    return Math.max(x0 - x, x - x1, y0 - y, y - y1) <= reach / 2;
  });
  return handle ?? (held && { held, sides: [0, 1, 2, 3], cursor: "move" });
}
