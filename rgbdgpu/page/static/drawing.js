// The shapes, in metres, and what is being done to them. The floor plan and a rig's cameras are shapes too.

import { dropRoles } from "./roles.js";

// From the lowest on the plan to the highest.
export const KINDS = {
  floor_plan: { title: "Floor plan", purpose: "Drag A and B to their places on the floor, or drag the whole plan.", single: true },
  area: { title: "Area", purpose: "People are reported only inside the area.", single: true },
  exclusions: { title: "Exclusion", purpose: "Nobody is reported here: for a mirror, a window or a poster." },
  entrances: { title: "Entrance", purpose: "A door in view: who walks into it has left." },
  zones: { title: "Zone", purpose: "Visits to a zone, and their length, are counted.", named: true },
  lines: { title: "Line", purpose: "Crossing the way the arrow points is “in”.", named: true },
  cameras: { title: "Camera", purpose: "Drag the camera or its view to move it, and the dot ahead of it to turn it." },
};
const MOST_UNDONE = 100;

export const titleOf = (shape) => shape.name || KINDS[shape.kind].title;
export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length);
export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const isDrawn = ({ kind }) => kind !== "floor_plan" && kind !== "cameras";
export const hasTwoPoints = (shape) => shape.kind === "lines" || shape.kind === "floor_plan";

// The same text for the same drawing, in whatever order its kinds were drawn.
export function canonical({ shapes, name, store }) {
  const roles = (shape) => (shape.roles ?? []).map((role) => role.kind + role.queue).sort();
  const facts = (shape) => [shape.name, shape.points, roles(shape), shape.picture, shape.points_px, shape.heading_deg];
  return JSON.stringify([name, store, Object.keys(KINDS).map((kind) => shapes.filter((s) => s.kind === kind).map(facts))]);
}

export class Drawing extends EventTarget {
  shapes = [];
  name = ""; // of the site
  store = "";
  selected = null;
  corner = null; // of the selected shape
  draft = null; // a shape whose corners are still being placed
  history = [];
  future = []; // what was undone

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  get content() {
    return structuredClone({ shapes: this.shapes, name: this.name, store: this.store });
  }

  get floorPlan() {
    return this.shapes.find((shape) => shape.kind === "floor_plan");
  }

  select(shape, corner = null) {
    Object.assign(this, { selected: shape, corner, draft: null });
    this.changed();
  }

  // Call it before each change.
  remember() {
    this.history = [...this.history.slice(-MOST_UNDONE), this.content];
    this.future = [];
  }

  undo() {
    if (this.draft?.taps.length) this.step(this.draft.taps, this.draft.undone);
    else if (this.history.length) {
      this.future.push(this.content);
      this.load(this.history.pop());
    }
  }

  redo() {
    if (this.draft?.undone.length) this.step(this.draft.undone, this.draft.taps);
    else if (this.future.length && !this.draft?.taps.length) {
      this.history.push(this.content);
      this.load(this.future.pop());
    }
  }

  step(from, to) {
    to.push(from.pop());
    this.changed();
  }

  load(content) {
    Object.assign(this, structuredClone(content));
    this.select(null);
  }

  // What was being tapped out is kept, if it is a shape already.
  begin(kind) {
    this.finish();
    this.select(null);
    this.draft = { kind, taps: [], undone: [] };
    this.changed();
  }

  // A floor plan takes two taps on its picture, and then two on the floor.
  get canFinish() {
    return this.draft?.taps.length >= ({ lines: 2, floor_plan: 4 }[this.draft?.kind] ?? 3);
  }

  finish() {
    if (!this.canFinish) return;
    const { kind, taps } = this.draft;
    if (kind !== "floor_plan") this.add({ kind, name: KINDS[kind].named ? this.freeName(kind) : "", points: taps });
    else this.add({ ...this.floorPlan, points_px: taps.slice(0, 2), points: taps.slice(2), problem: null });
    this.dispatchEvent(new Event("drawn"));
  }

  freeName(kind) {
    for (let number = 1; ; number++) {
      const name = `${KINDS[kind].title} ${number}`;
      if (!this.shapes.some((other) => other.name === name)) return name;
    }
  }

  add(shape) {
    this.remember();
    this.shapes = [...this.shapes.filter((other) => other.kind !== shape.kind || !KINDS[shape.kind].single), shape];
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

  get canRemove() {
    return Boolean(this.selected) && this.selected.kind !== "cameras";
  }

  remove() {
    if (!this.canRemove) return;
    this.remember();
    dropRoles(this.shapes, this.selected);
    this.shapes = this.shapes.filter((shape) => shape !== this.selected);
    this.select(null);
  }
}
