// Keeps the drawing and the site file in step, and loses neither's changes unasked.

import { $, capitalised, notice, say } from "./dom.js";
import { canonical, isDrawn } from "./drawing.js";
import { ask, Refusal, Silence } from "./server.js";

// The server keeps the floor plan and the cameras apart from the shapes.
function received({ shapes, floor_plan: plan, cameras = [], name, store, version }) {
  const all = [...(plan ? [{ ...plan, kind: "floor_plan" }] : []), ...shapes, ...cameras.map((own) => ({ ...own, kind: "cameras" }))];
  return { content: { shapes: all, name, store }, version };
}

function sent({ shapes, name, store }, version) {
  const apart = (wanted) => shapes.filter((shape) => shape.kind === wanted).map(({ kind, ...facts }) => facts);
  return { shapes: shapes.filter(isDrawn), floor_plan: apart("floor_plan")[0] ?? null, cameras: apart("cameras"), name, store, version };
}

export class Saving {
  base = received({ shapes: [], name: "", store: "", version: null }); // what was drawn on
  latest = this.base; // what the file holds
  queue = Promise.resolve();
  refusal = null;
  restarts = false; // the command starts anew, to take up what was saved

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
    return canonical(this.drawing) !== canonical(this.base.content) || this.drawing.draft?.taps.length > 0;
  }

  inTurn(work) {
    return (this.queue = this.queue.then(work, work));
  }

  // The server answers, and the page is its own.
  async follow(version) {
    if (this.refusal?.isPassing || version !== this.latest.version) await this.inTurn(() => this.read());
  }

  async read() {
    this.latest = received(await ask("site"));
    this.refusal = null;
    const theirs = canonical(this.latest.content);
    if ([this.base.content, this.drawing].some((content) => canonical(content) === theirs)) this.base = this.latest;
    else if (canonical(this.drawing) === canonical(this.base.content)) {
      const { draft } = this.drawing;
      Object.assign(this.drawing, { history: [], future: [] }); // Undoing would take the other's change back, unseen.
      this.adopt();
      if (draft?.kind !== "floor_plan") this.drawing.draft = draft;
    }
    this.drawing.changed();
  }

  adopt() {
    this.base = this.latest;
    this.drawing.load(this.base.content);
  }

  async save(version, tries = 2) {
    this.drawing.finish();
    const [shapes, content] = [this.drawing.shapes.filter(isDrawn), this.drawing.content];
    try {
      const answer = await ask(`site?launch=${this.launch}`, sent(content, version));
      this.base = this.latest = received(answer);
      this.restarts ||= answer.restarts;
      this.refusal = null;
      this.takeFileName(content);
    } catch (error) {
      if (error.status !== 409) this.refuse(error);
      if (error.shape !== undefined) this.drawing.select(shapes[error.shape]);
      if (error.status === 409) await this.read();
      // The file's shapes are as they were: only something else in it had changed.
      if (error.status === 409 && this.base === this.latest && tries > 1) await this.save(this.base.version, tries - 1);
    }
    this.drawing.changed();
  }

  // A picture that was loaded is now a file, perhaps of another name.
  takeFileName(content) {
    const [loaded, saved] = [content, this.base.content].map(({ shapes }) => shapes.find((shape) => shape.kind === "floor_plan"));
    const plan = this.drawing.floorPlan;
    if (saved && plan?.picture === loaded?.picture) Object.assign(plan, { name: saved.name, picture: saved.picture });
  }

  // It shows for as long as its cause may last: until the drawing or the file changes, or the server is back.
  refuse(error, title = "Not saved.") {
    const isPassing = error instanceof Silence || (error instanceof Refusal && error.status === 410);
    this.refusal = { title, cause: error.message, isPassing, of: canonical(this.drawing) };
    this.show();
  }

  show() {
    if (this.refusal && this.refusal.of !== canonical(this.drawing)) this.refusal = null;
    notice("refusal", this.refusal && `${capitalised(this.refusal.cause)}.`);
    say($("refusal").querySelector("b"), this.refusal?.title ?? "");
    const absent = this.base.version === "absent";
    $("conflict").hidden = this.base.version === this.latest.version;
    $("save").disabled = !$("conflict").hidden || !(this.unsaved || absent);
    $("saved").classList.toggle("unsaved", this.unsaved);
    say($("saved"), this.unsaved ? "Unsaved changes" : absent ? "No site file yet" : "All saved");
    document.title = `${this.unsaved ? "• " : ""}rgbdgpu`;
  }
}
