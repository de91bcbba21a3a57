// Which part of the picture the canvas shows: screen = picture × scale + offset, in CSS pixels.

const MARGIN = 28;
const MOST_SCALE = 40;
const LEAST_VISIBLE = 60;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Camera {
  size = [1, 1];
  scale = 1;
  offset = [0, 0];
  isFitted = true;
  key = null; // of the picture, whose view is kept when it is opened again

  constructor(canvas) {
    this.canvas = canvas;
  }

  get #room() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get #fittingScale() {
    const scales = this.#room.map((side, i) => Math.max(side - 2 * MARGIN, 1) / this.size[i]);
    return Math.min(...scales, MOST_SCALE);
  }

  fit(size = this.size) {
    this.size = size;
    this.scale = this.#fittingScale;
    this.offset = this.#room.map((side, i) => (side - size[i] * this.scale) / 2);
    this.isFitted = true;
  }

  /** What is at `anchor`, a point of the screen, stays there. */
  zoom(factor, anchor = this.#room.map((side) => side / 2)) {
    const held = this.toPicture(anchor);
    this.scale = clamp(this.scale * factor, Math.min(this.#fittingScale / 2, 1), MOST_SCALE);
    const drifted = this.toScreen(held);
    this.pan(anchor.map((value, i) => value - drifted[i]));
  }

  pan(shift) {
    this.offset = this.#room.map((side, i) => {
      const least = LEAST_VISIBLE - this.size[i] * this.scale;
      return clamp(this.offset[i] + shift[i], least, side - LEAST_VISIBLE);
    });
    this.isFitted = false;
  }

  /** The box of the picture that is in view. */
  get visible() {
    const corners = [...this.toPicture([0, 0]), ...this.toPicture(this.#room)];
    return corners.map((value, i) => clamp(value, 0, this.size[i % 2]));
  }

  /** The same view, for which this box is the whole picture. It follows the camera's moves. */
  within([x0, y0, x1, y1]) {
    const offset = { get: () => this.toScreen([x0, y0]) };
    return Object.create(this, { size: { value: [x1 - x0, y1 - y0] }, offset });
  }

  toPicture(point) {
    return point.map((value, i) => (value - this.offset[i]) / this.scale);
  }

  toScreen(point) {
    return point.map((value, i) => value * this.scale + this.offset[i]);
  }
}
