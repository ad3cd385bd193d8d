// The floor plan's layers, drawn in screen pixels.

import { $, svg, through } from "./dom.js";
import { isDrawn, KINDS, middle, titleOf } from "./drawing.js";
import { ahead } from "./rig.js";
import { roleText } from "./roles.js";

const ARROW_PX = 34;
const TURN_PX = 80;
const LEAST_GRID_PX = 36;
const LEAST_EDGE_PX = 56; // a shorter one has no room for a handle in its middle

const label = (text, [x, y]) => svg("text", { x, y }, text);

export function drawRoom(view, room, { shapes, selected }) {
  drawGrid(view);
  if (!room) return;
  const outlined = (outlines) => outlines.map((outline) => through(outline.map(view.pixel), true)).join("");
  // The best sight of any camera lies on top.
  const regions = (name) => room.layers.map(({ sight }) => svg("path", { class: name, d: outlined(sight[name]) }));
  $("sight").replaceChildren(...["hidden", "weak", "good"].flatMap(regions));
  const furniture = (layer) => {
    const [[x, y], side] = [view.pixel(layer.corner_m), layer.side_m * view.pxPerM];
    return svg("image", { x, y, width: side, height: side, href: layer.furniture, transform: `rotate(${-layer.turn_deg},${x},${y})` });
  };
  const camera = (own) => {
    const state = `${own.shape && own.shape === selected ? "selected" : ""} ${own.shape?.is_placed === false ? "unplaced" : ""}`;
    const group = svg("g", { class: `cameras ${state}`, ...(own.shape && { "data-shape": shapes.indexOf(own.shape) }) });
    if (own.layer) group.append(svg("path", { class: "field", d: outlined(own.layer.field) }));
    group.append(...cameraMark(view, own));
    return group;
  };
  $("room").replaceChildren(...room.layers.map(furniture));
  $("cameras").replaceChildren(...room.cameras.map(camera));
}

function drawGrid(view) {
  const [width, height] = view.sizePx;
  const stepM = [1, 2, 5, 10].find((step) => step * view.pxPerM >= LEAST_GRID_PX) ?? 20;
  const [low, high] = [view.place([24, height - 24]), view.place([width, 0])];
  const marks = [];
  for (const axis of [0, 1]) {
    for (let m = Math.ceil(low[axis] / stepM) * stepM; m < high[axis]; m += stepM) {
      const at = view.pixel([m, m])[axis];
      marks.push(svg("path", { d: axis ? `M0,${at}H${width}` : `M${at},0V${height}` }));
      marks.push(label(`${m} m`, axis ? [18, at] : [at, height - 10]));
    }
  }
  $("grid").replaceChildren(...marks);
}

function cameraMark(view, { name, place_m: placeM, axis, shape }) {
  const [x, y] = view.pixel(placeM);
  const overhead = Math.hypot(...axis) < 0.26;
  const turn = overhead ? 0 : (Math.atan2(axis[0], axis[1]) * 180) / Math.PI;
  const d = overhead ? "M-8,-8H8V8H-8Z" : "M-7,9V-4H-3L-8,-13H8L3,-4H7V9Z";
  const mark = svg("path", { class: "camera", d, transform: `translate(${x},${y}) rotate(${turn})` });
  const text = shape?.is_placed === false ? `${name}: not placed` : name;
  return [svg("circle", { cx: x, cy: y, r: 18, class: "reach" }), mark, label(text, [x, y + 22])];
}

export function drawShapes(view, { shapes, selected, corner, draft }) {
  const order = Object.keys(KINDS);
  const stacked = shapes.filter(isDrawn).sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  const marks = stacked.map((shape) => shapeMark(view, shape, shape === selected, shapes.indexOf(shape)));
  $("shapes").replaceChildren(...marks);
  $("handles").replaceChildren(...(draft ? draftMarks(view, draft) : selected ? handles(view, selected, corner) : []));
  $("plan").classList.toggle("drawing", Boolean(draft));
  $("sheet").classList.toggle("selected", selected?.kind === "floor_plan");
}

function shapeMark(view, shape, selected, index) {
  const points = shape.points.map(view.pixel);
  const d = through(points, shape.kind !== "lines");
  const group = svg("g", { class: `${shape.kind} ${selected ? "selected" : ""}`, "data-shape": index });
  group.append(svg("path", { class: "grip", d }), svg("path", { class: "edge", d }));
  const [role, [x, y]] = [roleText(shape), middle(points)];
  if (shape.kind === "lines") group.append(...arrow(points, role ? `${shape.name} (${role})` : shape.name));
  else if (role) group.append(label(shape.name, [x, y - 7]), svg("text", { class: "role", x, y: y + 7 }, role));
  else if (shape.kind !== "area") group.append(label(titleOf(shape), [x, y]));
  return group;
}

// "In" is to the left of a to b. The screen's y runs down.
function arrow([a, b], name) {
  const length = Math.hypot(b[0] - a[0], b[1] - a[1]) || 1;
  const [along, [x, y]] = [[(b[0] - a[0]) / length, (b[1] - a[1]) / length], middle([a, b])];
  const at = (left, ahead = 0) => [x + left * along[1] + ahead * along[0], y - left * along[0] + ahead * along[1]];
  const d = through([at(0), at(ARROW_PX), null, at(ARROW_PX - 9, 7), at(ARROW_PX), at(ARROW_PX - 9, -7)]);
  const clearPx = 15 + 3.6 * name.length * Math.abs(along[1]);
  return [svg("path", { class: "edge arrow", d }), label("in", at(ARROW_PX + 12)), label(name, at(-clearPx))];
}

function handle([cx, cy], attributes, r, chosen = false) {
  const dot = svg("circle", { cx, cy, r, class: chosen ? "chosen" : "" });
  return svg("g", attributes, svg("circle", { cx, cy, r: 17, class: "reach" }), dot);
}

// One of the two points by which the floor plan is matched.
export function pin(place, number) {
  const mark = handle(place, { class: "floor_plan pin", "data-corner": number }, 9);
  mark.append(label("AB"[number], place));
  return mark;
}

function handles(view, shape, chosen) {
  const points = shape.points.map(view.pixel);
  if (shape.kind === "floor_plan") return points.map(pin);
  if (shape.kind === "cameras") {
    const end = view.pixel(ahead(shape, TURN_PX / view.pxPerM));
    return [svg("path", { class: "cameras lever", d: through([points[0], end]) }), handle(end, { class: "cameras", "data-turn": "turn" }, 7)];
  }
  const middles = points.flatMap((a, i) => {
    const b = points[(i + 1) % points.length];
    const fits = shape.kind !== "lines" && Math.hypot(b[0] - a[0], b[1] - a[1]) > LEAST_EDGE_PX;
    return fits ? [handle(middle([a, b]), { class: `${shape.kind} middle`, "data-middle": i }, 4)] : [];
  });
  return [...middles, ...points.map((point, i) => handle(point, { class: shape.kind, "data-corner": i }, 7, i === chosen))];
}

function draftMarks(view, { kind, taps: points, loose = [] }) {
  if (kind === "floor_plan") return [];
  const d = through([...points, ...loose].map(view.pixel), loose.length > 1 && kind !== "lines");
  const corners = points.map((point, i) => handle(view.pixel(point), { class: kind }, i ? 4 : 8));
  return [svg("g", { class: kind }, svg("path", { class: "edge", d })), ...corners];
}

export function drawPeople(view, people) {
  const trail = (person) => svg("path", { d: through(person.trail_m.map(view.pixel)), stroke: person.color });
  const badge = (person) => {
    const [x, y] = view.pixel(person.trail_m.at(-1));
    const width = Math.max(22, 8 + 7 * String(person.id).length);
    const box = { x: x - width / 2, y: y - 11, width, height: 22, rx: person.static ? 3 : 11, fill: person.color };
    return svg("g", { "data-person": person.id }, svg("rect", box), label(person.id, [x, y]));
  };
  $("people").replaceChildren(...people.map(trail), ...people.map(badge));
}
