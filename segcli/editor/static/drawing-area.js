// The canvas: turns the pointer's gestures into edits, and shows them as they are made.

import { Camera, clamp } from "./camera.js";
import { after, boxEdit, marksOf } from "./marks.js";
import { Painter } from "./painter.js";

const BRUSHES = ["foreground", "background", "erase"];
const OPPOSITE = { foreground: "background", background: "foreground", erase: "erase" };
const LEAST_BOX = 5; // on the screen: anything smaller is a slip of the hand
const LEAST_STEP = 2;

export class DrawingArea {
  opened = null;
  tool = "box";
  brushWidth = 10; // on the screen, so that zooming in gives a finer brush
  showsPhotoOnly = false;
  isSpaceHeld = false;
  #gesture = null; // has `move(point)`, and an `edit` once there is one to add
  #pointer = null;
  #frame = 0;

  constructor(canvas, onChange) {
    this.canvas = canvas;
    this.camera = new Camera(canvas);
    this.painter = new Painter(canvas, this.camera);
    this.onChange = onChange;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => event.isPrimary && this.#release();
    canvas.onpointerleave = () => this.#hover(null);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => {
      if (this.camera.isFitted) this.camera.fit();
      onChange();
    }).observe(canvas);
  }

  show(opened) {
    this.#release();
    this.opened?.close();
    this.opened = opened;
    if (opened) this.camera.fit(opened.size);
  }

  cancel() {
    this.#gesture = null;
    this.redraw();
  }

  redraw() {
    this.canvas.dataset.tool = this.#activeTool;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.painter.paint(this.opened && this.#scene());
    });
  }

  get #activeTool() {
    return this.isSpaceHeld ? "pan" : this.tool;
  }

  #scene() {
    const { photo, mask, confidence } = this.opened;
    const [tool, edit] = [this.#activeTool, this.#gesture?.edit];
    const isBrush = this.#pointer && BRUSHES.includes(tool);
    const brush = isBrush && { tool, at: this.#pointer, width: this.brushWidth };
    if (this.showsPhotoOnly) return { photo, brush };
    const marks = marksOf(this.opened);
    return { photo, mask, confidence, brush, marks: edit ? after(marks, edit) : marks };
  }

  #press(event) {
    if (!this.opened || !event.isPrimary || event.button > 2) return;
    this.canvas.setPointerCapture(event.pointerId);
    const at = this.#place(event);
    const tool = event.button === 1 ? "pan" : this.#activeTool;
    const isOpposite = event.button === 2 || event.altKey;
    if (tool === "pan") this.#gesture = this.#panning(at);
    else if (tool === "box") this.#gesture = this.#boxing(at, event.shiftKey);
    else if (tool === "click") this.#gesture = this.#clicking(isOpposite);
    else this.#gesture = this.#brushing(isOpposite ? OPPOSITE[tool] : tool);
    if (tool !== "pan") this.showsPhotoOnly = false;
    this.#gesture.move(at);
    this.onChange();
  }

  #move(event) {
    if (!event.isPrimary) return;
    const passed = event.getCoalescedEvents?.() ?? [];
    for (const each of passed.length ? passed : [event]) this.#gesture?.move(this.#place(each));
    this.#hover(this.#place(event));
  }

  #release() {
    const edit = this.#gesture?.edit;
    this.cancel();
    if (edit) this.opened.add(edit);
  }

  #hover(at) {
    this.#pointer = at;
    this.redraw();
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    const speed = event.ctrlKey ? 0.01 : 0.002; // a pinch comes as Ctrl and small steps
    this.camera.zoom(Math.exp(-clamp(pixels * speed, -0.3, 0.3)), this.#place(event));
    this.onChange();
  }

  #panning(last) {
    const move = (at) => {
      this.camera.pan([at[0] - last[0], at[1] - last[1]]);
      last = at;
    };
    return { move };
  }

  #boxing(from, isExtra) {
    const corner = (at) =>
      this.camera.toPicture(at).map((value, i) => clamp(Math.round(value), 0, this.opened.size[i]));
    const [first, { boxes }] = [corner(from), marksOf(this.opened)];
    const move = (at) => {
      const second = corner(at);
      const [low, high] = [Math.min, Math.max].map((pick) =>
        first.map((v, i) => pick(v, second[i])),
      );
      const isBox = low.every((value, i) => (high[i] - value) * this.camera.scale >= LEAST_BOX);
      this.#gesture.edit = isBox ? boxEdit([...low, ...high], boxes, isExtra) : null;
    };
    return { move };
  }

  #clicking(isBackground) {
    const tool = isBackground ? "background-click" : "foreground-click";
    const move = (at) => {
      const point = this.camera.toPicture(at).map((value) => Math.floor(value) + 0.5);
      this.#gesture.edit = this.#touches(point, 0) ? { tool, points: [point] } : null;
    };
    return { move };
  }

  #brushing(tool) {
    const longest = Math.max(...this.opened.size);
    const radius = tenths(clamp(this.brushWidth / 2 / this.camera.scale, 0.5, longest));
    const stroke = { tool, points: [], radius };
    let last = [Infinity, Infinity];
    const move = (at) => {
      if (Math.hypot(at[0] - last[0], at[1] - last[1]) < LEAST_STEP) return;
      last = at;
      const point = this.camera.toPicture(at).map((v) => tenths(clamp(v, -longest, 2 * longest)));
      stroke.points.push(point);
      if (this.#touches(point, radius) || stroke.points.length > 1) this.#gesture.edit = stroke;
    };
    return { move };
  }

  #touches(point, radius) {
    return point.every((value, i) => value > -radius && value < this.opened.size[i] + radius);
  }

  #place({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}

const tenths = (value) => Math.round(value * 10) / 10;
