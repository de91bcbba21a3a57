// The classes: choosing the one to draw, and adding, renaming and recolouring them.

import { json } from "./api.js";
import { inTurn } from "./draft.js";
import { $, complain, fromTemplate } from "./page.js";

export class ClassList {
  label = 1;
  object = 1; // the last class chosen that is not the background
  colours = [];
  #classes = [];

  constructor(onChoose, onRename, onChange) {
    Object.assign(this, { onChoose, onRename, onChange });
    $("add-class").onclick = () => this.#askName(null);
  }

  /** What the right button draws. */
  get opposite() {
    return this.label ? 0 : this.object;
  }

  fill(classes) {
    if (JSON.stringify(classes) === JSON.stringify(this.#classes)) return;
    this.#classes = classes;
    this.colours = classes.map(({ colour }) => colour);
    $("classes").replaceChildren(...classes.map((each, number) => this.#row(each, number)));
    this.choose(Math.min(this.label, classes.length - 1));
  }

  choose(label) {
    this.label = label;
    this.object = Math.min(label || this.object, this.colours.length - 1);
    $("foreground").style.setProperty("--ink", this.colours[this.object]);
    $("background").style.setProperty("--ink", this.colours[0]);
    $("classes")
      .querySelectorAll(".choose")
      .forEach((button, number) => {
        button.setAttribute("aria-pressed", number === label);
      });
  }

  #row({ name, colour }, number) {
    const row = fromTemplate("class-row");
    const [swatch, choose, rename] = row.children;
    Object.assign(swatch, { value: colour, title: `The colour of ${name}` });
    swatch.onchange = () => this.#change({ number, colour: swatch.value });
    choose.title = choose.firstElementChild.textContent = name;
    if (number < 10) choose.dataset.key = choose.lastElementChild.textContent = number;
    choose.onclick = () => this.onChoose(number);
    choose.ondblclick = rename.onclick = () => this.#askName(number);
    return row;
  }

  /** For a class, or with null for a new one. */
  #askName(number) {
    const [form, field] = [$("naming"), $("class-name")];
    const close = () => ($("add-class").hidden = !(form.hidden = true));
    [form.hidden, $("add-class").hidden] = [false, true];
    field.value = this.#classes[number]?.name ?? "";
    field.focus();
    field.select();
    field.onblur = close;
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (!(await this.#change({ number, name: field.value }))) return;
      field.blur();
      if (number === null) this.onChoose(this.colours.length - 1);
      this.onRename();
    };
  }

  async #change(change) {
    const answer = await inTurn(() => json("classes", change)).catch(complain);
    if (answer) this.fill(answer.classes);
    this.onChange();
    return Boolean(answer);
  }
}
