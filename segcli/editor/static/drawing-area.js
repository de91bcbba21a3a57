// The canvas: turns the pointer's gestures into edits, and shows them as they are made.

import { boxesAfter, gripAt, isSame } from "./boxes.js";
import { Camera } from "./camera.js";
import { apart, boxing, brushing, clicking, panning, pointAt, reshaping } from "./gestures.js";
import { Navigation } from "./navigation.js";
import { Painter } from "./painter.js";

const BRUSHES = ["brush", "paint", "erase"];
const CLOSING = 12; // on the screen: a polygon ends this near its first corner

export class DrawingArea {
  opened = null;
  brushWidth = 10; // on the screen, so that zooming in gives a finer brush
  opacity = 0.5;
  showsPhotoOnly = false;
  isSpaceHeld = false;
  polygon = null; // the edit so far, while its corners are being placed
  #tool = "box";
  #selected = null;
  #gesture = null;
  #pointer = null;
  #frame = 0;

  /** `classes` is the list that says which class is drawn, and in what colours. */
  constructor(canvas, classes, onChange) {
    Object.assign(this, { canvas, classes, onChange, camera: new Camera(canvas) });
    this.painter = new Painter(canvas, this.camera);
    this.navigation = new Navigation(this.camera);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#release(event);
    canvas.onpointerleave = () => this.#hover(null);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    new ResizeObserver(() => {
      if (this.camera.isFitted) this.camera.fit();
      onChange();
    }).observe(canvas);
  }

  get tool() {
    return this.#tool;
  }

  set tool(tool) {
    if (tool === this.#tool) return;
    this.closePolygon();
    this.#selected = null;
    this.#tool = tool;
  }

  get isDrawing() {
    return Boolean(this.#gesture || this.polygon);
  }

  /** The selected box, with its label. */
  get selection() {
    return this.#boxes().find(({ box }) => isSame(box, this.#selected));
  }

  /** Keeps what is being drawn, and lets go of the picture. */
  close() {
    this.#finish();
    this.closePolygon();
    this.opened?.close();
    this.opened = this.#selected = null;
  }

  show(opened) {
    if (opened.key !== this.camera.key) this.camera.fit(opened.size);
    this.camera.key = opened.key;
    this.opened = opened;
  }

  cancel() {
    this.#gesture = this.polygon = this.#selected = null;
  }

  closePolygon() {
    const { polygon } = this;
    this.polygon = null;
    if (polygon?.points.length > 2) this.opened.add(polygon);
  }

  dropCorner() {
    this.polygon.points.pop();
    if (!this.polygon.points.length) this.polygon = null;
  }

  redraw() {
    const grip = this.#pointer && this.#gripAt(this.#pointer);
    const usual = { pan: "grab", select: "default" }[this.#activeTool] ?? "crosshair";
    this.canvas.style.cursor = grip?.cursor ?? usual;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.painter.paint(this.opened && this.#scene());
    });
  }

  get #activeTool() {
    return this.isSpaceHeld ? "pan" : this.#tool;
  }

  #boxes(...more) {
    const { opened } = this;
    return opened
      ? [...opened.pending("marks"), ...more].reduce(boxesAfter, opened.marks.boxes)
      : [];
  }

  /** With the box tool only the selected box can be gripped, so that one can be drawn in another. */
  #gripAt(at) {
    const boxes = { select: this.#boxes(), box: [this.selection] }[this.#activeTool] ?? [];
    return gripAt(at, boxes.filter(Boolean), this.camera);
  }

  #scene() {
    const { opened, opacity, polygon } = this;
    const { photo, mask, confidence } = opened;
    const [tool, { colours, label }] = [this.#activeTool, this.classes];
    const colour = tool === "erase" ? "#ffffff" : colours[label];
    const isBrush = this.#pointer && BRUSHES.includes(tool);
    const brush = isBrush && { colour, at: this.#pointer, width: this.brushWidth };
    if (this.showsPhotoOnly) return { photo, brush };
    const drawn = [this.#gesture?.edit].filter(Boolean);
    const exact = opened.pending("mask").filter((edit) => ["paint", "polygon"].includes(edit.tool));
    const marks = {
      ...opened.marks,
      boxes: this.#boxes(...drawn),
      selected: drawn[0]?.replaces ? drawn[0].box : this.#selected,
      pending: [...new Set([...exact, ...opened.pending("marks"), ...drawn])],
      polygon: polygon && { ...polygon, next: this.#pointer },
    };
    return { photo, mask, confidence, colours, opacity, brush, marks };
  }

  #press(event) {
    if (!this.opened || event.button > 2) return;
    const at = this.#place(event);
    this.canvas.setPointerCapture(event.pointerId);
    if (this.#gesture?.pointerType === "pen") return; // the hand that holds it
    this.navigation.press(event, at);
    this.#gesture = null; // a second finger shows that the first was not drawing
    if (!this.navigation.isPinching) {
      const tool = event.button === 1 ? "pan" : this.#activeTool;
      const gesture = this.#begin(tool, at, event.button === 2 || event.altKey);
      this.#gesture = Object.assign(gesture, {
        id: event.pointerId,
        pointerType: event.pointerType,
      });
      this.#gesture.move(at);
      if (tool !== "pan") this.showsPhotoOnly = false;
    }
    this.onChange();
  }

  #begin(tool, at, isOpposite) {
    const { camera, classes } = this;
    const label = isOpposite ? classes.opposite : classes.label;
    if (tool === "pan") return panning(camera, at);
    if (tool === "click") return clicking(camera, label);
    if (tool === "polygon") return this.#cornering(label);
    if (tool === "box" || tool === "select") return this.#handling(at);
    const stroke = label ? { tool: "foreground", label } : { tool: "background" };
    const brushes = { brush: stroke, paint: { tool, label }, erase: { tool } };
    return brushing(camera, brushes[tool], this.brushWidth);
  }

  /** A drag reshapes the gripped box or draws a new one, and a click selects. */
  #handling(at) {
    const { camera } = this;
    const grip = this.#gripAt(at);
    this.#selected = grip?.held.box;
    const other =
      this.#tool === "box" ? boxing(camera, at, this.classes.object) : panning(camera, at);
    const end = (edit) => {
      const clicked = grip?.sides.length < 4 ? grip : gripAt(at, this.#boxes(), camera);
      this.#selected = edit ? edit.replaces && edit.box : clicked?.held.box;
    };
    return Object.assign(grip ? reshaping(camera, at, grip) : other, { end });
  }

  #cornering(label) {
    let place;
    const end = () => {
      const corners = this.polygon?.points.map((point) => this.camera.toScreen(point)) ?? [];
      const isRepeat = corners.length && apart(place, corners.at(-1)) < 3; // a double click
      if (corners.length > 2 && (isRepeat || apart(place, corners[0]) < CLOSING))
        this.closePolygon();
      else if (!isRepeat) {
        this.polygon ??= { tool: "polygon", label, points: [] };
        this.polygon.points.push(pointAt(this.camera, place));
      }
    };
    return { move: (at) => (place = at), end };
  }

  #move(event) {
    this.navigation.move(event, this.#place(event));
    if (this.navigation.isPinching) return this.onChange();
    if (this.#gesture?.id === event.pointerId) {
      const passed = event.getCoalescedEvents?.() ?? [];
      for (const each of passed.length ? passed : [event]) this.#gesture.move(this.#place(each));
    }
    this.#hover(this.#place(event));
  }

  #release(event) {
    this.navigation.release(event);
    if (this.#gesture?.id === event.pointerId) this.#finish();
    this.onChange();
  }

  #finish() {
    const gesture = this.#gesture;
    this.#gesture = null;
    gesture?.end?.(gesture.edit);
    if (gesture?.edit) this.opened.add(gesture.edit);
  }

  #hover(at) {
    this.#pointer = at;
    this.redraw();
  }

  #wheel(event) {
    event.preventDefault();
    this.navigation.wheel(event, this.#place(event));
    this.onChange();
  }

  #place({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}
