// Wires the controls to the drawing area, the open picture and the panels.

import { CONFLICT, NO_TOKEN, RETRY_MS, coalesced, json, pause } from "./api.js";
import { ChannelList } from "./channel-list.js";
import { ClassList } from "./class-list.js";
import { sendLeftovers } from "./draft.js";
import { DrawingArea } from "./drawing-area.js";
import { MISSES, TOOLS } from "./hints.js";
import { bindKeys } from "./keys.js";
import { Learning } from "./learning.js";
import { OpenPicture } from "./open-picture.js";
import { $, complain, counted, hideToast, setTexts, toast } from "./page.js";
import { PictureList } from "./picture-list.js";
import { bindPlanes } from "./planes.js";
import { showStatus } from "./status.js";

const OPENINGS = {
  "extra-box": "box",
  foreground: "brush",
  teach: "brush",
  "foreground-click": "click",
  paint: "paint",
  polygon: "polygon",
};

const classes = new ClassList({
  chosen: chooseClass,
  renamed: catchUp,
  renumbering,
  changed: update,
});
const area = new DrawingArea($("canvas"), classes, new ChannelList(update), update);
const list = new PictureList(go, update);
const learning = new Learning(useNewModel);
let openingTool = "box"; // the next picture is likely begun as the last one was
let showsConfidence = false;
let lastPart = null; // where the picture was left, in case it is opened again

function go(picture) {
  const { opened } = area;
  const first = opened?.edits[0];
  if (first && !opened.isSuggested) {
    openingTool = first.new && !first.box ? area.tool : (OPENINGS[first.tool] ?? openingTool);
  }
  if (picture !== list.current) classes.isJustChanged = false;
  lastPart = opened?.part ?? lastPart;
  area.close();
  history.replaceState(null, "", `#${picture.key}`);
  list.select(picture);
  $("problem").hidden = true;
  update();
  load();
}

const load = coalesced(async () => {
  const picture = list.current;
  if (area.opened) return;
  try {
    const { [picture.key]: unsent } = await sendLeftovers((key) => list.all.has(key));
    if (unsent?.status)
      toast(`Some edits are not stored yet, and not shown. ${unsent.message}`, true);
    const listener = {
      changed: update,
      failed: (error) => failed(error, picture),
      missed: ({ tool }) => toast(MISSES[tool]),
      edited: () => (classes.isJustChanged = false),
    };
    const opened = await OpenPicture.open(picture.key, listener);
    if (picture === list.current) show(opened);
    else opened.close();
  } catch (error) {
    if (error.status === CONFLICT) load();
    else if (picture === list.current) showProblem(error, load);
    if (error.status === 422) list.setState(picture, "unreadable");
  }
  update();
});

function show(opened) {
  $("problem").hidden = true;
  classes.fill(opened);
  const isAgain = opened.key === area.camera.key;
  if (isAgain && lastPart) opened.part = lastPart;
  area.show(opened);
  opened.begin(showsConfidence);
  if (opened.note) toast(opened.note);
  if (opened.state === "unmarked" && !isAgain) {
    area.tool = openingTool;
    classes.choose(classes.object);
  } else if (opened.edits.at(-1)?.tool === "teach" && !isAgain) area.tool = "brush";
}

/** The picture is closed meanwhile, so that nothing is drawn in the old numbers. */
async function renumbering(change) {
  lastPart = area.opened?.part;
  area.close();
  update();
  await change();
  go(list.current);
}

async function save(thenGoOn) {
  const [picture, { opened }] = [list.current, area];
  area.closePolygon();
  try {
    const note = await opened.save();
    list.setState(picture, opened.state);
    learning.refresh();
    const next = thenGoOn && picture === list.current && list.next;
    if (next) go(next);
    if (note) toast(note);
    else if (next === undefined) toast("Saved. That was the last picture.");
  } catch (error) {
    failed(error, picture);
  }
  update();
}

async function resolve(choice) {
  const picture = list.current;
  const { draft, conflicts } = area.opened;
  await draft.resolve(conflicts[0].name, choice).catch(complain);
  if (picture === list.current) go(picture);
}

/** Opens the picture again if its files have changed. */
async function catchUp() {
  const { opened } = area;
  const isOutdated = await opened?.draft.isOutdated().catch(() => false);
  if (isOutdated && opened === area.opened && !area.isDrawing) go(list.current);
}

function failed(error, picture) {
  complain(error);
  if (error.status === CONFLICT && picture === list.current) go(picture);
}

function showProblem(error, retry) {
  $("problem").querySelector("p").textContent = error.message;
  $("problem").hidden = false;
  if (!error.status || error.status === NO_TOKEN) pause(RETRY_MS).then(retry);
}

/** A picture takes the new suggestion if nobody has touched it, or if its strokes taught. */
function useNewModel({ pictures }) {
  toast(`Learned from ${counted(pictures, "picture")}. The least sure ones now come next.`);
  const { opened } = area;
  const isTaught = opened?.edits.some(({ tool }) => tool === "teach") && !opened.draft.saved;
  const isRenewed = isTaught || ["unmarked", "suggested"].includes(opened?.state);
  if (isRenewed && !area.isDrawing && !opened.isSaving) go(list.current);
  list.rank(true, idle);
}

async function idle() {
  while (area.isDrawing || document.body.getAttribute("aria-busy") === "true") await pause(100);
}

function chooseClass(label) {
  const { selection } = area;
  classes.choose(label);
  if (selection && label && label !== selection.label) {
    area.opened.add({ tool: "extra-box", box: selection.box, label, new: true });
  }
  update();
}

function useBrush(label) {
  area.tool = "brush";
  classes.choose(label);
}

function update() {
  if (area.opened) list.setState(list.current, area.opened.state);
  area.redraw();
  showStatus(area, list, showsConfidence);
}

function undo() {
  if (area.polygon) area.dropCorner();
  else if (classes.isJustChanged) classes.undo();
  else area.opened.undo();
}

/** With nothing selected or under the pointer, it takes the tool that deletes. */
function remove() {
  if (area.polygon) area.dropCorner();
  else if (area.opened && !area.remove()) area.tool = "drop";
  update();
}

/** `axis` is 0 for the frames and 1 for the slices. */
function goToPlane(axis, place) {
  area.setPart(area.opened.part.with(axis, place));
  update();
}

const stepping = (axis, step) => () => goToPlane(axis, area.opened.part[axis] + step);

function readSliders(brushSteps = 0) {
  $("brush").stepUp(brushSteps);
  area.brushWidth = $("brush").valueAsNumber;
  area.opacity = $("opacity").valueAsNumber / 100;
  area.redraw();
}

const actions = {
  ...Object.fromEntries(TOOLS.map((tool) => [tool, () => (area.tool = tool)])),
  click() {
    area.tool = "click";
    classes.choose(classes.object);
  },
  foreground: () => useBrush(classes.object),
  background: () => useBrush(0),
  thinner: () => readSliders(-1),
  thicker: () => readSliders(1),
  teach() {
    area.teaches = !area.teaches;
    area.tool = "brush";
  },
  undo,
  redo: () => area.opened.redo(),
  remove,
  "frame-before": stepping(0, -1),
  "frame-after": stepping(0, 1),
  "slice-before": stepping(1, -1),
  "slice-after": stepping(1, 1),
  view: () => ($("viewing").hidden = !$("viewing").hidden),
  recut: () => area.opened.add({ tool: "recut" }),
  clear: () => area.opened.add({ tool: "clear" }),
  "accept-all"() {
    area.opened.add({ tool: "accept-all" });
    save(false);
  },
  empty: () => area.opened.add({ tool: "empty" }),
  confidence() {
    showsConfidence = !showsConfidence;
    area.opened?.showConfidence(showsConfidence);
  },
  bare: () => (area.showsPhotoOnly = !area.showsPhotoOnly),
  "zoom-in": () => area.camera.zoom(Math.SQRT2),
  "zoom-out": () => area.camera.zoom(Math.SQRT1_2),
  zoom: () => area.camera.zoom(1 / area.camera.scale),
  fit: () => area.camera.fit(),
  previous: () => go(list.beside(-1)),
  next: () => go(list.beside(1)),
  save: () => save(false),
  accept: () => (area.polygon ? area.closePolygon() : save(true)),
  async order() {
    const { current } = list;
    const isRanked = await list.rank(!list.isRanked, idle);
    const hasWaited = current === list.current && !area.isDrawing && current.state !== "draft";
    if (isRanked && hasWaited && list.shown.length) go(list.shown[0]);
  },
  merge: () => resolve("merge"),
  swap: () => resolve("swap"),
  discard: () => resolve("discard"),
  toast: hideToast,
};

for (const [id, action] of Object.entries(actions)) {
  $(id).onclick = () => {
    action();
    update();
  };
}
$("brush").oninput = $("opacity").oninput = () => readSliders();
readSliders();
addEventListener("pagehide", () => area.closePolygon());
bindPlanes(goToPlane);
bindKeys({
  onDelete: remove,
  onSpace(isHeld) {
    area.isSpaceHeld = isHeld;
    area.redraw();
  },
  onEscape() {
    area.cancel();
    $("viewing").hidden = true;
    update();
  },
});

async function readFolder() {
  const { folder, model, pictures, audit, ...found } = await json("pictures");
  setTexts({ folder, model });
  if (audit) showAudit(audit, pictures.length);
  classes.fill(found);
  list.fill(pictures);
  await learning.refresh();
}

/** An audit's pictures come in the order of the draw, and nothing may be learned from them. */
function showAudit({ population, command }, count) {
  const drawn = `${count} of ${population.toLocaleString("en")} were drawn at random.`;
  setTexts({ drawn, "audit-command": command });
  $("audit").hidden = false;
  area.teaches = false;
  delete $("teach").dataset.key;
  for (const id of ["loop", "order", "add-class", "teach"]) $(id).hidden = true;
  for (const id of ["learn", "order"]) $(id).disabled = true;
}

async function start() {
  try {
    await readFolder();
    const waiting = list.shown.find(({ state }) => state !== "reviewed");
    go(list.all.get(location.hash.slice(1)) ?? waiting ?? list.shown[0]);
    // Another window or program may have worked on the folder meanwhile.
    addEventListener("focus", () =>
      catchUp()
        .then(readFolder)
        .catch(() => {}),
    );
    if (learning.model) list.rank(true, idle);
  } catch (error) {
    showProblem(error, start);
    update();
  }
}

start();
