// Wires the controls to the stage, the open picture and the list, and keeps them up to date.

import { Album, STATES } from "./album.js";
import { CONFLICT, coalesced, json } from "./api.js";
import { bindKeys } from "./keys.js";
import { marksOf } from "./marks.js";
import { Sheet } from "./sheet.js";
import { Stage } from "./stage.js";

const HINTS = {
  box: "Drag a box round the object. Hold Shift to add another object.",
  foreground: "Paint on the object. The right button paints background.",
  background: "Paint on what is not the object. The right button paints foreground.",
  click: "Click on the object. Right-click or Alt-click on what is not.",
  erase: "Rub out strokes and clicks.",
  pan: "Drag to move, and turn the wheel to zoom. Hold Space to pan with any tool.",
};
const OPENINGS = { box: "box", foreground: "foreground", "foreground-click": "click" };
const TOAST_MS = 6000;

const $ = (id) => document.getElementById(id);
const stage = new Stage($("canvas"), update);
const album = new Album($("pictures"), go, update);
let current = null;
let openingTool = "box"; // the next picture is likely begun as the last one was
let showsDoubt = false;
let toastTimer = 0;

function go(picture) {
  if (stage.sheet?.start.hasMask === false) {
    openingTool = OPENINGS[stage.sheet.edits[0]?.tool] ?? openingTool;
  }
  current = picture;
  history.replaceState(null, "", `#${picture.key}`);
  album.select(picture);
  stage.show(null);
  $("problem").hidden = true;
  update();
  load();
}

const load = coalesced(async () => {
  const picture = current;
  if (stage.sheet) return;
  try {
    const sheet = await Sheet.open(picture.key, { changed: update, failed });
    if (picture !== current) return sheet.close();
    stage.show(sheet);
    sheet.begin(showsDoubt);
    if (sheet.note) toast(sheet.note);
    // A box would discard the mask that is there to be corrected.
    if (stage.tool === "box" && marksOf(sheet).isCorrection) stage.tool = "foreground";
    else if (sheet.state === "new" && !sheet.start.boxes.length) stage.tool = openingTool;
  } catch (error) {
    if (error.status) album.setState(picture, "unreadable");
    if (picture === current) showProblem(error);
  }
  update();
});

async function save(thenGoOn) {
  const [picture, { sheet }] = [current, stage];
  try {
    const note = await sheet.save();
    album.setState(picture, sheet.state);
    const next = thenGoOn && picture === current && album.beside(picture, 1);
    if (next) go(next);
    if (note) toast(note);
    else if (thenGoOn && next === undefined) toast("Saved. That was the last picture.");
  } catch (error) {
    failed(error);
  }
  update();
}

function failed(error) {
  toast(error.message, true);
  if (error.status === CONFLICT) go(current);
}

function showProblem(error) {
  $("problem").querySelector("p").textContent = error.message;
  $("problem").hidden = false;
}

function toast(message, isError = false) {
  Object.assign($("toast"), {
    textContent: message,
    className: isError ? "error" : "",
    hidden: false,
  });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), TOAST_MS * (isError ? 2 : 1));
}

function update() {
  const { sheet } = stage;
  if (sheet) album.setState(current, sheet.state);
  updateButtons(sheet);
  updateTexts(sheet);
  const isOpening = !sheet && $("problem").hidden;
  document.body.setAttribute("aria-busy", isOpening || Boolean(sheet?.isBusy));
  $("legend").hidden = !sheet?.doubt || stage.isBare;
  stage.redraw();
}

function updateButtons(sheet) {
  const canSave = sheet && !sheet.isSaving && (sheet.mask || sheet.isBusy);
  const enabled = {
    undo: sheet?.canUndo,
    redo: sheet?.canRedo,
    clear: sheet && sheet.state !== "new" && sheet.edits.at(-1)?.tool !== "clear",
    save: canSave,
    accept: canSave,
    previous: album.beside(current, -1),
    next: album.beside(current, 1),
  };
  for (const [id, isEnabled] of Object.entries(enabled)) $(id).disabled = !isEnabled;
  const pressed = { confidence: showsDoubt, bare: stage.isBare, order: album.isRanked };
  for (const tool in HINTS) pressed[tool] = tool === stage.tool;
  for (const [id, isPressed] of Object.entries(pressed))
    $(id).setAttribute("aria-pressed", isPressed);
}

function updateTexts(sheet) {
  const total = album.pictures.length;
  const saved = album.pictures.filter(({ state }) => state === "saved").length;
  const state = sheet?.isUnsent ? "unsent" : (current?.state ?? "new");
  const texts = {
    name: current?.name,
    size: sheet?.size.join(" × "),
    state: sheet?.isSaving ? "Saving…" : STATES[state],
    hint: sheet && hint(sheet),
    zoom: sheet && `${Math.round(100 * stage.camera.scale)}%`,
    count:
      album.scored === null ? `${saved} of ${total} saved` : `Ranking ${album.scored}/${total}`,
  };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text ?? "";
  $("state").dataset.state = state;
  $("progress").value = (album.scored ?? saved) / (total || 1);
  document.title = current ? `${current.name} · segcli` : "segcli";
}

function hint(sheet) {
  const { isCorrection } = marksOf(sheet);
  if (isCorrection && stage.tool === "box")
    return "A box starts the mask afresh. Hold Shift to add to it.";
  if (isCorrection) return `${HINTS[stage.tool]} The mask changes only near your marks.`;
  return [HINTS[stage.tool], ...sheet.start.given.map((name) => `Its ${name} applies too.`)].join(
    " ",
  );
}

function resizeBrush(steps) {
  $("brush").stepUp(steps);
  stage.brushWidth = $("brush").valueAsNumber;
}

const actions = {
  ...Object.fromEntries(Object.keys(HINTS).map((tool) => [tool, () => (stage.tool = tool)])),
  thinner: () => resizeBrush(-1),
  thicker: () => resizeBrush(1),
  undo: () => stage.sheet.undo(),
  redo: () => stage.sheet.redo(),
  clear: () => stage.sheet.add({ tool: "clear" }),
  confidence() {
    showsDoubt = !showsDoubt;
    stage.sheet?.showDoubt(showsDoubt);
  },
  bare: () => (stage.isBare = !stage.isBare),
  "zoom-in": () => stage.camera.zoom(Math.SQRT2),
  "zoom-out": () => stage.camera.zoom(Math.SQRT1_2),
  fit: () => stage.camera.fit(),
  previous: () => go(album.beside(current, -1)),
  next: () => go(album.beside(current, 1)),
  save: () => save(false),
  accept: () => save(true),
  async order() {
    if (await album.toggleRanking()) go(album.pictures[0]);
  },
  toast: () => ($("toast").hidden = true),
};

for (const [id, action] of Object.entries(actions)) {
  $(id).onclick = () => {
    action();
    update();
  };
}
$("brush").oninput = () => resizeBrush(0);
resizeBrush(0);
bindKeys({
  onSpace(isHeld) {
    stage.isSpaceHeld = isHeld;
    stage.redraw();
  },
  onEscape: () => stage.cancel(),
});

try {
  const { folder, model, pictures } = await json("");
  $("folder").textContent = folder;
  $("model").textContent = model;
  album.fill(pictures);
  const remembered = pictures.find(({ key }) => location.hash === `#${key}`);
  go(remembered ?? pictures.find(({ state }) => state !== "saved") ?? pictures[0]);
} catch (error) {
  showProblem(error);
  update();
}
