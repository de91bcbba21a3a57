// One open picture: its edits, and the marks and mask that the server makes of them.

import { bitmap, coalesced, json, pause } from "./api.js";
import { unpacked } from "./class-map.js";
import { Draft } from "./draft.js";

const IDLE_MS = 1500;

export class OpenPicture {
  mask = null;
  marks = { boxes: [], clicks: [], strokes: null };
  confidence = null;
  isSaving = false;
  #undone = [];
  #shown = {}; // for each layer, the edits that it is of
  #wantsConfidence = false;
  #wasDrawnOn = false;

  /** `listener` has `changed()` and `failed(error)`. */
  static async open(key, listener) {
    const { revision, edits, saved, ...facts } = await json(`pictures/${key}/open`, {});
    const photo = await bitmap(`pictures/${key}/photo`);
    const opened = Object.assign(new OpenPicture(), facts, { key, listener, photo });
    const recovered = () => opened.#refresh();
    opened.draft = new Draft(key, { revision, edits, saved }, { ...listener, recovered });
    return opened;
  }

  begin(wantsConfidence) {
    this.#wantsConfidence = wantsConfidence;
    this.#refresh();
  }

  close() {
    this.draft.isClosed = true;
    for (const image of [this.photo, this.confidence]) image?.close();
  }

  get edits() {
    return this.draft.edits;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** A mask that is still awaited can be saved only by someone who drew it. */
  get canSave() {
    return !this.isSaving && Boolean(this.mask || (this.isBusy && this.#wasDrawnOn));
  }

  get isBusy() {
    const awaited = ["marks", "whole", ...(this.#wantsConfidence ? ["confidence"] : [])];
    const isStoring = !this.draft.isStored && !this.draft.refusal;
    const isCutting =
      !this.draft.refusal && awaited.some((name) => this.#shown[name] !== this.edits);
    return this.isSaving || isStoring || isCutting;
  }

  get state() {
    if (this.draft.isSaved) return "reviewed";
    if (this.edits.length || this.draft.saved) return "draft";
    return this.isSuggested ? "suggested" : "unmarked";
  }

  /** The latest edits, which the server's "marks" or "mask" do not show yet. */
  pending(name) {
    const shown = this.#shown[name] ?? this.edits;
    return shown.every((edit, i) => edit === this.edits[i]) ? this.edits.slice(shown.length) : [];
  }

  add(edit) {
    this.#undone = [];
    this.#setEdits([...this.edits, edit]);
  }

  undo() {
    this.#undone.push(this.edits.at(-1));
    this.#setEdits(this.edits.slice(0, -1));
  }

  redo() {
    this.#setEdits([...this.edits, this.#undone.pop()]);
  }

  showConfidence(isWanted) {
    this.#wantsConfidence = isWanted;
    this.#shown.confidence = this.confidence = null;
    this.#fetchConfidence();
  }

  async save() {
    this.isSaving = true;
    this.listener.changed();
    try {
      return await this.draft.save();
    } finally {
      this.isSaving = false;
    }
  }

  #setEdits(edits) {
    this.#wasDrawnOn = true;
    this.draft.set(edits);
    this.#refresh();
    this.listener.changed();
  }

  #refresh() {
    this.#fetchMarks();
    this.#cut();
  }

  #fetchMarks = coalesced(() =>
    this.#fetch(["marks"], async (edits) => {
      const marks = await json(`pictures/${this.key}/marks`, { edits });
      this.marks = { ...marks, strokes: await unpacked(marks.strokes) };
    }),
  );

  #cut = coalesced(async () => {
    const { edits } = this;
    await this.#fetch(this.isLarge ? ["mask"] : ["mask", "whole"], async () => {
      this.mask = await this.#maskAt("preview", edits);
    });
    if (edits === this.edits) this.#fetchConfidence();
    if (this.isLarge) pause(IDLE_MS).then(() => edits === this.edits && this.#refine());
  });

  // The confidence map takes several more cuts, so it follows the mask.
  #fetchConfidence = coalesced(() =>
    this.#fetch(this.#wantsConfidence ? ["confidence"] : [], async (edits) => {
      const path = `pictures/${this.key}/confidence`;
      const confidence = this.#wantsConfidence && (await bitmap(path, { edits }));
      this.confidence = (this.#wantsConfidence && confidence) || null;
    }),
  );

  // A large picture is cut at full size only once the hand rests.
  #refine = coalesced(() =>
    this.#fetch(["whole"], async (edits) => {
      const mask = await this.#maskAt("mask", edits);
      if (edits === this.edits) this.mask = mask;
    }),
  );

  async #maskAt(size, edits) {
    const { mask, contacts, count } = await json(`pictures/${this.key}/${size}`, { edits });
    return mask && { ...(await unpacked(mask)), contacts: await unpacked(contacts), count };
  }

  /** Runs `load` for the edits as they are now, and notes that these layers show them. */
  async #fetch(names, load) {
    const { edits } = this;
    if (this.draft.isClosed) return;
    const error = await load(edits).catch((error) => error);
    if (error && !this.draft.isClosed) this.listener.failed(error);
    // With the server away, the page goes on showing the edits itself, and asks again later.
    if (error && !error.status) pause(IDLE_MS).then(() => this.draft.refusal || this.#refresh());
    else for (const name of names) this.#shown[name] = edits;
    this.listener.changed();
  }
}
