// The shapes, in metres, and what is being done to them.

export const KINDS = {
  area: { title: "Area", purpose: "People are reported only inside the area." },
  exclusions: { title: "Exclusion", purpose: "Nobody is reported here: for a mirror, a window or a poster." },
  entrances: { title: "Entrance", purpose: "A door in view: who walks into it has left." },
  zones: { title: "Zone", purpose: "Visits to a zone, and their length, are counted.", named: true },
  lines: { title: "Line", purpose: "Crossing the way the arrow points is “in”.", named: true },
};
const MOST_UNDONE = 100;

export const titleOf = (shape) => shape.name || KINDS[shape.kind].title;
export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);

// The same text for the same drawing, in whatever order its kinds were drawn.
export const canonical = (shapes) =>
  JSON.stringify(Object.keys(KINDS).map((kind) => shapes.filter((s) => s.kind === kind).map((s) => [s.name, s.points])));

export class Drawing extends EventTarget {
  shapes = [];
  selected = null;
  corner = null; // of the selected shape
  draft = null; // a shape whose corners are still being placed
  history = [];

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  select(shape, corner = null) {
    Object.assign(this, { selected: shape, corner, draft: null });
    this.changed();
  }

  remember() {
    this.history = [...this.history.slice(-MOST_UNDONE), structuredClone(this.shapes)];
  }

  undo() {
    if (this.draft?.points.length) {
      this.draft.points.pop();
      this.changed();
    } else if (this.history.length) this.load(this.history.pop());
  }

  load(shapes) {
    this.shapes = structuredClone(shapes);
    this.select(null);
  }

  begin(kind) {
    this.select(null);
    this.draft = { kind, name: "", points: [] };
    this.changed();
  }

  get canFinish() {
    return this.draft?.points.length >= (this.draft?.kind === "lines" ? 2 : 3);
  }

  finish() {
    if (!this.canFinish) return;
    const shape = this.draft;
    for (let number = 1; KINDS[shape.kind].named && !shape.name; number++) {
      const name = `${KINDS[shape.kind].title} ${number}`;
      if (!this.shapes.some((other) => other.name === name)) shape.name = name;
    }
    this.remember();
    this.shapes = [...this.shapes.filter((other) => other.kind !== "area" || shape.kind !== "area"), shape];
    this.select(shape);
  }

  flip() {
    this.remember();
    this.selected.points.reverse();
    this.select(this.selected);
  }

  get canCut() {
    return this.corner !== null && this.selected.points.length > 3;
  }

  cut() {
    this.remember();
    this.selected.points.splice(this.corner, 1);
    this.select(this.selected);
  }

  remove() {
    if (!this.selected) return;
    this.remember();
    this.shapes = this.shapes.filter((shape) => shape !== this.selected);
    this.select(null);
  }
}
