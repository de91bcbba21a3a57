// The panel that starts learning, follows it, and says how good the suggestions have been.

import { coalesced, json, pause } from "./api.js";
import { $, complain, counted, percent, setTexts, toast } from "./page.js";

const POLL_MS = 400;
const BROKEN =
  "The server stopped, and learning with it. Your work is kept. Run segcli edit again.";
const AFTER_BREAK = "Learning was cut short when the server stopped. You can learn again.";

export class Learning {
  model = undefined; // null once it is known that there is none
  #isPolling = false;
  #wasRunning = false;
  #isBroken = false;

  constructor(onNewModel) {
    this.onNewModel = onNewModel;
    $("learn").onclick = () => this.#ask("learning", { effort: $("effort").value });
    $("cancel").onclick = () => this.#ask("learning/cancel", {});
    $("effort").onchange = () => $("effort").blur();
    $("copy").onclick = () => {
      navigator.clipboard.writeText(this.model.command).then(() => toast("Copied."), complain);
    };
  }

  refresh = coalesced(async () => {
    const status = await json("learning").catch(() => null);
    if (status) this.#show(status);
    else if (this.#wasRunning) this.#showBreak();
  });

  async #ask(route, body) {
    $("learn").disabled = $("cancel").disabled = true;
    await json(route, body).catch(complain);
    await this.refresh();
    $("learn").disabled = $("cancel").disabled = false;
  }

  /** It goes on asking, so that the panel works again with the next server. */
  #showBreak() {
    this.#isBroken = true;
    [$("learning").hidden, $("starting").hidden] = [true, false];
    setTexts({ troubles: BROKEN });
    this.#poll();
  }

  async #poll() {
    if (this.#isPolling) return;
    this.#isPolling = true;
    await pause(POLL_MS);
    this.#isPolling = false;
    this.refresh();
  }

  #show({ running, label, done, total, problems, efforts, lately, model }) {
    const earlier = this.model;
    this.model = model;
    this.#wasRunning = running;
    this.#isBroken &&= !running && model?.time === earlier?.time;
    for (const option of $("effort").options) option.disabled = !efforts.includes(option.value);
    if (earlier === undefined && model?.features === "deep") $("effort").value = "deep";
    [$("learning").hidden, $("starting").hidden] = [!running, running];
    $("learned").hidden = !model?.command;
    if (total) $("learned-share").value = done / total;
    else $("learned-share").removeAttribute("value");
    setTexts({
      phase: `${label}…`,
      troubles: this.#isBroken ? AFTER_BREAK : problems.join("\n"),
      command: model?.command,
      verdict: model
        ? verdict(lately, model)
        : "Save a few masks or draw strokes, then learn. The other pictures will open with a suggestion.",
    });
    $("lately").replaceChildren(...lately.map(bar));
    if (running) this.#poll();
    if (earlier !== undefined && model && model.time !== earlier?.time) this.onNewModel(model);
  }
}

function verdict(lately, { pictures }) {
  const learned = `Learned from ${counted(pictures, "picture")}.`;
  if (!lately.length) return `${learned} Accept a suggestion with Enter, or mend it first.`;
  const mean = lately.reduce((sum, share) => sum + share) / lately.length;
  const untouched = lately.filter((share) => share === 0).length;
  const last = lately.length > 1 ? `last ${lately.length} suggestions` : "last suggestion";
  return `${learned} You changed ${percent(mean)} of the ${last}, and took ${untouched} unchanged.`;
}

function bar(share) {
  const bar = document.createElement("i");
  bar.title = `${percent(share)} changed`;
  bar.className = share ? "mended" : "";
  bar.style.height = `${12 + 88 * Math.sqrt(Math.min(2 * share, 1))}%`;
  return bar;
}
