// Wires the controls to the drawing area, the open picture and the list, and keeps them up to date.

import { CONFLICT, coalesced, json } from "./api.js";
import { DrawingArea } from "./drawing-area.js";
import { bindKeys } from "./keys.js";
import { marksOf } from "./marks.js";
import { OpenPicture } from "./open-picture.js";
import { PictureList, STATES } from "./picture-list.js";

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
const area = new DrawingArea($("canvas"), update);
const list = new PictureList($("pictures"), go, update);
let current = null;
let openingTool = "box"; // the next picture is likely begun as the last one was
let showsConfidence = false;
let toastTimer = 0;

function go(picture) {
  if (area.opened?.start.hasMask === false) {
    openingTool = OPENINGS[area.opened.edits[0]?.tool] ?? openingTool;
  }
  current = picture;
  history.replaceState(null, "", `#${picture.key}`);
  list.select(picture);
  area.show(null);
  $("problem").hidden = true;
  update();
  load();
}

const load = coalesced(async () => {
  const picture = current;
  if (area.opened) return;
  try {
    const opened = await OpenPicture.open(picture.key, { changed: update, failed });
    if (picture !== current) return opened.close();
    area.show(opened);
    opened.begin(showsConfidence);
    if (opened.note) toast(opened.note);
    // A box would discard the mask that is there to be corrected.
    if (area.tool === "box" && marksOf(opened).isCorrection) area.tool = "foreground";
    else if (opened.state === "new" && !opened.start.boxes.length) area.tool = openingTool;
  } catch (error) {
    if (error.status) list.setState(picture, "unreadable");
    if (picture === current) showProblem(error);
  }
  update();
});

async function save(thenGoOn) {
  const [picture, { opened }] = [current, area];
  try {
    const note = await opened.save();
    list.setState(picture, opened.state);
    const next = thenGoOn && picture === current && list.beside(picture, 1);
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
  const { opened } = area;
  if (opened) list.setState(current, opened.state);
  updateButtons(opened);
  updateTexts(opened);
  const isOpening = !opened && $("problem").hidden;
  document.body.setAttribute("aria-busy", isOpening || Boolean(opened?.isBusy));
  $("legend").hidden = !opened?.confidence || area.showsPhotoOnly;
  area.redraw();
}

function updateButtons(opened) {
  const canSave = opened && !opened.isSaving && (opened.mask || opened.isBusy);
  const enabled = {
    undo: opened?.canUndo,
    redo: opened?.canRedo,
    clear: opened && opened.state !== "new" && opened.edits.at(-1)?.tool !== "clear",
    save: canSave,
    accept: canSave,
    previous: list.beside(current, -1),
    next: list.beside(current, 1),
  };
  for (const [id, isEnabled] of Object.entries(enabled)) $(id).disabled = !isEnabled;
  const pressed = { confidence: showsConfidence, bare: area.showsPhotoOnly, order: list.isRanked };
  for (const tool in HINTS) pressed[tool] = tool === area.tool;
  for (const [id, isPressed] of Object.entries(pressed))
    $(id).setAttribute("aria-pressed", isPressed);
}

function updateTexts(opened) {
  const total = list.pictures.length;
  const saved = list.pictures.filter(({ state }) => state === "saved").length;
  const state = opened?.isUnsent ? "unsent" : (current?.state ?? "new");
  const texts = {
    name: current?.name,
    size: opened?.size.join(" × "),
    state: opened?.isSaving ? "Saving…" : STATES[state],
    hint: opened && hint(opened),
    zoom: opened && `${Math.round(100 * area.camera.scale)}%`,
    count:
      list.scored === null ? `${saved} of ${total} saved` : `Ranking ${list.scored}/${total}`,
  };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text ?? "";
  $("state").dataset.state = state;
  $("progress").value = (list.scored ?? saved) / (total || 1);
  document.title = current ? `${current.name} · segcli` : "segcli";
}

function hint(opened) {
  const { isCorrection } = marksOf(opened);
  if (isCorrection && area.tool === "box")
    return "A box starts the mask afresh. Hold Shift to add to it.";
  if (isCorrection) return `${HINTS[area.tool]} The mask changes only near your marks.`;
  return [HINTS[area.tool], ...opened.start.given.map((name) => `Its ${name} applies too.`)].join(
    " ",
  );
}

function resizeBrush(steps) {
  $("brush").stepUp(steps);
  area.brushWidth = $("brush").valueAsNumber;
}

const actions = {
  ...Object.fromEntries(Object.keys(HINTS).map((tool) => [tool, () => (area.tool = tool)])),
  thinner: () => resizeBrush(-1),
  thicker: () => resizeBrush(1),
  undo: () => area.opened.undo(),
  redo: () => area.opened.redo(),
  clear: () => area.opened.add({ tool: "clear" }),
  confidence() {
    showsConfidence = !showsConfidence;
    area.opened?.showConfidence(showsConfidence);
  },
  bare: () => (area.showsPhotoOnly = !area.showsPhotoOnly),
  "zoom-in": () => area.camera.zoom(Math.SQRT2),
  "zoom-out": () => area.camera.zoom(Math.SQRT1_2),
  fit: () => area.camera.fit(),
  previous: () => go(list.beside(current, -1)),
  next: () => go(list.beside(current, 1)),
  save: () => save(false),
  accept: () => save(true),
  async order() {
    if (await list.toggleRanking()) go(list.pictures[0]);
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
    area.isSpaceHeld = isHeld;
    area.redraw();
  },
  onEscape: () => area.cancel(),
});

try {
  const { folder, model, pictures } = await json("");
  $("folder").textContent = folder;
  $("model").textContent = model;
  list.fill(pictures);
  const remembered = pictures.find(({ key }) => location.hash === `#${key}`);
  go(remembered ?? pictures.find(({ state }) => state !== "saved") ?? pictures[0]);
} catch (error) {
  showProblem(error);
  update();
}
