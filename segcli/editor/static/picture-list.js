// The list of pictures: their states, thumbnails and order.

import { bitmap, coalesced, json } from "./api.js";

export const STATES = {
  new: "Unmarked",
  draft: "Draft",
  saved: "Saved",
  unreadable: "Unreadable",
  unsent: "Not stored yet",
};

export class PictureList {
  pictures = [];
  isRanked = false;
  scored = null; // while ranking, how many pictures are done
  #byName = [];
  #visible = new Set();
  #ranking = 0;

  constructor(list, onChoose, onChange) {
    Object.assign(this, { list, onChoose, onChange });
  }

  fill(pictures) {
    const rows = new Map(pictures.map((picture) => [this.#addRow(picture), picture]));
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        this.#visible[isIntersecting ? "add" : "delete"](rows.get(target));
      }
      this.#fetchThumbnails();
    });
    rows.forEach((_, row) => observer.observe(row));
    this.#arrange((this.#byName = pictures));
  }

  beside(picture, step) {
    return this.pictures[this.pictures.indexOf(picture) + step];
  }

  select(picture) {
    this.list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    picture.row.firstElementChild.setAttribute("aria-current", "true");
    picture.row.scrollIntoView({ block: "nearest" });
  }

  setState(picture, state) {
    const label = picture.row.querySelector("small");
    picture.state = label.dataset.state = state;
    label.textContent = STATES[state];
  }

  /** Resolves to true once the pictures stand least sure first. That order then stays put. */
  async toggleRanking() {
    const ranking = ++this.#ranking;
    this.isRanked = !this.isRanked;
    const doubts = new Map();
    for (const picture of this.isRanked ? this.#byName : []) {
      this.scored = doubts.size;
      this.onChange();
      const { doubt } = await json(`/${picture.key}/doubt`).catch(() => ({}));
      if (ranking !== this.#ranking) return false;
      doubts.set(picture, doubt ?? -1);
    }
    this.scored = null;
    const doubtOf = (picture) => doubts.get(picture) ?? -1;
    for (const picture of this.#byName) {
      const doubt = doubtOf(picture);
      picture.row.querySelector("em").textContent = doubt < 0 ? "" : `${(100 * doubt).toFixed(1)}%`;
    }
    this.#arrange(this.#byName.toSorted((a, b) => doubtOf(b) - doubtOf(a)));
    return this.isRanked;
  }

  #arrange(pictures) {
    this.pictures = pictures;
    for (const { row } of pictures) this.list.append(row);
    this.onChange();
  }

  #addRow(picture) {
    const row = document.getElementById("row").content.firstElementChild.cloneNode(true);
    picture.row = row;
    row.title = row.querySelector("b").textContent = picture.name;
    row.onclick = () => this.onChoose(picture);
    this.setState(picture, picture.state);
    return row;
  }

  // One at a time: a browser has only a few connections, and strokes need theirs.
  #fetchThumbnails = coalesced(async () => {
    for (const picture of this.#visible) {
      if (picture.hasThumbnail) continue;
      try {
        const thumbnail = await bitmap(`/${picture.key}/thumbnail`);
        picture.row.querySelector("canvas").getContext("2d").drawImage(thumbnail, 0, 0);
      } catch (error) {
        if (!error.status) return;
        this.setState(picture, "unreadable");
      }
      picture.hasThumbnail = true;
    }
  });
}
