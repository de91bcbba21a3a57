// The list of pictures: their states, order and filter. Only the rows in view are on the page.

import { bitmap, coalesced, json } from "./api.js";
import { $, fromTemplate, percent } from "./page.js";

export const STATES = {
  unmarked: "Unmarked",
  suggested: "Suggested",
  draft: "Draft",
  reviewed: "Reviewed",
  unreadable: "Unreadable",
};
const ROW_HEIGHT = 52; // as in style.css
const folded = (text) => text.normalize("NFC").toLowerCase();
const isWaiting = ({ state }) => state !== "reviewed" && state !== "unreadable";

export class PictureList {
  all = new Map(); // by key, in the order of their names
  shown = [];
  current = null;
  isRanked = false;
  #order = [];
  #passed = new Set(); // those that were looked at in this order
  #rows = new Map();

  constructor(onChoose, onChange) {
    Object.assign(this, { onChoose, onChange });
    $("scroller").onscroll = () => this.#render();
    new ResizeObserver(() => this.#render()).observe($("scroller"));
    $("search").oninput = () => this.#arrange();
    $("filter").onchange = () => {
      $("filter").blur();
      this.#arrange();
    };
    $("finding").onsubmit = (event) => {
      event.preventDefault();
      $("search").blur();
      if (this.shown.length) onChoose(this.shown[0]);
    };
  }

  fill(pictures) {
    const known = (picture) => Object.assign(this.all.get(picture.key) ?? {}, picture);
    this.all = new Map(pictures.map((picture) => [picture.key, known(picture)]));
    this.#arrange();
  }

  get reviewed() {
    return this.#order.filter(({ state }) => state === "reviewed").length;
  }

  /** The current picture keeps its place, though a filter no longer shows it. */
  beside(step) {
    const place = this.#order.indexOf(this.current);
    const ahead = step > 0 ? this.#order.slice(place + 1) : this.#order.slice(0, place).reverse();
    return ahead.find(this.#matcher());
  }

  /** The one to work on now: the least sure, or else the next that is not reviewed. */
  get next() {
    const place = this.#order.indexOf(this.current);
    const onwards = [...this.#order.slice(place + 1), ...this.#order.slice(0, place)];
    const unseen = this.isRanked ? this.shown.filter((each) => !this.#passed.has(each)) : [];
    const matches = this.#matcher();
    return (
      [...unseen, ...onwards].find((each) => isWaiting(each) && matches(each)) ?? this.beside(1)
    );
  }

  select(picture) {
    this.current = picture;
    this.#passed.add(picture);
    const [scroller, top] = [$("scroller"), ROW_HEIGHT * this.shown.indexOf(picture)];
    const lowest = top + ROW_HEIGHT - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), top);
    this.#render();
  }

  setState(picture, state) {
    if (picture.state === state) return;
    picture.state = state;
    this.#arrange();
  }

  /** Starts afresh, as is needed for a new model. `isIdle` says when the server has time. */
  async rank(isRanked, isIdle) {
    const ranking = (this.ranking = {});
    const pictures = [...this.all.values()];
    const waiting = pictures.filter(isWaiting);
    const wanted = isRanked ? (waiting.length ? waiting : pictures) : [];
    this.isRanked = isRanked;
    this.#passed = new Set([this.current]);
    for (const picture of pictures) picture.doubt = null;
    for (const [done, picture] of wanted.entries()) {
      ranking.progress = `Ranking ${done} of ${wanted.length}`;
      if (done < 50 || done % 20 === 0) this.#arrange();
      await isIdle();
      const { doubt } = await json(`pictures/${picture.key}/doubt`).catch(() => ({}));
      if (ranking !== this.ranking) return false;
      picture.doubt = doubt;
    }
    ranking.progress = null;
    this.#arrange();
    return isRanked;
  }

  #matcher() {
    const [text, wanted] = [folded($("search").value.trim()), $("filter").value];
    return ({ name, state }) =>
      (!wanted || state === wanted) && (!text || folded(name).includes(text));
  }

  #arrange() {
    this.#order = [...this.all.values()].sort((a, b) => (b.doubt ?? -1) - (a.doubt ?? -1));
    this.shown = this.#order.filter(this.#matcher());
    $("no-match").hidden = this.shown.length > 0;
    this.#render();
    this.onChange();
  }

  #render() {
    const [scroller, list] = [$("scroller"), $("pictures")];
    list.style.height = `${ROW_HEIGHT * this.shown.length}px`;
    const first = Math.max(Math.floor(scroller.scrollTop / ROW_HEIGHT) - 2, 0);
    const inView = this.shown.slice(
      first,
      first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 5,
    );
    list.style.paddingTop = `${ROW_HEIGHT * first}px`;
    this.#rows = new Map(inView.map((picture) => [picture, this.#row(picture)]));
    const rows = [...this.#rows.values()];
    const isSame =
      rows.length === list.children.length && rows.every((row, i) => row === list.children[i]);
    if (!isSame) list.replaceChildren(...rows);
    this.#fetchThumbnails();
  }

  #row(picture) {
    const row = this.#rows.get(picture) ?? fromTemplate("picture-row");
    const [, name, state, doubt] = row.firstElementChild.children;
    row.firstElementChild.setAttribute("aria-current", picture === this.current);
    row.onclick = () => this.onChoose(picture);
    row.title = name.textContent = picture.name;
    state.textContent = STATES[(state.dataset.state = picture.state)];
    doubt.textContent = typeof picture.doubt === "number" ? percent(picture.doubt) : "";
    return row;
  }

  // One at a time: a browser has only a few connections, and strokes need theirs.
  #fetchThumbnails = coalesced(async () => {
    for (const [picture, row] of this.#rows) {
      if (row.dataset.drawn || !row.isConnected) continue;
      try {
        picture.thumbnail ??= await bitmap(`pictures/${picture.key}/thumbnail`);
        row.querySelector("canvas").getContext("2d").drawImage(picture.thumbnail, 0, 0);
      } catch (error) {
        if (!error.status) return;
        this.setState(picture, "unreadable");
      }
      row.dataset.drawn = true;
    }
  });
}
