// Moving the camera with two fingers, a trackpad or a wheel.

import { clamp } from "./camera.js";
import { apart } from "./gestures.js";

const BURST_MS = 200;

export class Navigation {
  isPinching = false; // from the second finger's touch until the last has left
  #fingers = new Map();
  #burst = { time: -Infinity, zooms: false };

  constructor(camera) {
    this.camera = camera;
  }

  press({ pointerId, pointerType }, at) {
    if (pointerType === "touch") this.#fingers.set(pointerId, at);
    this.isPinching ||= this.#fingers.size > 1;
  }

  move({ pointerId }, at) {
    if (!this.#fingers.has(pointerId)) return;
    const before = this.#span();
    this.#fingers.set(pointerId, at);
    const after = this.#span();
    if (!after) return;
    this.camera.zoom(after.length / before.length, before.middle);
    this.camera.pan(after.middle.map((value, i) => value - before.middle[i]));
  }

  release({ pointerId }) {
    this.#fingers.delete(pointerId);
    this.isPinching &&= this.#fingers.size > 0;
  }

  // A browser reports a trackpad as a wheel: a pinch with Ctrl, and a pan in small or sideways
  // steps. A quick pan soon makes large ones too, so its first step decides for the whole burst.
  wheel({ deltaMode, deltaX, deltaY, ctrlKey, timeStamp }, at) {
    const isNotch = deltaMode !== 0 || (deltaX === 0 && Math.abs(deltaY) >= 50);
    const zooms = timeStamp - this.#burst.time < BURST_MS ? this.#burst.zooms : isNotch;
    this.#burst = { time: timeStamp, zooms };
    const step = deltaY * (deltaMode ? 30 : 1) * (zooms ? 0.002 : 0.01);
    if (zooms || ctrlKey) this.camera.zoom(Math.exp(-clamp(step, -0.3, 0.3)), at);
    else this.camera.pan([-deltaX, -deltaY]);
  }

  #span() {
    const [first, second] = this.#fingers.values();
    const middle = second && first.map((value, i) => (value + second[i]) / 2);
    return second && { middle, length: Math.max(apart(first, second), 1) };
  }
}
