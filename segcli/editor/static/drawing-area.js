// The canvas: turns the pointer's gestures into edits, and shows them as they are made.

import { boxesAfter, gripAt, isSame } from "./boxes.js";
import { Camera } from "./camera.js";
import {
  adding,
  apart,
  boxing,
  brushing,
  clicking,
  panning,
  pointAt,
  reshaping,
} from "./gestures.js";
import { Navigation } from "./navigation.js";
import { Painter } from "./painter.js";

const BRUSHES = ["brush", "paint", "erase"];
const LINES = { split: "split", join: "merge", drop: "delete" }; // the edit of each tool
const FOLLOWED = 0.3; // from this zoom on, the tile in the middle of the view is the one drawn on
const CLOSING = 12; // on the screen: a polygon ends this near its first corner

export class DrawingArea {
  opened = null;
  brushWidth = 10; // on the screen, so that zooming in gives a finer brush
  opacity = 0.5;
  showsPhotoOnly = false;
  isSpaceHeld = false;
  #likesTeaching = true;
  #insists = false; // on teaching, although this part has a mask to correct
  #middle = null;
  polygon = null; // the edit so far, while its corners are being placed
  #tool = "box";
  #selected = null;
  #gesture = null;
  #pointer = null;
  #frame = 0;

  /** The lists of `classes` and `channels` say which class is drawn, and how all is shown. */
  constructor(canvas, classes, channels, onChange) {
    Object.assign(this, { canvas, classes, channels, onChange, camera: new Camera(canvas) });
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

  /** Whether a stroke teaches the live classifier, and does not just correct its surroundings. */
  get teaches() {
    const { opened } = this;
    if (!opened || opened.marks.isAccepted || !this.#likesTeaching) return false;
    const starts = (was, { tool }) =>
      tool === "clear" ? true : was && ["teach", "rub"].includes(tool);
    return (
      this.#insists ||
      opened.pending("marks").reduce(starts, opened.marks.teaches ?? !opened.isSuggested)
    );
  }

  set teaches(isOn) {
    this.#likesTeaching = this.#insists = isOn;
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
    this.#insists = false;
  }

  show(opened) {
    if (opened.key !== this.camera.key) this.camera.fit(opened.size);
    this.camera.key = opened.key;
    this.opened = opened;
    this.channels.fill(opened.key, opened.channels);
  }

  /** Goes to another slice, frame or tile, and keeps what is being drawn. */
  setPart(part) {
    if (isSame(part, this.opened.part)) return;
    this.#finish();
    this.closePolygon();
    this.#selected = null;
    this.#insists = false;
    this.opened.setPart(part);
  }

  /** Deletes the selected box, or else the object under the pointer. Tells if there was either. */
  remove() {
    const { selection, opened } = this;
    if (selection) opened.add({ tool: "remove-box", box: selection.box });
    else if (this.#pointer) {
      this.#enter(this.#pointer);
      opened.add({ tool: "delete", points: [pointAt(this.#part, this.#pointer)] });
    }
    return Boolean(selection || this.#pointer);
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
    this.#followView();
    this.opened?.look(this.camera, this.channels.shown);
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

  /** The camera for the part that is drawn on, in whose coordinates the edits are. */
  get #part() {
    return this.camera.within(this.opened.boxOf(this.opened.part));
  }

  #followView() {
    const { opened, camera } = this;
    if (!opened?.layout.tile || camera.scale < FOLLOWED || this.isDrawing) return;
    const [x0, y0, x1, y1] = camera.visible;
    const part = opened.partAt([(x0 + x1) / 2, (y0 + y1) / 2]);
    if (isSame(part, this.#middle)) return;
    this.#middle = part;
    this.setPart(part);
  }

  /** A gesture belongs to the tile in which it begins. */
  #enter(at) {
    if (!this.polygon) this.setPart(this.opened.partAt(this.camera.toPicture(at)));
  }

  #boxes(...more) {
    const { opened } = this;
    if (!opened) return [];
    const isDeleted = ({ box }) => opened.mask?.deletedBoxes.some((each) => isSame(each, box));
    const known = opened.marks.boxes.filter((each) => !isDeleted(each));
    return [...opened.pending("marks"), ...more].reduce(boxesAfter, known);
  }

  /** The box tool grips only the selected box's handles, so that one can be drawn in another. */
  #gripAt(at) {
    const boxes = { select: this.#boxes(), box: [this.selection] }[this.#activeTool] ?? [];
    const grip = this.opened && gripAt(at, boxes.filter(Boolean), this.#part);
    return this.#activeTool === "box" && grip?.sides.length === 4 ? undefined : grip;
  }

  #frames() {
    const { opened } = this;
    const edited = opened.editedParts.filter((part) => isSame(part.slice(0, 2), opened.plane));
    const parts = opened.layout.tile ? [...edited, opened.part] : [];
    return parts.map((part) => ({ box: opened.boxOf(part), isActive: part === opened.part }));
  }

  #scene() {
    const { opened, opacity, polygon } = this;
    const { photo, stored, visited, mask, confidence } = opened;
    const part = this.#part;
    const [tool, { colours, label }] = [this.#activeTool, this.classes];
    const colour = tool === "erase" ? "#ffffff" : colours[label];
    const isBrush = this.#pointer && BRUSHES.includes(tool);
    const brush = isBrush && { colour, at: this.#pointer, width: this.brushWidth };
    if (this.showsPhotoOnly) return { photo, part, brush };
    const drawn = [this.#gesture?.edit].filter(Boolean);
    const unmarked = ["paint", "polygon", ...Object.values(LINES)];
    const exact = opened.pending("mask").filter((edit) => unmarked.includes(edit.tool));
    const isTeaching = tool === "brush" && this.teaches;
    const marks = {
      ...opened.marks,
      boxes: this.#boxes(...drawn),
      selected: drawn[0]?.replaces ? drawn[0].box : this.#selected,
      pending: [...new Set([...exact, ...opened.pending("marks"), ...drawn])],
      polygon: polygon && { ...polygon, next: this.#pointer },
      ring: isTeaching && mask?.leastSure,
    };
    const byObject = colours.length === 2 && mask?.count > 1 && !isTeaching;
    const masks = { stored, visited, mask, confidence, colours, opacity, byObject };
    return { photo, part, brush, marks, frames: this.#frames(), ...masks };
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
      if (tool !== "pan") this.#enter(at);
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
    const [part, { classes }] = [this.#part, this];
    const label = isOpposite ? classes.opposite : classes.label;
    if (tool === "pan") return panning(this.camera, at);
    if (tool === "click") return clicking(part, label);
    if (tool === "polygon") return this.#cornering({ label });
    if (tool === "outline") return this.#cornering({ label: classes.object, new: true });
    if (tool === "box" || tool === "select") return this.#handling(at);
    if (tool === "add" && !isOpposite) return adding(part, at, classes.object);
    if (!BRUSHES.includes(tool)) return brushing(part, { tool: LINES[tool] ?? "delete" }, 0);
    const correction = label ? { tool: "foreground", label } : { tool: "background" };
    const stroke = this.teaches ? { tool: "teach", label } : correction;
    const brushes = { brush: stroke, paint: { tool, label }, erase: { tool: "rub" } };
    return brushing(part, brushes[tool], this.brushWidth);
  }

  /** A drag reshapes the gripped box or draws a new one, and a click selects. */
  #handling(at) {
    const camera = this.#part;
    const grip = this.#gripAt(at);
    this.#selected = grip?.held.box;
    const other =
      this.#tool === "box" ? boxing(camera, at, this.classes.object) : panning(this.camera, at);
    const end = (edit) => {
      const clicked = grip?.sides.length < 4 ? grip : gripAt(at, this.#boxes(), camera);
      this.#selected = edit ? edit.replaces && edit.box : clicked?.held.box;
    };
    return Object.assign(grip ? reshaping(camera, at, grip) : other, { end });
  }

  #cornering(fields) {
    let place;
    const end = () => {
      const corners = this.polygon?.points.map((point) => this.#part.toScreen(point)) ?? [];
      const isRepeat = corners.length && apart(place, corners.at(-1)) < 3; // a double click
      if (corners.length > 2 && (isRepeat || apart(place, corners[0]) < CLOSING))
        this.closePolygon();
      else if (!isRepeat) {
        this.polygon ??= { tool: "polygon", ...fields, points: [] };
        this.polygon.points.push(pointAt(this.#part, place));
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
