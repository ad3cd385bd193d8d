// Mouse, pen and fingers on the plan. A gesture says what a drag does, and what letting go does.

import { middle } from "./drawing.js";

const LEAST_DRAG_PX = 6;
const SAME_CORNER_PX = 14;

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const rounded = (place) => place.map((m) => Math.round(m * 100) / 100);

const prevent = (event) => event.preventDefault();

// Chromium takes a quick drag for a fling, and spends the next tap, on any button, on stopping it.
const preventFlings = (element) => element.addEventListener("touchmove", prevent, { passive: false });

export function listen(view, drawing) {
  const plan = view.element;
  const down = new Map();
  let gesture = null;

  plan.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    preventFlings(event.target); // It may be drawn anew, and then its touches no longer reach the plan.
    const start = view.pointer(event);
    plan.setPointerCapture(event.pointerId);
    down.set(event.pointerId, start);
    gesture?.abandon?.();
    const begin = drawing.draft ? placing : editing;
    gesture = down.size === 1 ? { start, dragged: false, ...begin(view, drawing, start, event.target) } : null;
  });

  plan.addEventListener("pointermove", (event) => {
    const [from, to] = [down.get(event.pointerId), view.pointer(event)];
    if (!from) return hover(drawing, [view.place(to)]);
    const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
    if (other) view.move(middle([from, other]), middle([to, other]), (apart(to, other) || 1) / (apart(from, other) || 1));
    else if (gesture?.dragged || (gesture && apart(to, gesture.start) >= LEAST_DRAG_PX)) {
      gesture.drag(to, gesture.dragged ? from : gesture.start, !gesture.dragged);
      gesture.dragged = true;
    }
    down.set(event.pointerId, to);
  });

  for (const type of ["pointerup", "pointercancel"]) {
    plan.addEventListener(type, (event) => {
      if (!down.delete(event.pointerId)) return;
      if (type === "pointerup") gesture?.[gesture.dragged ? "drop" : "tap"]?.();
      else gesture?.abandon?.();
      gesture = null;
    });
  }
  preventFlings(plan);
  plan.addEventListener("pointerleave", () => hover(drawing, []));
  plan.addEventListener("wheel", (event) => {
    event.preventDefault();
    view.move(view.pointer(event), view.pointer(event), Math.exp(-event.deltaY / 600));
  });
}

// Show how the draft would go on.
function hover(drawing, places) {
  if (!drawing.draft) return;
  drawing.draft.loose = places;
  drawing.changed();
}

function placing(view, drawing, start) {
  const { draft } = drawing;
  const first = rounded(view.place(start));
  const tap = () => {
    const near = (point) => point && apart(view.pixel(point), start) < SAME_CORNER_PX;
    const again = near(draft.points[0]) || near(draft.points.at(-1));
    if (!again) draft.points.push(first);
    hover(drawing, []);
    if (again || draft.kind === "lines") drawing.finish();
  };
  if (draft.points.length) return { tap, drag: (to, from) => view.move(from, to) };
  let last = first;
  const spanned = () => (draft.kind === "lines" ? [first, last] : [first, [last[0], first[1]], last, [first[0], last[1]]]);
  return {
    tap,
    abandon: () => hover(drawing, []),
    drag(to) {
      last = rounded(view.place(to));
      hover(drawing, spanned());
    },
    drop() {
      const sidesPx = view.pixel(last).map((px, axis) => Math.abs(px - start[axis]));
      if ((draft.kind === "lines" ? Math.max : Math.min)(...sidesPx) < SAME_CORNER_PX) return tap(); // a shaky one
      draft.points = spanned();
      drawing.finish();
    },
  };
}

function editing(view, drawing, start, target) {
  const hit = target.closest("[data-shape], [data-corner], [data-middle]")?.dataset;
  if (!hit) return { tap: () => drawing.select(null), drag: (to, from) => view.move(from, to) };
  const shape = hit.shape ? drawing.shapes[hit.shape] : drawing.selected;
  const corner = hit.shape ? null : Number(hit.corner ?? Number(hit.middle) + 1);
  const points = [...shape.points];
  if (hit.middle) points.splice(corner, 0, rounded(middle([points[corner - 1], points[corner % points.length]])));
  drawing.select(shape, hit.middle ? null : corner);
  const startM = view.place(start);
  return {
    drag(to, from, begins) {
      if (begins) drawing.remember();
      const shiftM = view.place(to).map((m, axis) => m - startM[axis]);
      const shifted = (point) => rounded(point.map((m, axis) => m + shiftM[axis]));
      shape.points = points.map((point, i) => (corner === null || i === corner ? shifted(point) : point));
      drawing.select(shape, corner);
    },
  };
}
