// The panel of channels: which are shown, in what colour, and between which levels.

import { $, fromTemplate } from "./page.js";

const STEPS = 1000;
const text = (level) => `${Number(level.toPrecision(4))}`;

export class ChannelList {
  #channels = [];
  #first = []; // as the picture came
  #key = null;

  constructor(onChange) {
    this.onChange = onChange;
    $("automatic").onclick = () => {
      this.#channels.forEach((each, i) => {
        Object.assign(each, { low: this.#first[i].low, high: this.#first[i].high });
      });
      this.#changed();
    };
  }

  /** As the server takes them. */
  get shown() {
    const shown = this.#channels.filter(({ isShown }) => isShown);
    return shown.map(({ number, low, high, colour }) => ({ number, low, high, colour }));
  }

  /** Each picture has its own levels, but takes over the choice of channels and their colours. */
  fill(key, channels) {
    if (key === this.#key) return;
    const before = this.#channels.length === channels.length ? this.#channels : channels;
    this.#channels = channels.map((each, i) => {
      return { ...each, isShown: before[i].isShown, colour: before[i].colour };
    });
    [this.#key, this.#first] = [key, channels];
    $("channels").replaceChildren(...this.#channels.map((each) => this.#row(each)));
    this.#showLevels();
  }

  #row(channel) {
    const row = fromTemplate("channel-row");
    const [isShown, colour, low, high] = row.querySelectorAll("input");
    row.querySelector("span").textContent = `Channel ${channel.number + 1}`;
    isShown.checked = channel.isShown;
    colour.value = channel.colour;
    isShown.onchange = colour.oninput = () => {
      Object.assign(channel, { isShown: isShown.checked, colour: colour.value });
      this.#changed();
    };
    low.oninput = () => this.#setLevel(channel, "low", low.valueAsNumber);
    high.oninput = () => this.#setLevel(channel, "high", high.valueAsNumber);
    return row;
  }

  /** The sliders are finest at the dark end, where dim objects are. Colours move together. */
  #setLevel(channel, name, steps) {
    const { least, most, isLinked } = channel;
    const level = least + (most - least) * (steps / STEPS) ** 2;
    for (const each of isLinked ? this.#channels : [channel]) each[name] = level;
    this.#changed();
  }

  #showLevels() {
    this.#channels.forEach(({ least, low, high, most }, i) => {
      const row = $("channels").children[i];
      row.querySelector("small").textContent = `${text(low)} to ${text(high)}`;
      row.querySelectorAll("[type=range]").forEach((slider, end) => {
        slider.value = STEPS * Math.sqrt(((end ? high : low) - least) / (most - least));
      });
    });
  }

  #changed() {
    this.#showLevels();
    this.onChange();
  }
}
