// One open picture: its edits, their safe keeping, and the mask that they give.

import { CONFLICT, bitmap, coalesced, json, pause } from "./api.js";

const RETRY_MS = 1500;
const IDLE_MS = 1500;

export class OpenPicture {
  mask = null;
  confidence = null;
  isSaving = false;
  #refusal = null; // why the last edit is not on the disk yet
  #undone = [];
  #fullSizeEdits = null; // the edits that `mask` is of, once it is cut at full size
  #confidenceEdits = null; // and those that `confidence` is of
  #wantsConfidence = false;
  #isClosed = false;

  /** `listener` has `changed()` and `failed(error)`. */
  static async open(key, listener) {
    const facts = await json(`/${key}`);
    const [photo, strokes] = await Promise.all([
      bitmap(`/${key}/photo`),
      bitmap(`/${key}/strokes`),
    ]);
    return Object.assign(new OpenPicture(), facts, { key, listener, photo, strokes });
  }

  /** Takes up any edits that had not reached the server when the page was last left. */
  begin(wantsConfidence) {
    const left = JSON.parse(localStorage.getItem(this.key));
    if (left && left.revision > this.revision) {
      Object.assign(this, left);
      this.#store();
    } else localStorage.removeItem(this.key);
    this.#wantsConfidence = wantsConfidence;
    this.#cut();
  }

  close() {
    this.#isClosed = true;
    for (const image of [this.photo, this.strokes, this.mask, this.confidence]) image?.close();
  }

  get canUndo() {
    return this.edits.length > 0;
  }
  get canRedo() {
    return this.#undone.length > 0;
  }
  get isUnsent() {
    return this.#refusal !== null;
  }

  get isBusy() {
    const isWaiting = this.#wantsConfidence && this.#confidenceEdits !== this.edits;
    return this.isSaving || isWaiting || this.#fullSizeEdits !== this.edits;
  }

  get state() {
    if (this.saved && canonical(this.edits) === canonical(this.saved)) return "saved";
    return this.edits.length || this.mask ? "draft" : "new";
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
    this.#confidenceEdits = null;
    this.#replace("confidence", null);
    this.#fetchConfidence();
  }

  /** Resolves to the server's note for the user, if it has one. */
  async save() {
    const { edits } = this;
    this.isSaving = true;
    this.listener.changed();
    try {
      await this.#store();
      if (this.#refusal) throw this.#refusal;
      if (this.isLarge) await this.#refine(); // or both would cut the picture at once
      const { note } = await json(`/${this.key}/save`, { edits });
      this.saved = edits;
      return note;
    } finally {
      this.isSaving = false;
      this.listener.changed();
    }
  }

  #setEdits(edits) {
    this.edits = edits;
    this.revision += 1;
    this.#store();
    this.#cut();
    this.listener.changed();
    localStorage.setItem(this.key, JSON.stringify({ revision: this.revision, edits }));
  }

  // Apart from cutting, so that a slow model never delays the keeping of a stroke.
  #store = coalesced(async () => {
    const { revision, edits } = this;
    try {
      await json(`/${this.key}/draft`, { revision, edits });
      if (revision === this.revision) localStorage.removeItem(this.key);
      if (this.isUnsent) this.#cut();
      this.#refusal = null;
    } catch (error) {
      const isPassing = !(error.status < 500);
      if (error.status === CONFLICT) localStorage.removeItem(this.key);
      if (isPassing && !this.#isClosed) pause(RETRY_MS).then(this.#store);
      if (!isPassing || !this.isUnsent) this.listener.failed(error);
      this.#refusal = error;
    }
    this.listener.changed();
  });

  #cut = coalesced(async () => {
    const { edits } = this;
    this.#replace("mask", await this.#layer("preview", edits));
    if (edits === this.edits) this.#fetchConfidence();
    if (this.isLarge && this.mask)
      pause(IDLE_MS).then(() => edits === this.edits && this.#refine());
    else this.#fullSizeEdits = edits;
    this.listener.changed();
  });

  // The confidence map takes several more cuts, so it follows the mask.
  #fetchConfidence = coalesced(async () => {
    const { edits } = this;
    const confidence = this.#wantsConfidence ? await this.#layer("confidence", edits) : null;
    this.#replace("confidence", this.#wantsConfidence ? confidence : null);
    this.#confidenceEdits = edits;
    this.listener.changed();
  });

  // A large picture is cut at full size only once the hand rests.
  #refine = coalesced(async () => {
    const { edits } = this;
    if (this.#fullSizeEdits === edits) return;
    const mask = await this.#layer("mask", edits);
    if (edits !== this.edits) return mask?.close();
    this.#replace("mask", mask);
    this.#fullSizeEdits = edits;
    this.listener.changed();
  });

  async #layer(name, edits) {
    if (this.#isClosed) return null;
    return bitmap(`/${this.key}/${name}`, { edits }).catch((error) => {
      if (!this.#isClosed) this.listener.failed(error);
      return null;
    });
  }

  #replace(name, image) {
    this[name]?.close();
    this[name] = image;
  }
}

const canonical = (edits) => JSON.stringify(edits, ["tool", "points", "radius", "box", "replaces"]);
