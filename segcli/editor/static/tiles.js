// A picture as tiles at several sizes, of which only those in view are fetched.

import { coalesced } from "./api.js";
import { clamp } from "./camera.js";

const SIDE = 512; // as in display.py
const KEPT = 120;

export class Tiles {
  changes = 0; // it grows with every tile that arrives
  #tiles = new Map(); // by their level, row and column
  #wanted = [];
  #version = null;

  /** `load([level, row, column])` gives a tile's content. `listener` has `changed` and `failed`. */
  constructor({ size, levels }, load, listener) {
    Object.assign(this, { size, levels, load, listener });
  }

  get isLoading() {
    return Boolean(this.#next());
  }

  /** Those of the size that is wanted. One of an older version is shown until it is replaced. */
  get shown() {
    return this.#wanted.map(({ place }) => this.#tiles.get(`${place}`)).filter((e) => e?.content);
  }

  /** Tiles of other sizes, to fill the gaps meanwhile. */
  get standIns() {
    const others = [...this.#tiles.values()].filter((tile) => tile.version === this.#version);
    return this.isLoading
      ? others.filter((e) => e.content).sort((a, b) => b.place[0] - a.place[0])
      : [];
  }

  /** `version` changes whenever the tiles would look different. */
  want(camera, version) {
    const level = clamp(
      Math.floor(-Math.log2(camera.scale * devicePixelRatio)),
      0,
      this.levels - 1,
    );
    const [side, [x0, y0, x1, y1]] = [SIDE * 2 ** level, camera.visible];
    this.#version = version;
    this.#wanted = [];
    for (let row = Math.floor(y0 / side); row * side < y1; row++) {
      for (let column = Math.floor(x0 / side); column * side < x1; column++) {
        const corner = [column * side, row * side];
        const end = corner.map((value, i) => Math.min(value + side, this.size[i]));
        this.#wanted.push({ place: [level, row, column], box: [...corner, ...end] });
      }
    }
    if (this.isLoading) this.#fetch();
  }

  close() {
    this.#wanted = [];
    for (const { content } of this.#tiles.values()) content?.close?.();
    this.#tiles.clear();
  }

  #next() {
    return this.#wanted.find(({ place }) => this.#tiles.get(`${place}`)?.version !== this.#version);
  }

  // One at a time: a browser has only a few connections, and strokes need theirs.
  #fetch = coalesced(async () => {
    for (let tile; (tile = this.#next());) {
      const [key, version] = [`${tile.place}`, this.#version];
      const old = this.#tiles.get(key)?.content;
      const content = await this.load(tile.place).catch((error) => {
        if (this.#wanted.length) this.listener.failed(error);
        return old;
      });
      this.#tiles.delete(key);
      this.#tiles.set(key, { ...tile, version, content });
      if (this.#tiles.size > KEPT + this.#wanted.length)
        this.#tiles.delete(this.#tiles.keys().next().value);
      this.changes++;
      this.listener.changed();
    }
  });
}
