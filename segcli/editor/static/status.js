// Keeps the buttons and texts in step with the drawing area and the list.

import { $, counted, setTexts } from "./page.js";
import { STATES } from "./picture-list.js";

const HINTS = {
  select: "Drag a box to move it, or its handles to resize it. Delete removes it.",
  box: "Drag a box round each object. Click a box to select it.",
  brush: "Paint a stroke where the mask is wrong. The right button paints the other side.",
  click: "Click on the object. Right-click or Alt-click on what is not.",
  paint: "Only the pixels under the brush change. The right button paints background.",
  polygon: "Click each corner. Click the first again, or press Enter, to fill it.",
  erase: "Rub out strokes and clicks.",
  pan: "Drag to move. Hold Space to pan with any tool.",
};
export const TOOLS = Object.keys(HINTS).filter((tool) => tool !== "brush");

export function showStatus(area, list, showsConfidence) {
  const { opened } = area;
  showButtons(area, list, showsConfidence);
  showTexts(area, list);
  const isOpening = !opened && $("problem").hidden;
  document.body.setAttribute("aria-busy", isOpening || Boolean(opened?.isBusy));
  $("legend").hidden = !opened?.confidence || area.showsPhotoOnly;
  $("conflict").hidden = !opened?.conflicts.length;
}

function showButtons(area, list, showsConfidence) {
  const { opened, tool, polygon, classes } = area;
  const last = opened?.edits.at(-1)?.tool;
  const enabled = {
    undo: last || polygon,
    redo: opened?.canRedo,
    remove: area.selection || polygon,
    recut: opened?.marks.isPrompt && last !== "recut",
    clear: opened && opened.state !== "unmarked" && last !== "clear",
    empty: opened && last !== "empty",
    save: opened?.canSave,
    accept: opened?.canSave || polygon,
    previous: list.beside(-1),
    next: list.beside(1),
  };
  for (const [id, isEnabled] of Object.entries(enabled)) $(id).disabled = !isEnabled;
  const pressed = {
    ...Object.fromEntries(TOOLS.map((each) => [each, each === tool])),
    foreground: tool === "brush" && classes.label > 0,
    background: tool === "brush" && classes.label === 0,
    confidence: showsConfidence,
    bare: area.showsPhotoOnly,
    order: list.isRanked,
  };
  for (const [id, isOn] of Object.entries(pressed)) $(id).setAttribute("aria-pressed", isOn);
}

function showTexts({ opened, tool, polygon, camera }, list) {
  const { current, reviewed, all } = list;
  const state = opened?.draft.refusal ? "unsent" : (current?.state ?? "unmarked");
  const given = opened?.given.map((name) => `Its ${name} applies too.`) ?? [];
  const offer = state === "suggested" ? ["Enter accepts this mask."] : [];
  const objects = opened?.mask?.count >= 0 ? [counted(opened.mask.count, "object")] : [];
  const accept = state === "suggested" ? "Accept and next" : "Save and next";
  setTexts({
    name: current?.name,
    size: opened && [opened.size.join(" × "), ...objects].join(" · "),
    state: opened?.isSaving ? "Saving…" : (STATES[state] ?? "Not stored yet"),
    "accept-text": polygon ? "Fill the polygon" : accept,
    hint: opened && [...offer, HINTS[tool], ...given].join(" "),
    busy: opened ? "Working…" : "Opening…",
    zoom: opened ? `${Math.round(100 * camera.scale)}%` : "100%",
    count: `${reviewed} of ${all.size} reviewed`,
    "order-text": list.ranking?.progress ?? "Least sure first",
    "conflict-text": `Another version of this picture's work has ${counted(opened?.conflicts[0]?.edits, "edit")} that this one lacks.`,
  });
  $("state").dataset.state = state;
  $("audit-done").hidden = reviewed < all.size;
  $("audit-steps").hidden = reviewed === all.size;
  $("progress").value = reviewed / (all.size || 1);
  document.title = current ? `${current.name} · segcli` : "segcli";
}
