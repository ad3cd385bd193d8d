// The buttons and keys that change the drawing.

import { $, html, say } from "./dom.js";
import { KINDS, titleOf } from "./drawing.js";

const tools = document.querySelectorAll("[data-tool]");

export function control(drawing) {
  for (const button of tools) {
    const kind = button.dataset.tool;
    button.title = KINDS[kind].purpose;
    button.onclick = () => (drawing.draft?.kind === kind ? drawing.select(null) : drawing.begin(kind));
  }
  $("undo").onclick = () => drawing.undo();
  $("flip").onclick = () => drawing.flip();
  $("cut").onclick = () => drawing.cut();
  $("delete").onclick = () => drawing.remove();
  $("finish").onclick = () => drawing.finish();
  $("cancel").onclick = () => drawing.select(null);

  let renamed = null; // one step to undo, however many letters are typed
  $("name").onfocus = () => {
    renamed = null;
    $("name").select();
  };
  $("name").oninput = () => {
    if (renamed !== drawing.selected) drawing.remember();
    renamed = drawing.selected;
    renamed.name = $("name").value.trim();
    drawing.changed();
  };
  addEventListener("keydown", (event) => press(event, drawing));
  drawing.addEventListener("change", () => show(drawing));
  show(drawing);
}

function press(event, drawing) {
  const command = event.ctrlKey || event.metaKey;
  if (command && event.key === "s") $("save").click();
  else if (event.target === $("name")) return void (event.key === "Enter" && $("name").blur());
  else if (command && event.key === "z") drawing.undo();
  else if (event.key === "Escape") drawing.select(null);
  else if (event.key === "Enter" && drawing.draft) drawing.finish();
  else if (event.key === "Delete" || event.key === "Backspace") drawing.canCut ? drawing.cut() : drawing.remove();
  else return;
  event.preventDefault();
}

function show(drawing) {
  const { draft, selected, shapes } = drawing;
  for (const button of tools) button.ariaPressed = button.dataset.tool === draft?.kind;
  $("undo").disabled = !drawing.history.length && !draft?.points.length;
  $("name").hidden = !KINDS[selected?.kind]?.named;
  if (selected && $("name").value.trim() !== selected.name) $("name").value = selected.name;
  $("flip").hidden = selected?.kind !== "lines";
  $("cut").hidden = !drawing.canCut;
  $("delete").hidden = !selected;
  $("finish").hidden = !draft || draft.kind === "lines";
  $("finish").disabled = !drawing.canFinish;
  $("cancel").hidden = !draft;
  say($("hint"), hint(drawing));

  const entry = (shape) => {
    const button = html("button", { class: shape.kind, "aria-pressed": shape === selected }, titleOf(shape));
    button.onclick = () => drawing.select(shape);
    return button;
  };
  $("list").replaceChildren(...(shapes.length ? shapes.map(entry) : ["Nothing is drawn yet."]));
}

function hint({ draft, selected, shapes }) {
  if (selected) return KINDS[selected.kind].purpose;
  if (!draft) return "Choose what to draw, or tap a shape to change it. Drag a shape or its corners to move them.";
  if (draft.kind === "lines") return "Drag across the way that people walk, or tap the two ends.";
  if (draft.points.length) return "Tap the next corner, or the first one to finish.";
  const replaces = draft.kind === "area" && shapes.some((shape) => shape.kind === "area");
  return `${replaces ? "This replaces the area." : KINDS[draft.kind].purpose} Drag a rectangle, or tap each corner.`;
}
