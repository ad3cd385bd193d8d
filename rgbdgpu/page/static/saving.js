// Keeps the drawing and the site file in step, and loses neither's changes unasked.

import { $, capitalised, notice, say } from "./dom.js";
import { canonical } from "./drawing.js";
import { ask, Refusal } from "./server.js";

export class Saving {
  base = { shapes: [], version: null }; // what was drawn on
  latest = this.base; // what the file holds
  queue = Promise.resolve();

  constructor(drawing, launch) {
    Object.assign(this, { drawing, launch });
    $("save").onclick = () => this.inTurn(() => this.save(this.base.version));
    $("mine").onclick = () => {
      const { version } = this.latest;
      this.inTurn(() => this.save(version));
    };
    $("theirs").onclick = () => {
      drawing.remember();
      this.adopt();
    };
    drawing.addEventListener("change", () => this.show());
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  get unsaved() {
    return canonical(this.drawing.shapes) !== canonical(this.base.shapes) || this.drawing.draft?.points.length > 0;
  }

  inTurn(work) {
    return (this.queue = this.queue.then(work, work));
  }

  async follow(version) {
    if (version !== this.latest.version) await this.inTurn(() => this.read());
  }

  async read() {
    this.latest = await ask("site");
    const theirs = canonical(this.latest.shapes);
    if ([this.base.shapes, this.drawing.shapes].some((shapes) => canonical(shapes) === theirs)) this.base = this.latest;
    else if (canonical(this.drawing.shapes) === canonical(this.base.shapes)) {
      const { draft } = this.drawing;
      this.drawing.history = []; // Undoing would take the other's change back, unseen.
      this.adopt();
      this.drawing.draft = draft;
    }
    this.drawing.changed();
  }

  adopt() {
    this.base = this.latest;
    notice("refusal", null);
    this.drawing.load(this.base.shapes);
  }

  async save(version, tries = 2) {
    this.drawing.finish();
    const sent = this.drawing.shapes;
    try {
      const shapes = sent.map(({ kind, name, points }) => ({ kind, name, points }));
      this.base = this.latest = await ask(`site?launch=${this.launch}`, { shapes, version });
      notice("refusal", null);
    } catch (error) {
      const cause = error instanceof Refusal ? error.message : "the server does not answer. Keep this page open, and save again";
      notice("refusal", error.status === 409 ? null : `${capitalised(cause)}.`);
      if (error.shape !== undefined) this.drawing.select(sent[error.shape]);
      if (error.status === 409) await this.read();
      // The file's shapes are as they were: only something else in it had changed.
      if (error.status === 409 && this.base === this.latest && tries > 1) await this.save(this.base.version, tries - 1);
    }
    this.show();
  }

  show() {
    const absent = this.base.version === "absent";
    $("conflict").hidden = this.base.version === this.latest.version;
    $("save").disabled = !$("conflict").hidden || !(this.unsaved || absent);
    $("saved").classList.toggle("unsaved", this.unsaved);
    say($("saved"), this.unsaved ? "Unsaved changes" : absent ? "No site file yet" : "All saved");
    document.title = `${this.unsaved ? "• " : ""}rgbdgpu`;
  }
}
