// The buttons, boxes and keys that change the drawing.

import { fault } from "./coverage.js";
import { $, html, say } from "./dom.js";
import { hasTwoPoints, KINDS, titleOf } from "./drawing.js";
import { matchingHint } from "./floorplan.js";
import { grab, linkedTo } from "./rig.js";
import { choices, choose, queuesOf, renameQueue } from "./roles.js";

const POSE_BOXES = ["camera-x", "camera-y", "heading"];
const tools = document.querySelectorAll("[data-tool]");

// `room` gives what the cameras see, as last heard.
export function control(drawing, room) {
  for (const button of tools) {
    const kind = button.dataset.tool;
    button.title = KINDS[kind].purpose;
    button.onclick = () => {
      if (drawing.draft?.kind !== kind) drawing.begin(kind);
      else drawing.canFinish ? drawing.finish() : drawing.select(null);
    };
  }
  for (const name of ["undo", "redo", "flip", "cut", "finish"]) $(name).onclick = () => drawing[name]();
  $("delete").onclick = () => drawing.remove();
  $("cancel").onclick = () => drawing.select(null);
  $("role").onchange = () => {
    drawing.remember();
    choose(drawing.shapes, drawing.selected, choices(drawing.shapes, drawing.selected)[$("role").selectedIndex]);
    drawing.changed();
  };

  for (const id of POSE_BOXES) {
    $(id).onchange = () => {
      const [x, y, headingDeg] = POSE_BOXES.map((box) => $(box).valueAsNumber);
      if ($(id).reportValidity()) {
        drawing.remember();
        grab(drawing.shapes, drawing.selected)({ points: [[x, y]], heading_deg: headingDeg });
      }
      drawing.changed();
    };
  }

  typing($("name"), drawing, (name) => (drawing.selected.name = name));
  typing($("site-name"), drawing, (name) => (drawing.name = name));
  typing($("store"), drawing, (name) => (drawing.store = name));
  typing($("queue"), drawing, (name) => {
    const [now] = queuesOf(drawing.selected);
    const isFree = name === now || (name && !queuesOf(...drawing.shapes).includes(name));
    $("queue").setCustomValidity(isFree ? "" : "Give each queue a name of its own.");
    if ($("queue").reportValidity()) renameQueue(drawing.shapes, now, name);
  });

  addEventListener("keydown", (event) => press(event, drawing));
  drawing.addEventListener("drawn", () => $("name").hidden || $("name").focus({ preventScroll: true }));
  drawing.addEventListener("change", () => show(drawing, room()));
  show(drawing, room());
}

// One step to undo, however many letters are typed.
function typing(box, drawing, set) {
  let step = null;
  box.onfocus = () => {
    step = null;
    box.select();
  };
  box.oninput = () => {
    if (!step || step !== drawing.history.at(-1)) drawing.remember();
    step = drawing.history.at(-1);
    set(box.value.trim());
    drawing.changed();
  };
}

function press(event, drawing) {
  const [command, key, box] = [event.ctrlKey || event.metaKey, event.key.toLowerCase(), event.target.closest("input, select")];
  if (box && (command ? "syz".includes(key) : key === "enter" || key === "escape")) box.blur();
  if (command && key === "s") $("save").click();
  else if (command && key === "z") event.shiftKey ? drawing.redo() : drawing.undo();
  else if (command && key === "y") drawing.redo();
  else if (box) return;
  else if (key === "escape") drawing.select(null);
  else if (key === "enter" && drawing.draft) drawing.finish();
  else if (key === "backspace" && drawing.draft?.taps.length) drawing.undo();
  else if (key === "delete") drawing.canCut ? drawing.cut() : drawing.remove();
  else return;
  event.preventDefault();
}

function fill(box, text) {
  if (box.value.trim() !== text && (box.validity.valid || box !== document.activeElement)) {
    box.value = text;
    box.setCustomValidity("");
  }
}

function show(drawing, room) {
  const { draft, selected, shapes } = drawing;
  for (const button of tools) button.ariaPressed = button.dataset.tool === draft?.kind;
  $("undo").disabled = !drawing.history.length && !draft?.taps.length;
  $("redo").disabled = !draft?.undone.length && (!drawing.future.length || draft?.taps.length > 0);
  $("name").hidden = !KINDS[selected?.kind]?.named;
  fill($("name"), selected?.name ?? "");
  fill($("site-name"), drawing.name);
  fill($("store"), drawing.store);
  showRoles(drawing);
  const pose = selected?.kind === "cameras" && [...selected.points[0], selected.heading_deg];
  POSE_BOXES.forEach((id, i) => {
    $(id).parentElement.hidden = !pose;
    if (pose) $(id).value = +pose[i].toFixed(3);
  });
  $("flip").hidden = selected?.kind !== "lines";
  $("cut").hidden = !drawing.canCut;
  $("delete").hidden = !drawing.canRemove;
  $("finish").hidden = !draft || hasTwoPoints(draft);
  $("finish").disabled = !drawing.canFinish;
  $("cancel").hidden = !draft;
  const lost = selected && fault(selected, shapes, room);
  $("hint").classList.toggle("warning", Boolean(lost));
  say($("hint"), lost ? `This lies ${lost.text}, where nobody is counted.` : hint(drawing));

  const entry = (shape) => {
    const button = html("button", { class: shape.kind, "aria-pressed": shape === selected }, titleOf(shape));
    button.onclick = () => {
      drawing.finish();
      if (drawing.shapes.includes(shape)) drawing.select(shape); // A new area has replaced the old one.
    };
    return button;
  };
  $("list").replaceChildren(...(shapes.length ? shapes.map(entry) : ["Nothing is drawn yet."]));
}

function showRoles({ selected, shapes }) {
  const offered = selected ? choices(shapes, selected) : [];
  const [queue] = selected ? queuesOf(selected) : [];
  $("role").hidden = !offered.length;
  $("role").replaceChildren(...offered.map(({ text, disabled }) => html("option", disabled ? { disabled } : {}, text)));
  $("role").selectedIndex = offered.findIndex((choice) => choice.holds);
  $("queue").parentElement.hidden = !queue;
  fill($("queue"), queue ?? "");
}

function hint(drawing) {
  const { draft, selected, shapes } = drawing;
  const linked = selected?.kind === "cameras" ? linkedTo(shapes, selected).filter((own) => own !== selected) : [];
  if (linked.length) return `${KINDS.cameras.purpose} Those that share people with it move along.`;
  if (selected) return selected.points.length ? KINDS[selected.kind].purpose : "It has no scale and place yet.";
  if (!draft) return "Choose what to draw, or tap a shape. Then drag it or its corners to move them.";
  if (draft.kind === "floor_plan") return matchingHint(drawing);
  if (draft.kind === "lines") return "Drag across the way that people walk, or tap the two ends.";
  if (draft.taps.length) return "Tap the next corner, or the first one to finish.";
  const replaces = draft.kind === "area" && shapes.some((shape) => shape.kind === "area");
  return `${replaces ? "This replaces the area." : KINDS[draft.kind].purpose} Drag a rectangle, or tap each corner.`;
}
