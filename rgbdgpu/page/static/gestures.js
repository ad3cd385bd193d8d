// Mouse, pen and fingers on the plan. A gesture says what a drag does, and what letting go does.

import { apart, hasTwoPoints, middle } from "./drawing.js";
import { isOnPicture, onPicture } from "./floorplan.js";
import { grab } from "./rig.js";

const LEAST_DRAG_PX = 6;
const SAME_CORNER_PX = 14;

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
    event.preventDefault(); // The mouse events that follow a tap would take the focus from a new shape's name.
    document.activeElement.blur();
    preventFlings(event.target); // It may be drawn anew, and then its touches no longer reach the plan.
    const start = view.pointer(event);
    plan.setPointerCapture(event.pointerId);
    down.set(event.pointerId, start);
    gesture?.abandon?.();
    const begin = drawing.draft ? placing : editing;
    gesture = down.size === 1 ? { start, dragged: false, ...begin(view, drawing, start, event) } : null;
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
  const pan = (to, from) => view.move(from, to);
  const add = (point) => {
    draft.taps.push(point);
    draft.undone = [];
  };
  if (draft.kind === "floor_plan") {
    const point = isOnPicture(drawing) ? onPicture(drawing.floorPlan, view.place(start)) : first;
    const tap = () => {
      if (draft.taps.length % 2 === 0 || apart(point, draft.taps.at(-1)) > 0) add(point);
      drawing.canFinish ? drawing.finish() : drawing.changed();
    };
    return { tap, drag: pan };
  }
  const tap = () => {
    const near = (point) => point && apart(view.pixel(point), start) < SAME_CORNER_PX;
    const again = near(draft.taps[0]) || near(draft.taps.at(-1));
    if (!again) add(first);
    hover(drawing, []);
    if (again || hasTwoPoints(draft)) drawing.finish();
  };
  if (draft.taps.length) return { tap, drag: pan };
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
      draft.taps = spanned();
      drawing.finish();
    },
  };
}

// A drag moves the chosen shape, whatever lies over it. A tap chooses the next one down, so that each can be reached.
function editing(view, drawing, start, { target, clientX, clientY, pointerType }) {
  const handle = target.closest("[data-corner], [data-middle], [data-turn]")?.dataset;
  if (handle) return handle.turn ? turning(view, drawing) : moving(view, drawing, start, drawing.selected, handle);
  const marks = document.elementsFromPoint(clientX, clientY).map((element) => element.closest("[data-shape]"));
  const under = [...new Set(marks.filter(Boolean).map((mark) => drawing.shapes[mark.dataset.shape]))];
  const place = under.indexOf(drawing.selected);
  const tap = () => drawing.select(under[(place + 1) % under.length] ?? null);
  // A finger that sweeps over a shape means to move the plan, and a camera is never moved in passing.
  const grabbed = place >= 0 ? drawing.selected : pointerType === "mouse" && under[0]?.kind !== "cameras" && under[0];
  return { tap, drag: grabbed ? moving(view, drawing, start, grabbed, {}).drag : (to, from) => view.move(from, to) };
}

function moving(view, drawing, start, shape, handle) {
  const corner = handle.middle ? Number(handle.middle) + 1 : handle.corner ? Number(handle.corner) : null;
  const points = [...shape.points];
  if (handle.middle) points.splice(corner, 0, rounded(middle([points[corner - 1], points[corner % points.length]])));
  const [startM, hang] = [view.place(start), shape.kind === "cameras" && grab(drawing.shapes, shape)];
  return {
    tap: () => drawing.select(shape, handle.middle ? null : corner),
    drag(to, from, begins) {
      if (begins) drawing.remember();
      const shiftM = view.place(to).map((m, axis) => m - startM[axis]);
      const shifted = (point) => rounded(point.map((m, axis) => m + shiftM[axis]));
      if (hang) hang({ points: points.map(shifted) });
      else shape.points = points.map((point, i) => (corner === null || i === corner ? shifted(point) : point));
      drawing.select(shape, corner);
    },
  };
}

function turning(view, drawing) {
  const [camera, hang] = [drawing.selected, grab(drawing.shapes, drawing.selected)];
  return {
    drag(to, from, begins) {
      if (begins) drawing.remember();
      const [x, y] = view.place(to).map((m, axis) => m - camera.points[0][axis]);
      hang({ heading_deg: Math.round((Math.atan2(-x, y) * 1800) / Math.PI) / 10 });
      drawing.changed();
    },
  };
}
