// The sliders for a stack's slices and a time series' frames.

import { $ } from "./page.js";

const AXES = ["frame", "slice"]; // in the order of a part's numbers

export function bindPlanes(onChoose) {
  AXES.forEach((axis, i) => ($(axis).oninput = () => onChoose(i, $(axis).valueAsNumber)));
}

/** The slices or frames that have edits get a tick. */
export function showPlanes(opened) {
  const counts = [opened?.layout.frames, opened?.layout.slices];
  $("planes").hidden = !counts.some((count) => count > 1);
  AXES.forEach((axis, i) => {
    $(`${axis}-row`).hidden = !(counts[i] > 1);
    const place = opened?.part[i];
    $(`${axis}-before`).disabled = !place;
    $(`${axis}-after`).disabled = !(place < counts[i] - 1);
    if (!(counts[i] > 1)) return;
    Object.assign($(axis), { max: counts[i] - 1, value: place });
    $(`${axis}-text`).textContent = `${place + 1} of ${counts[i]}`;
    const parts = opened.editedParts.filter((part) => !i || part[0] === opened.part[0]);
    const ticks = [...new Set(parts.map((part) => part[i]))].map((each) => {
      const tick = document.createElement("i");
      tick.style.left = `${(100 * each) / (counts[i] - 1)}%`;
      return tick;
    });
    $(`${axis}-ticks`).replaceChildren(...ticks);
  });
}
