// Keeps the buttons and texts in step with the drawing area and the list.

import { TOOLS, hintFor } from "./hints.js";
import { $, counted, setTexts } from "./page.js";
import { STATES } from "./picture-list.js";
import { showPlanes } from "./planes.js";

export function showStatus(area, list, showsConfidence) {
  const { opened } = area;
  showButtons(area, list, showsConfidence);
  showTexts(area, list);
  showPlanes(opened);
  const isOpening = !opened && $("problem").hidden;
  document.body.setAttribute("aria-busy", isOpening || Boolean(opened?.isBusy));
  $("legend").hidden = !opened?.confidence || area.showsPhotoOnly;
  $("accept-all").hidden =
    !opened?.isPredicted || opened.edits.some((e) => e.tool === "accept-all");
  $("conflict").hidden = !opened?.conflicts.length;
}

function showButtons(area, list, showsConfidence) {
  const { opened, tool, polygon, classes } = area;
  const last = opened?.ownEdits.at(-1)?.tool;
  const enabled = {
    undo: opened?.edits.length || polygon || classes.isJustChanged,
    redo: opened?.canRedo,
    remove: area.selection || polygon,
    teach: opened && !opened.marks.isAccepted,
    recut: opened?.marks.isPrompt && last !== "recut",
    clear: (opened?.mask || last) && last !== "clear",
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
    teach: area.teaches,
    view: !$("viewing").hidden,
    confidence: showsConfidence,
    bare: area.showsPhotoOnly,
    order: list.isRanked,
  };
  for (const [id, isOn] of Object.entries(pressed)) $(id).setAttribute("aria-pressed", isOn);
}

function showTexts(area, list) {
  const { opened, polygon, camera } = area;
  const { current, reviewed, all } = list;
  const state = opened?.draft.refusal ? "unsent" : (current?.state ?? "unmarked");
  const isLeftOut = state === "reviewed" && opened?.hasParts && opened.marks.isAccepted === false;
  const where = opened?.layout.tile ? " in the tile" : opened?.hasParts ? " here" : "";
  const accept = state === "suggested" ? "Accept and next" : "Save and next";
  setTexts({
    name: current?.name,
    size: opened?.size.join(" × "),
    objects: opened?.mask && counted(opened.mask.count, "object") + where,
    "clear-text": opened?.marks.isOnSuggestion ? "Drop suggestion" : "Start over",
    state: opened?.isSaving
      ? "Saving…"
      : isLeftOut
        ? "Not saved here"
        : (STATES[state] ?? "Not stored yet"),
    "accept-text": polygon ? "Fill the polygon" : accept,
    hint: opened && hintFor(area),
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
