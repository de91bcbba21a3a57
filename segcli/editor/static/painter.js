// Drawing the photo, the mask and the marks. Lines keep their width on the screen at any zoom.

const style = getComputedStyle(document.documentElement);
const colourOf = (tool) => style.getPropertyValue(`--${tool.split("-")[0]}`) || "#fff";
const OUTLINE = "#fff3a3";
const SHADE = "rgb(10 12 22 / 62%)";
const AROUND = [
  [1, 0],
  [-1, 0],
  [0, 1],
  [0, -1],
  [0.7, 0.7],
  [-0.7, 0.7],
  [0.7, -0.7],
  [-0.7, -0.7],
];

export class Painter {
  #layers = { backdrop: layer(), mask: layer(), scratch: layer() };
  #backdropOf = [];

  constructor(canvas, camera) {
    this.screen = canvas.getContext("2d");
    this.camera = camera;
  }

  /** `scene` has a `photo` and may have a `mask`, `confidence`, `marks` and a `brush`. */
  paint(scene) {
    const screen = this.#blank(this.screen);
    if (!scene) return;
    screen.drawImage(this.#backdrop(scene), 0, 0);
    if (scene.marks) this.#strokes(scene.marks);
    screen.scale(devicePixelRatio, devicePixelRatio);
    scene.marks?.boxes.forEach((box) => this.#box(box));
    scene.marks?.clicks.forEach((click) => this.#click(click));
    if (scene.brush) this.#brush(scene.brush);
  }

  /** The costly part, which stays the same while a stroke is drawn. */
  #backdrop({ photo, mask, confidence }) {
    const { backdrop } = this.#layers;
    const { width, height } = this.screen.canvas;
    const inputs = [photo, mask, confidence, width, height, this.camera.scale, ...this.camera.offset];
    if (inputs.every((input, i) => input === this.#backdropOf[i])) return backdrop.canvas;
    this.#backdropOf = inputs;
    this.#image(this.#blank(backdrop), photo);
    if (mask) this.#mask(backdrop, mask, confidence);
    return backdrop.canvas;
  }

  #mask(target, mask, confidence) {
    const shape = this.#blank(this.#layers.mask);
    this.#image(shape, mask);
    const shade = this.#blank(this.#layers.scratch);
    this.#inPicture(shade, () => {
      shade.fillStyle = SHADE;
      shade.fillRect(0, 0, ...this.camera.size);
    });
    shade.globalCompositeOperation = "destination-out";
    shade.globalAlpha = confidence ? 0.45 : 1;
    shade.drawImage(shape.canvas, 0, 0);
    target.drawImage(shade.canvas, 0, 0);
    if (confidence) this.#image(target, confidence);
    else target.drawImage(this.#outline(shape.canvas), 0, 0);
  }

  /** The shape, grown a little, less itself. */
  #outline(shape) {
    const rim = this.#blank(this.#layers.scratch);
    const width = 1.5 * devicePixelRatio;
    for (const [x, y] of AROUND) rim.drawImage(shape, x * width, y * width);
    rim.globalCompositeOperation = "destination-out";
    rim.drawImage(shape, 0, 0);
    rim.globalCompositeOperation = "source-in";
    rim.fillStyle = OUTLINE;
    rim.fillRect(0, 0, shape.width, shape.height);
    return rim.canvas;
  }

  #strokes({ layer: earlier, strokes }) {
    const ink = this.#blank(this.#layers.scratch);
    if (earlier) this.#image(ink, earlier);
    this.#inPicture(ink, () => {
      ink.lineCap = ink.lineJoin = "round";
      for (const { tool, points, radius } of strokes) {
        ink.globalCompositeOperation = tool === "erase" ? "destination-out" : "source-over";
        ink.strokeStyle = colourOf(tool);
        ink.lineWidth = 2 * radius;
        ink.beginPath();
        ink.moveTo(points[0][0] + 0.01, points[0][1]); // a path of no length draws no dot
        points.forEach((point) => ink.lineTo(...point));
        ink.stroke();
      }
    });
    this.screen.globalAlpha = 0.85;
    this.screen.drawImage(ink.canvas, 0, 0);
    this.screen.globalAlpha = 1;
  }

  #box(box) {
    const [x0, y0] = this.camera.toScreen(box.slice(0, 2));
    const [x1, y1] = this.camera.toScreen(box.slice(2));
    this.screen.beginPath();
    this.screen.rect(x0, y0, x1 - x0, y1 - y0);
    this.#edge("#fff");
  }

  #click({ tool, points }) {
    this.screen.beginPath();
    this.screen.arc(...this.camera.toScreen(points[0]), 6, 0, 2 * Math.PI);
    this.screen.fillStyle = colourOf(tool);
    this.screen.fill();
    this.#edge("#fff");
  }

  #brush({ tool, at, width }) {
    this.screen.beginPath();
    this.screen.arc(...at, width / 2, 0, 2 * Math.PI);
    this.#edge(colourOf(tool));
  }

  /** Strokes the current path with a dark rim, to show on any photo. */
  #edge(colour) {
    for (const [strokeStyle, lineWidth] of [
      ["#0007", 3.5],
      [colour, 1.5],
    ]) {
      Object.assign(this.screen, { strokeStyle, lineWidth }).stroke();
    }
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

function layer() {
  return document.createElement("canvas").getContext("2d");
}
