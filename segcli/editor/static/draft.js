// A picture's edits on their way to the disk. Until they are there, the browser keeps them.

import { CONFLICT, RETRY_MS, isPassing, json, pause } from "./api.js";

const WINDOW = Math.random().toString(36).slice(2);
let queue = Promise.resolve();

/** One write at a time, since each builds on the revision that the last one gave. */
function inTurn(task) {
  const result = queue.then(task);
  queue = result.catch(() => {});
  return result;
}

/** Sends what any window left for these pictures. The server keeps what comes too late. */
export function sendLeftovers(isOurs) {
  return inTurn(async () => {
    for (const [slot, text] of Object.entries(localStorage)) {
      const [key] = slot.split(":");
      if (!isOurs(key)) continue;
      const { revision, edits } = JSON.parse(text);
      const sent = json(`pictures/${key}/draft`, { revision: `${revision}`, edits });
      const error = await sent.then(
        () => null,
        (error) => error,
      );
      const isKept = !error || error.status === CONFLICT;
      if (isKept && localStorage.getItem(slot) === text) localStorage.removeItem(slot);
    }
  });
}

export class Draft {
  refusal = null; // why the last edit is not on the disk yet
  isClosed = false;
  #sent;

  /** `listener` has `changed()`, `failed(error)` and `recovered()`. */
  constructor(key, { revision, edits, saved }, listener) {
    Object.assign(this, { key, revision, edits, saved, listener });
    this.#sent = edits;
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

  resolve(choice) {
    return inTurn(() => this.#post("resolve", { choice }));
  }

  async #store() {
    const earlier = this.refusal;
    try {
      await inTurn(() => this.#send());
      if (earlier) this.listener.recovered();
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
    const { key, revision, edits } = this;
    if (edits === this.#sent) localStorage.removeItem(`${key}:${WINDOW}`);
    else localStorage.setItem(`${key}:${WINDOW}`, JSON.stringify({ revision, edits }));
  }
}

const canonical = (edits) =>
  JSON.stringify(edits.map((e) => [e.tool, e.points, e.radius, e.box, e.replaces, e.label ?? 1]));
