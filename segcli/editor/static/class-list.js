// The classes: choosing the one to draw, and changing their names, colours and order.

import { json } from "./api.js";
import { inTurn } from "./draft.js";
import { $, complain, fromTemplate, setTexts, toast } from "./page.js";

export class ClassList {
  label = 1;
  object = 1; // the last class chosen that is not the background
  colours = [];
  names = [];
  isJustChanged = false; // so that the next undo is about the classes
  #classes = [];

  /** `listener` has `chosen(label)`, `renamed()`, `renumbering(change)` and `changed()`. */
  constructor(listener) {
    this.listener = listener;
    $("add-class").onclick = () => this.#edit(null);
    $("undo-classes").onclick = () => this.undo();
    $("close-naming").onclick = () => $("naming").close();
  }

  /** What the right button draws. */
  get opposite() {
    return this.label ? 0 : this.object;
  }

  fill({ classes, undoable }) {
    $("undo-classes").hidden = !undoable;
    $("undo-classes").title = `Undo: ${undoable}`;
    setTexts({ undoable });
    if (JSON.stringify(classes) === JSON.stringify(this.#classes)) return;
    this.#classes = classes;
    this.colours = classes.map(({ colour }) => colour);
    this.names = classes.map(({ name }) => name);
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

  undo() {
    return this.#renumber("undo", {});
  }

  #row({ name, colour }, number) {
    const row = fromTemplate("class-row");
    const [swatch, choose, rename] = row.children;
    Object.assign(swatch, { value: colour, title: `The colour of ${name}` });
    swatch.onchange = () => this.#change({ number, colour: swatch.value });
    choose.title = choose.firstElementChild.textContent = name;
    if (number < 10) choose.dataset.key = choose.lastElementChild.textContent = number;
    choose.onclick = () => this.listener.chosen(number);
    choose.ondblclick = rename.onclick = () => this.#edit(number);
    return row;
  }

  /** Opens the dialog for a class, or with null for a new one. */
  #edit(number) {
    const [dialog, field, { names }] = [$("naming"), $("class-name"), this];
    const heirs = names.map((name, heir) => new Option(name, heir));
    $("heir").replaceChildren(...heirs.filter((_, heir) => heir && heir !== number));
    $("rearranging").hidden = !number || names.length < 3;
    [$("earlier").disabled, $("later").disabled] = [number === 1, number === names.length - 1];
    $("earlier").onclick = () => this.#renumber("move", { number, place: number - 1 });
    $("later").onclick = () => this.#renumber("move", { number, place: number + 1 });
    $("bequeath").onclick = () => this.#renumber("remove", { number, heir: +$("heir").value });
    $("remove-class").onclick = () => this.#renumber("remove", { number });
    $("name-form").onsubmit = async (event) => {
      event.preventDefault();
      if (!(await this.#change({ number, name: field.value }))) return;
      dialog.close();
      if (number === null) this.listener.chosen(this.colours.length - 1);
      this.listener.renamed();
    };
    field.value = names[number] ?? "";
    dialog.showModal();
    field.select();
  }

  /** The chosen class stays chosen under its new number. */
  async #renumber(route, change) {
    const chosen = this.names[this.label];
    $("naming").close();
    await this.listener.renumbering(async () => {
      const answer = await this.#change(change, `classes/${route}`);
      if (!answer) return;
      this.choose(this.names.includes(chosen) ? this.names.indexOf(chosen) : 1);
      this.isJustChanged = route !== "undo";
      toast(
        answer.note ?? (answer.undoable ? `${answer.undoable}.` : "The classes are as before."),
      );
    });
  }

  async #change(change, path = "classes") {
    const answer = await inTurn(() => json(path, change)).catch(complain);
    if (answer) this.fill(answer);
    this.listener.changed();
    return answer;
  }
}
