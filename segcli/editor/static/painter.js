// Drawing the photo, the mask and the marks. Lines keep their width on the screen at any zoom.

import { handlesOf, isSame } from "./boxes.js";
import { paintMap, palette } from "./class-map.js";

const [OUTLINE, CONTACT, SHADE, UNLABELLED] = ["#fff3a3", "#ff5ec4", "#0a0c16", "#808080"];
const VOID = 255;

export class Painter {
  #layers = { backdrop: layer(), strokes: layer(), scratch: layer() };
  #inputs = new Map(); // what each layer was last painted from

  constructor(canvas, camera) {
    this.screen = canvas.getContext("2d");
    this.camera = camera;
  }

  /** `scene` has a `photo`, and may have a `brush`, or `marks` and all that goes with them. */
  paint(scene) {
    const screen = this.#blank(this.screen);
    if (!scene) return;
    const { marks, colours, brush } = scene;
    screen.drawImage(this.#backdrop(scene), 0, 0);
    if (marks) this.#strokes(marks, colours);
    screen.scale(devicePixelRatio, devicePixelRatio);
    if (marks) this.#shapes(marks, colours);
    if (brush) this.#circle(brush.at, brush.width / 2, brush.colour);
  }

  #backdrop({ photo, mask, confidence, colours, opacity }) {
    return this.#kept("backdrop", [photo, mask, confidence, colours, opacity], (backdrop) => {
      this.#image(backdrop, photo);
      if (!mask) return;
      const tint = this.#blank(this.#layers.scratch);
      paintMap(tint, mask, this.camera, ...maskPalettes(colours, opacity, confidence));
      backdrop.drawImage(tint.canvas, 0, 0);
      if (mask.contacts) {
        paintMap(tint, mask.contacts, this.camera, palette([[1, CONTACT, 1]]));
        backdrop.drawImage(tint.canvas, 0, 0);
      }
      if (confidence) this.#image(backdrop, confidence);
    });
  }

  #strokes({ strokes, pending }, colours) {
    const stored = this.#kept("strokes", [strokes, colours], (context) => {
      const inks = palette(colours.map((colour, number) => [number, colour, 1]));
      if (strokes) paintMap(context, strokes, this.camera, inks);
    });
    const ink = this.#blank(this.#layers.scratch);
    ink.drawImage(stored, 0, 0);
    this.#inPicture(ink, () => {
      for (const edit of pending.filter(({ points }) => points)) sketch(ink, edit, colours);
    });
    this.screen.globalAlpha = 0.85;
    this.screen.drawImage(ink.canvas, 0, 0);
    this.screen.globalAlpha = 1;
  }

  #shapes({ boxes, selected, clicks, pending, polygon }, colours) {
    const toScreen = (point) => this.camera.toScreen(point);
    for (const { box, label } of boxes) {
      const corners = [0, 1, 3, 2, 0].map((corner) => toScreen(handlesOf(box)[corner].at));
      this.#path(corners, colours.length > 2 ? colours[label] : "#fff");
      if (!isSame(box, selected)) continue;
      for (const { at } of handlesOf(box)) this.#circle(toScreen(at), 4, "#fff", "#fff");
    }
    const clicked = pending.filter(({ tool }) => tool.endsWith("-click"));
    const awaited = clicked.map((edit) => ({ at: edit.points[0], label: labelOf(edit) }));
    for (const { at, label } of [...clicks, ...awaited]) {
      this.#circle(toScreen(at), 6, "#fff", colours[label]);
    }
    if (!polygon) return;
    const [corners, colour] = [polygon.points.map(toScreen), colours[polygon.label]];
    this.#path([...corners, polygon.next ?? corners.at(-1)], colour);
    corners.forEach((at, i) => this.#circle(at, i ? 3 : 6, "#fff", colour));
  }

  #path(places, colour) {
    this.screen.beginPath();
    places.forEach((at) => this.screen.lineTo(...at));
    this.#edge(colour);
  }

  #circle(at, radius, colour, fill) {
    this.screen.beginPath();
    this.screen.arc(...at, radius, 0, 2 * Math.PI);
    if (fill) Object.assign(this.screen, { fillStyle: fill }).fill();
    this.#edge(colour);
  }

  /** Strokes the current path with a dark rim, to show on any photo. */
  #edge(colour) {
    Object.assign(this.screen, { strokeStyle: "#0007", lineWidth: 3.5 }).stroke();
    Object.assign(this.screen, { strokeStyle: colour, lineWidth: 1.5 }).stroke();
  }

  /** A costly layer, painted again only when its inputs or the view have changed. */
  #kept(name, own, paint) {
    const { width, height } = this.screen.canvas;
    const inputs = [...own, width, height, this.camera.scale, ...this.camera.offset];
    if (inputs.some((input, i) => input !== this.#inputs.get(name)?.[i])) {
      paint(this.#blank(this.#layers[name]));
    }
    this.#inputs.set(name, inputs);
    return this.#layers[name].canvas;
  }

  #image(context, image) {
    this.#inPicture(context, () => {
      context.imageSmoothingEnabled = (this.camera.scale * this.camera.size[0]) / image.width < 4;
      context.imageSmoothingQuality = "medium";
      context.drawImage(image, 0, 0, ...this.camera.size);
    });
  }

  /** Calls `draw` with the context in the picture's coordinates, and clipped to it. */
  #inPicture(context, draw) {
    const { scale, offset, size } = this.camera;
    context.save();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(scale, 0, 0, scale, ...offset);
    context.beginPath();
    context.rect(0, 0, ...size);
    context.clip();
    draw();
    context.restore();
  }

  #blank(context) {
    const { clientWidth, clientHeight } = this.screen.canvas;
    // Setting the size also clears the canvas and resets its state.
    context.canvas.width = Math.max(Math.round(clientWidth * devicePixelRatio), 1);
    context.canvas.height = Math.max(Math.round(clientHeight * devicePixelRatio), 1);
    return context;
  }
}

/** Fills and edges. One object shows as it is, on a shaded background; classes are each tinted. */
function maskPalettes(colours, opacity, isUnderConfidence) {
  const shade = [0, SHADE, opacity];
  const each = (ink) => colours.map((colour, number) => [number, ...ink(colour)]).slice(1);
  const usual = (entries) => palette([...entries, [VOID, UNLABELLED, opacity]]);
  if (isUnderConfidence) return [usual([shade, ...each(() => [SHADE, opacity / 2])])];
  if (colours.length === 2) return [usual([shade]), usual([shade, [1, OUTLINE, 1]])];
  // A tint hides more of the photo than a shade does, so it sets in more slowly.
  return [opacity ** 2, 1].map((alpha) => usual(each((colour) => [colour, alpha])));
}

/** An edit that the server has not answered yet. */
function sketch(ink, edit, colours) {
  const { tool, points, radius = 0.5 } = edit;
  ink.globalCompositeOperation = tool === "erase" ? "destination-out" : "source-over";
  ink.strokeStyle = ink.fillStyle = colours[labelOf(edit)];
  Object.assign(ink, { lineCap: "round", lineJoin: "round", lineWidth: 2 * radius });
  ink.beginPath();
  ink.moveTo(points[0][0] + 0.01, points[0][1]); // a path of no length draws no dot
  points.forEach((point) => ink.lineTo(...point));
  if (tool === "polygon") ink.fill("evenodd");
  else ink.stroke();
}

const labelOf = ({ tool, label = 1 }) => (tool.startsWith("background") ? 0 : label);

function layer() {
  return document.createElement("canvas").getContext("2d");
}
