// From press to release. A gesture has `move(at)`, and an `edit` once it has made one.
// Places called `at` are on the screen, and points are in the picture.

import { isSame } from "./boxes.js";
import { clamp } from "./camera.js";

const LEAST_BOX = 5; // on the screen: anything smaller is a slip of the hand
const LEAST_STEP = 2;
const DAB = 5; // on the screen: the radius of a click that finds nothing round it

export const apart = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

export function panning(camera, last) {
  return {
    move(at) {
      camera.pan([at[0] - last[0], at[1] - last[1]]);
      last = at;
    },
  };
}

export function boxing(camera, from, label) {
  const first = camera.toPicture(from);
  return {
    move(at) {
      const box = tidied([...first, ...camera.toPicture(at)], camera, LEAST_BOX / camera.scale);
      this.edit = box && { tool: "extra-box", box, label, new: true };
    },
  };
}

/** Dragging a box's `sides`. A box that moves whole keeps its size at the picture's frame. */
export function reshaping(camera, from, { held, sides }) {
  const room = (i) => [-held.box[i], camera.size[i] - held.box[i + 2]];
  return {
    move(at) {
      if (!this.edit && apart(at, from) < LEAST_BOX) return;
      const shift = at.map((value, i) => Math.round((value - from[i]) / camera.scale));
      if (sides.length === 4) shift.forEach((value, i) => (shift[i] = clamp(value, ...room(i))));
      const moved = held.box.map((side, i) => side + (sides.includes(i) ? shift[i % 2] : 0));
      const box = tidied(moved, camera, 1);
      const edit = { tool: "extra-box", box, replaces: held.box, label: held.label, new: true };
      this.edit = box && !isSame(box, held.box) ? edit : null;
    },
  };
}

export function clicking(camera, label) {
  const radius = tenths(clamp(DAB / camera.scale, 2, Math.max(...camera.size, 2)));
  return {
    move(at) {
      const point = camera.toPicture(at).map((value) => Math.floor(value) + 0.5);
      const click = label ? { tool: "foreground-click", label } : { tool: "background-click" };
      this.edit = touches(camera, point, 0) ? { ...click, points: [point], radius } : null;
    },
  };
}

/** A click starts a new object, and so does the stroke that it becomes if the pointer goes on. */
export function adding(camera, from, label) {
  const [click, stroke] = [
    clicking(camera, label),
    brushing(camera, { tool: "foreground", label }, 3),
  ];
  let isStroke = false;
  click.move(from);
  return {
    move(at) {
      stroke.move(at);
      isStroke ||= apart(at, from) > LEAST_BOX;
      const { edit } = isStroke ? stroke : click;
      this.edit = edit && { ...edit, new: true };
    },
  };
}

/** `brush` has the edit's tool and label, and `width` is on the screen. */
export function brushing(camera, brush, width) {
  const radius = tenths(clamp(width / 2 / camera.scale, 0.5, Math.max(...camera.size)));
  const stroke = { ...brush, points: [], radius };
  let last = [Infinity, Infinity];
  return {
    move(at) {
      if (apart(at, last) < LEAST_STEP) return;
      stroke.points.push(pointAt(camera, (last = at)));
      if (touches(camera, stroke.points.at(-1), radius)) this.edit = stroke;
    },
  };
}

/** It may lie off the picture, but not further than the server accepts. */
export function pointAt(camera, at) {
  const longest = Math.max(...camera.size);
  return camera.toPicture(at).map((value) => tenths(clamp(value, -longest, 2 * longest)));
}

/** In whole pixels, inside the picture and the right way round; or null if it is too thin. */
function tidied(corners, { size }, least) {
  const [x0, y0, x1, y1] = corners.map((value, i) => clamp(Math.round(value), 0, size[i % 2]));
  const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  return Math.min(box[2] - box[0], box[3] - box[1]) >= least ? box : null;
}

function touches({ size }, point, radius) {
  return point.every((value, i) => value > -radius && value < size[i] + radius);
}

const tenths = (value) => Math.round(value * 10) / 10;
