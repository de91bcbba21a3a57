// Drawing the photo, the mask and the marks. Lines keep their width on the screen at any zoom.

import { handlesOf, isSame } from "./boxes.js";
import { paintMaps, palette } from "./class-map.js";

const [UNLABELLED, EMPTY, EDITED, RING] = ["#808080", "#ff4d4d", "#f2c14e", "#ffffff"];
const TINTS =
  "#2fd39a #ffd84d #5ab8ff #ff7ac8 #a6ef4e #ff9d4d #b48cff #4de3ec #ff6b6b #f4f4a8 #7f9cff".split(
    " ",
  );
const VOID = 255;

export class Painter {
  #layers = { backdrop: layer(), strokes: layer(), scratch: layer() };
  #inputs = new Map(); // what each layer was last painted from

  constructor(canvas, camera) {
    this.screen = canvas.getContext("2d");
    this.camera = camera;
  }

  /**
   * `scene` has a `photo` of tiles, and may have a `brush`, or `marks` and all that goes with them.
   * Those are placed by `part`, the camera of the slice or tile that is drawn on.
   */
  paint(scene) {
    const screen = this.#blank(this.screen);
    if (!scene) return;
    const { marks, brush } = scene;
    screen.drawImage(this.#backdrop(scene), 0, 0);
    if (marks) this.#strokes(scene);
    screen.scale(devicePixelRatio, devicePixelRatio);
    if (marks) this.#shapes(scene);
    if (brush) this.#circle(brush.at, brush.width / 2, brush.colour);
  }

  #backdrop(scene) {
    const { photo, stored, mask, confidence, colours, opacity, byObject, part } = scene;
    const tiles = [photo, photo.changes, stored?.changes, ...part.offset];
    const inputs = [...tiles, mask, confidence, colours, opacity, byObject];
    return this.#kept("backdrop", inputs, (backdrop) => {
      for (const { content, box } of [...photo.standIns, ...photo.shown]) {
        this.#image(backdrop, content, box, this.camera);
      }
      if (!colours) return;
      if (confidence) this.#image(backdrop, confidence, [0, 0, ...part.size], part);
      const tint = this.#blank(this.#layers.scratch);
      paintMaps(tint, this.#maskLayers(scene));
      backdrop.drawImage(tint.canvas, 0, 0);
    });
  }

  /** Objects are tinted and outlined. The rest is left clear, so that dim ones can still be seen. */
  #maskLayers({ stored, visited, mask, confidence, colours, opacity, byObject, part }) {
    const { camera } = this;
    const [fill, voidFill] = [confidence ? 0 : opacity ** 2, stored ? 0 : opacity];
    const inks = (table) => {
      const entries = (alpha) => table.map((colour, number) => [number, colour, alpha]).slice(1);
      const withVoid = (alpha) => palette([...entries(alpha), [VOID, UNLABELLED, voidFill]]);
      return { fills: withVoid(fill), edges: withVoid(1) };
    };
    const byClass = inks(colours);
    const tints = Array.from({ length: VOID }, (_, number) => TINTS[number % TINTS.length]);
    const layerOf = (each, own) =>
      byObject
        ? { map: each.objects, camera: own, ...inks(tints) }
        : { map: each, regions: each.objects, camera: own, ...byClass };
    const tileLayer = ({ content, box }) => ({ map: { ...content, box }, camera, ...byClass });
    return [
      ...(stored?.shown.map(tileLayer) ?? []),
      ...visited.map((each) => layerOf(each.mask, camera.within(each.box))),
      ...(mask ? [layerOf(mask, part)] : []),
    ];
  }

  #strokes({ marks: { strokes, pending }, colours, part }) {
    const stored = this.#kept("strokes", [strokes, colours, ...part.offset], (context) => {
      const fills = palette(colours.map((colour, number) => [number, colour, 1]));
      if (strokes) paintMaps(context, [{ map: strokes, camera: part, fills }]);
    });
    const ink = this.#blank(this.#layers.scratch);
    ink.drawImage(stored, 0, 0);
    for (const edit of pending.filter(({ points }) => points)) sketch(ink, edit, colours, part);
    this.screen.globalAlpha = 0.85;
    this.screen.drawImage(ink.canvas, 0, 0);
    this.screen.globalAlpha = 1;
  }

  #shapes({ marks, mask, frames, colours, part }) {
    const { boxes, selected, clicks, pending, polygon, ring } = marks;
    const toScreen = (point) => part.toScreen(point);
    for (const { box, isActive } of frames)
      this.#frame(box, this.camera, isActive ? "#fff" : EDITED);
    for (const { box, label } of boxes) {
      const isEmpty = mask?.emptyBoxes.some((each) => isSame(each, box));
      this.#frame(box, part, isEmpty ? EMPTY : colours.length > 2 ? colours[label] : "#fff");
      if (!isSame(box, selected)) continue;
      for (const { at } of handlesOf(box)) this.#circle(toScreen(at), 4, "#fff", "#fff");
    }
    const clicked = pending.filter(({ tool }) => tool.endsWith("-click"));
    const awaited = clicked.map((edit) => ({ at: edit.points[0], label: labelOf(edit) }));
    for (const { at, label } of [...clicks, ...awaited]) {
      this.#circle(toScreen(at), 3, "#fff", colours[label]);
    }
    for (const radius of ring ? [22, 20.5, 19] : []) this.#circle(toScreen(ring), radius, RING);
    if (!polygon) return;
    const [corners, colour] = [polygon.points.map(toScreen), colours[polygon.label]];
    this.#path([...corners, polygon.next ?? corners.at(-1)], colour);
    corners.forEach((at, i) => this.#circle(at, i ? 3 : 6, "#fff", colour));
  }

  #frame(box, camera, colour) {
    const corners = [0, 1, 3, 2, 0].map((corner) => camera.toScreen(handlesOf(box)[corner].at));
    this.#path(corners, colour);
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

  /** Its corners lie on whole pixels of the screen, so that tiles leave no seam. */
  #image(context, image, box, camera) {
    const corners = [box.slice(0, 2), box.slice(2)].flatMap((point) => camera.toScreen(point));
    const [x0, y0, x1, y1] = corners.map((value) => Math.round(value * devicePixelRatio));
    context.imageSmoothingEnabled = (x1 - x0) / devicePixelRatio / image.width < 4;
    context.imageSmoothingQuality = "medium";
    context.drawImage(image, x0, y0, x1 - x0, y1 - y0);
  }

  #blank(context) {
    const { clientWidth, clientHeight } = this.screen.canvas;
    // Setting the size also clears the canvas and resets its state.
    context.canvas.width = Math.max(Math.round(clientWidth * devicePixelRatio), 1);
    context.canvas.height = Math.max(Math.round(clientHeight * devicePixelRatio), 1);
    return context;
  }
}

/** An edit that the server has not answered yet, clipped to its part of the picture. */
function sketch(ink, edit, colours, { scale, offset, size }) {
  const { tool, points, radius = 0.5 } = edit;
  const isLine = ["split", "merge", "delete"].includes(tool);
  ink.save();
  ink.scale(devicePixelRatio, devicePixelRatio);
  ink.transform(scale, 0, 0, scale, ...offset);
  ink.beginPath();
  ink.rect(0, 0, ...size);
  ink.clip();
  ink.globalCompositeOperation = tool === "rub" ? "destination-out" : "source-over";
  ink.strokeStyle = ink.fillStyle = isLine ? "#fff" : colours[labelOf(edit)];
  const lineWidth = isLine ? 2 / scale : tool.endsWith("-click") ? 1 : 2 * radius;
  Object.assign(ink, { lineCap: "round", lineJoin: "round", lineWidth });
  ink.beginPath();
  ink.moveTo(points[0][0] + 0.01, points[0][1]); // a path of no length draws no dot
  points.forEach((point) => ink.lineTo(...point));
  if (tool === "polygon") ink.fill("evenodd");
  else ink.stroke();
  ink.restore();
}

const labelOf = ({ tool, label = 1 }) => (tool.startsWith("background") ? 0 : label);

function layer() {
  return document.createElement("canvas").getContext("2d");
}
