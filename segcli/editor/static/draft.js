// A picture's edits on their way to the disk. Until they are there, the browser keeps them.

import { CONFLICT, RETRY_MS, isPassing, json, pause } from "./api.js";

let queue = Promise.resolve();

/** One write at a time, since each builds on the revision that the last one gave. */
export function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}

/**
 * Sends what any window left for these pictures; the server keeps what comes too late.
 * Resolves to the errors, by key, of those that it could not take. They stay in the browser.
 */
export function sendLeftovers(isOurs) {
  return inTurn(async () => {
    const errors = {};
    for (const [slot, text] of Object.entries(localStorage)) {
      const [key] = slot.split(":");
      if (!isOurs(key)) continue;
      const { revision, edits } = JSON.parse(text);
      await json(`pictures/${key}/draft`, { revision: `${revision}`, edits }).catch((error) => {
        if (error.status !== CONFLICT) errors[key] = error;
      });
      if (!errors[key] && localStorage.getItem(slot) === text) localStorage.removeItem(slot);
    }
    return errors;
  });
}

export class Draft {
  refusal = null; // why the last edit is not on the disk yet
  isClosed = false;
  #sent;
  #slot; // in the browser's storage, and this draft's alone

  /** `listener` has `changed()`, `failed(error)` and `recovered()`. */
  constructor(key, { revision, edits, saved }, listener) {
    Object.assign(this, { key, revision, edits, saved, listener });
    this.#sent = edits;
    this.#slot = `${key}:${Math.random()}`;
  }

  get isStored() {
    return this.edits === this.#sent && !this.refusal;
  }

  get isSaved() {
    return this.isStored && this.saved !== null && canonical(this.edits) === canonical(this.saved);
  }

  set(edits) {
    this.edits = edits;
    this.#store();
    this.#remember();
  }

  /** Resolves to the server's note for the user, if it has one. */
  save() {
    return inTurn(async () => {
      await this.#send();
      const { revision, note } = await this.#post("save");
      Object.assign(this, { revision, saved: this.#sent });
      this.#remember();
      return note;
    });
  }

  resolve(other, choice) {
    return inTurn(() => this.#post("resolve", { other, choice }));
  }

  /** Whether another window or program has changed the picture, while this one has nothing to send. */
  isOutdated() {
    return inTurn(async () => {
      const { revision } = await json(`pictures/${this.key}/revision`);
      return revision !== this.revision && this.isStored;
    });
  }

  async #store() {
    const earlier = this.refusal;
    try {
      await inTurn(() => this.#send());
    } catch (error) {
      if (isPassing(error)) pause(RETRY_MS).then(() => this.isClosed || this.#store());
      if (!isPassing(error) || !earlier) this.listener.failed(error);
    }
    this.listener.changed();
  }

  async #send() {
    const { edits } = this;
    if (this.isStored) return;
    try {
      const { revision } = await this.#post("draft", { edits });
      if (this.refusal) this.listener.recovered();
      Object.assign(this, { revision, refusal: null });
      this.#sent = edits;
    } catch (error) {
      if (error.status === CONFLICT) this.#sent = edits; // kept there as another version
      this.refusal = error;
      throw error;
    } finally {
      this.#remember();
    }
  }

  #post(route, body) {
    return json(`pictures/${this.key}/${route}`, { revision: this.revision, ...body });
  }

  #remember() {
    const { revision, edits } = this;
    if (edits === this.#sent) localStorage.removeItem(this.#slot);
    else localStorage.setItem(this.#slot, JSON.stringify({ revision, edits }));
  }
}

const canonical = (edits) =>
  JSON.stringify(edits.map((e) => [e.tool, e.points, e.radius, e.box, e.replaces, e.label ?? 1]));
