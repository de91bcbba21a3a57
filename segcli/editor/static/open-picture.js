// One open picture: its edits, and the marks and mask that the server makes of them.
// A stack or a huge raster is drawn on one part at a time: [frame, slice, top, left].

import { bitmap, coalesced, json, pause } from "./api.js";
import { isSame } from "./boxes.js";
import { unpacked } from "./class-map.js";
import { Draft } from "./draft.js";
import { Tiles } from "./tiles.js";

const IDLE_MS = 1500;
const KEPT_MASKS = 16;
const NO_MARKS = { boxes: [], clicks: [], strokes: null };

const partOf = (edit) => edit.part ?? [0, 0, 0, 0];

export class OpenPicture {
  mask = null;
  marks = NO_MARKS;
  confidence = null;
  isSaving = false;
  #undone = [];
  #shown = {}; // for each layer, the edits that it is of
  #masks = new Map(); // those of the tiles that were last drawn on
  #channels = [];
  #saves = 0;
  #wantsConfidence = false;
  #wasDrawnOn = false;

  /** `listener` has `changed()`, `edited()`, `failed(error)` and `missed(edit)`. */
  static async open(key, listener) {
    const { revision, edits, saved, ...facts } = await json(`pictures/${key}/open`, {});
    const opened = Object.assign(new OpenPicture(), facts, { key, listener });
    const recovered = () => opened.#refresh();
    opened.draft = new Draft(key, { revision, edits, saved }, { ...listener, recovered });
    const body = (place) => ({ tile: [...opened.plane, ...place], channels: opened.#channels });
    const photo = (place) => bitmap(`pictures/${key}/photo`, body(place));
    const stored = (place) => json(`pictures/${key}/stored`, body(place)).then(unpacked);
    opened.photo = new Tiles(facts, photo, listener);
    opened.stored = facts.layout.tile && new Tiles(facts, stored, listener);
    return opened;
  }

  begin(wantsConfidence) {
    this.#wantsConfidence = wantsConfidence;
    this.#refresh();
  }

  close() {
    this.draft.isClosed = true;
    for (const images of [this.photo, this.stored, this.confidence]) images?.close();
  }

  get edits() {
    return this.draft.edits;
  }

  get ownEdits() {
    return this.edits.filter((edit) => isSame(partOf(edit), this.part));
  }

  get editedParts() {
    return [...new Map(this.edits.map((edit) => [`${partOf(edit)}`, partOf(edit)])).values()];
  }

  get plane() {
    return this.part.slice(0, 2);
  }

  get hasParts() {
    const { frames, slices, tile } = this.layout;
    return Boolean(tile) || frames * slices > 1;
  }

  /** The other tiles of this plane whose masks are at hand. */
  get visited() {
    const others = [...this.#masks.values()].filter(({ part }) => !isSame(part, this.part));
    return others.filter(({ part }) => isSame(part.slice(0, 2), this.plane));
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** A mask that is still awaited can be saved only by someone who drew it. */
  get canSave() {
    const isElsewhere = this.edits.length > this.ownEdits.length;
    return !this.isSaving && Boolean(this.mask || isElsewhere || (this.isBusy && this.#wasDrawnOn));
  }

  get isBusy() {
    const awaited = ["marks", "whole", ...(this.#wantsConfidence ? ["confidence"] : [])];
    const isStoring = !this.draft.isStored && !this.draft.refusal;
    const isCutting =
      !this.draft.refusal && awaited.some((name) => this.#shown[name] !== this.edits);
    const isLoading = this.photo.isLoading || Boolean(this.stored?.isLoading);
    return this.isSaving || isStoring || isCutting || isLoading;
  }

  get state() {
    if (this.draft.isSaved) return "reviewed";
    if (this.edits.length || this.draft.saved) return "draft";
    return this.isSuggested ? "suggested" : "unmarked";
  }

  /** Where a part lies in its plane. */
  boxOf([, , top, left]) {
    const side = this.layout.tile ?? Infinity;
    return [left, top, Math.min(left + side, this.size[0]), Math.min(top + side, this.size[1])];
  }

  /** The part of this plane that is nearest to a point. */
  partAt(point) {
    const side = this.layout.tile ?? Math.max(...this.size);
    const corner = (i) =>
      Math.floor(Math.min(Math.max(point[i], 0), this.size[i] - 1) / side) * side;
    return [...this.plane, corner(1), corner(0)];
  }

  setPart(part) {
    if (isSame(part, this.part)) return;
    Object.assign(this, { part, marks: NO_MARKS, confidence: null });
    this.mask = this.#masks.get(`${part}`)?.mask ?? null;
    this.#shown = {};
    this.#refresh();
  }

  /** Fetches the tiles that the camera sees, in these channels. */
  look(camera, channels) {
    this.#channels = channels;
    this.photo.want(camera, JSON.stringify([this.plane, channels]));
    this.stored?.want(camera, `${this.plane} ${this.#saves}`);
  }

  /** The latest edits, which the server's "marks" or "mask" do not show yet. */
  pending(name) {
    const shown = this.#shown[name] ?? this.edits;
    const isEarlier = shown.every((edit, i) => edit === this.edits[i]);
    const latest = isEarlier ? this.edits.slice(shown.length) : [];
    return latest.filter((edit) => isSame(partOf(edit), this.part));
  }

  add(edit) {
    this.#undone = [];
    this.#setEdits([...this.edits, this.hasParts ? { ...edit, part: this.part } : edit]);
  }

  undo() {
    this.#undone.push(this.edits.at(-1));
    this.setPart(partOf(this.edits.at(-1)));
    this.#setEdits(this.edits.slice(0, -1));
  }

  redo() {
    this.setPart(partOf(this.#undone.at(-1)));
    this.#setEdits([...this.edits, this.#undone.pop()]);
  }

  showConfidence(isWanted) {
    this.#wantsConfidence = isWanted;
    this.#shown.confidence = this.confidence = null;
    this.#fetchConfidence();
  }

  /** A save writes only the parts that have edits, so the suggestion in view gets one. */
  async save() {
    const isOffer = this.marks.isOnSuggestion && !this.ownEdits.length;
    if (this.hasParts && isOffer) this.add({ tool: "accept" });
    this.isSaving = true;
    this.listener.changed();
    try {
      const note = await this.draft.save();
      this.#saves++;
      this.#refresh();
      return note;
    } finally {
      this.isSaving = false;
    }
  }

  #setEdits(edits) {
    this.#wasDrawnOn = true;
    this.listener.edited();
    this.draft.set(edits);
    this.#refresh();
    this.listener.changed();
  }

  #refresh() {
    this.#fetchMarks();
    this.#cut();
  }

  #fetchMarks = coalesced(() =>
    this.#fetch(["marks"], async (body) => {
      const marks = await json(`pictures/${this.key}/marks`, body);
      return { marks: { ...marks, strokes: await unpacked(marks.strokes) } };
    }),
  );

  #cut = coalesced(async () => {
    const { edits } = this;
    const names = this.isLarge ? ["mask"] : ["mask", "whole"];
    await this.#fetch(names, (body) => this.#maskAt("preview", body));
    if (edits === this.edits) this.#fetchConfidence();
    if (this.isLarge) pause(IDLE_MS).then(() => edits === this.edits && this.#refine());
  });

  // The confidence map takes several more cuts, so it follows the mask.
  #fetchConfidence = coalesced(() =>
    this.#fetch(this.#wantsConfidence ? ["confidence"] : [], async (body) => {
      const path = `pictures/${this.key}/confidence`;
      const confidence = this.#wantsConfidence && (await bitmap(path, body));
      return { confidence: (this.#wantsConfidence && confidence) || null };
    }),
  );

  // A large picture is cut at full size only once the hand rests.
  #refine = coalesced(() =>
    this.#fetch(["whole"], async (body) => {
      const found = await this.#maskAt("mask", body);
      return body.edits === this.edits ? found : {};
    }),
  );

  /** A gesture that missed is taken back, so that it costs no step of undoing. */
  async #maskAt(size, { edits, part }) {
    const { isIdle, ...facts } = await json(`pictures/${this.key}/${size}`, { edits, part });
    const [classes, objects] = await Promise.all([facts.mask, facts.objects].map(unpacked));
    const mask = classes && { ...facts, ...classes, objects };
    this.#masks.delete(`${part}`);
    if (mask && this.layout.tile) this.#masks.set(`${part}`, { part, mask, box: this.boxOf(part) });
    if (this.#masks.size > KEPT_MASKS) this.#masks.delete(this.#masks.keys().next().value);
    const isOwn = this.#wasDrawnOn && edits === this.edits && !this.canRedo;
    if (isIdle && isOwn && !this.isSaving && !this.draft.isSaved && !this.draft.isClosed) {
      this.#setEdits(edits.slice(0, -1));
      this.listener.missed(edits.at(-1));
    }
    return { mask };
  }

  /** Takes the fields that `load` gives for the edits as they are now, which these layers show. */
  async #fetch(names, load) {
    const { edits, part } = this;
    if (this.draft.isClosed) return;
    const found = await load({ edits, part }).catch((error) => error);
    const error = found instanceof Error && found;
    if (error && !this.draft.isClosed) this.listener.failed(error);
    // With the server away, the page goes on showing the edits itself, and asks again later.
    if (error && !error.status) pause(IDLE_MS).then(() => this.draft.refusal || this.#refresh());
    else if (part === this.part) {
      if (!error) Object.assign(this, found);
      for (const name of names) this.#shown[name] = edits;
    }
    this.listener.changed();
  }
}
